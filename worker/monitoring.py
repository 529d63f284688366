"""Prometheus series. They count only what has been committed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from sre.errors import UserError
from sre.metrics import METRICS
from sre.windower import Chunk
from worker.core.engine import Engine, Outbox


class Monitor(Collector):
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self._last_chunk: Chunk | None = None
        self._events = Counter("sre_events", "Events scored.", registry=registry)
        self._dead_letters = Counter(
            "sre_dead_letters", "Unusable records.", ["reason"], registry=registry
        )
        self._tombstones = Counter("sre_tombstones", "Records without a value.", registry=registry)
        self._skipped = Counter(
            "sre_skipped_records", "Records deleted before they were read.", registry=registry
        )
        self._commits = Counter("sre_commits", "Transactions committed.", registry=registry)
        self._aborts = Counter(
            "sre_aborts", "Returns to the last commit after a fault.", registry=registry
        )
        self._restore = Gauge(
            "sre_restore_seconds", "Time the last restore took.", registry=registry
        )
        self._version = Gauge(
            "sre_model_version", "Version of the model that scores.", registry=registry
        )
        self._lag = Gauge(
            "sre_lag_records", "Records not read yet.", ["topic", "partition"], registry=registry
        )
        self._learning = Histogram(
            "sre_learning_seconds", "Time to learn a block.", registry=registry
        )
        registry.register(self)

    def serve(self, host: str, port: int) -> None:
        try:
            start_http_server(port, host, self.registry)
        except OSError as error:
            raise UserError(
                f"cannot serve metrics on {host}:{port} ({error.strerror}); "
                "choose another --metrics-port, or 0 for none"
            ) from error

    def restored(self, engine: Engine, seconds: float, skipped: int) -> None:
        self._restore.set(seconds)
        self._skipped.inc(skipped)
        self._show_model(engine)

    def committed(self, engine: Engine, outbox: Outbox) -> None:
        self._commits.inc()
        self._events.inc(len(outbox.predictions))
        self._tombstones.inc(outbox.tombstones)
        for reason, count in outbox.refusals.items():
            self._dead_letters.labels(reason).inc(count)
        self._show_model(engine)

    def beat(self) -> None:
        pass

    def released(self) -> None:
        pass

    def lagging(self, lags: dict[tuple[str, int], int]) -> None:
        for place, lag in lags.items():
            self._lag.labels(*place).set(lag)

    def time_learning(self) -> AbstractContextManager[Any]:
        return self._learning.time()

    def aborted(self) -> None:
        self._aborts.inc()

    def _show_model(self, engine: Engine) -> None:
        self._version.set(engine.trainer.model.version)
        self._last_chunk = engine.trainer.window[-1] if engine.trainer.window else None

    def collect(self) -> Iterator[GaugeMetricFamily]:
        chunk = self._last_chunk
        measured = (
            {"holdout": chunk.holdout.metrics(), "prequential": chunk.prequential.metrics()}
            if chunk
            else {}
        )
        for name in METRICS:
            family = GaugeMetricFamily(
                f"sre_{name}", f"The last chunk's {name}.", labels=["protocol"]
            )
            for protocol, metrics in measured.items():
                if metrics[name] is not None:
                    family.add_metric([protocol], metrics[name])
            yield family
