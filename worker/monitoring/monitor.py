"""What the service reports to. Its series count only what has been committed."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from worker.core.engine import Engine
from worker.core.outbox import Outbox
from worker.monitoring.late import JoinView, Outcomes
from worker.monitoring.model import ModelView
from worker.monitoring.traffic import Traffic

# Kafka's own patience with a silent consumer. Compiling and restoring take far less.
STALL_SECONDS = 300
LEARNING_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Monitor(Collector):
    def __init__(self, application: str = "") -> None:
        self._kafka_answers = True
        self._last_beat = time.monotonic()
        # These three are replaced whole and never changed, so a scrape needs no lock.
        self._model: ModelView | None = None
        self._join: JoinView | None = None
        self._lags: dict[tuple[str, int], int] = {}

        own = CollectorRegistry()
        self._traffic = Traffic(own)
        self._outcomes = Outcomes(own)
        self._skipped = Counter("sre_skipped_records", "Records deleted unread.", registry=own)
        self._commits = Counter("sre_commits", "Transactions committed.", registry=own)
        self._aborts = Counter("sre_aborts", "Faults that undid uncommitted work.", registry=own)
        self._rebalances = Counter("sre_rebalances", "Assignments taken up.", registry=own)
        self._restore = Histogram(
            "sre_restore_seconds",
            "Time to restore state.",
            buckets=(0.1, 1, 10, 30, 60),
            registry=own,
        )
        self._learning = Histogram(
            "sre_learning_seconds", "Time to learn a block.", buckets=LEARNING_BUCKETS, registry=own
        )
        ready = Gauge("sre_ready", "1 if state is restored and Kafka answers.", registry=own)
        ready.set_function(lambda: not self.why_not_ready())
        ProcessCollector(registry=own)
        own.register(self)
        self.registry = CollectorRegistry()
        self.registry.register(_Labelled(own, application))

    def why_not_alive(self) -> str | None:
        silence = time.monotonic() - self._last_beat
        return f"the loop has not run for {silence:.0f} s" if silence > STALL_SECONDS else None

    def why_not_ready(self) -> str | None:
        if not self._kafka_answers:
            return "Kafka does not answer"
        return self.why_not_alive() if self._model else "the state is not restored yet"

    def beat(self) -> None:
        self._last_beat = time.monotonic()

    def heard_kafka(self, answers: bool) -> None:
        self._kafka_answers = answers

    def restored(self, engine: Engine, seconds: float, skipped: int) -> None:
        self._rebalances.inc()
        self._restore.observe(seconds)
        self._skipped.inc(skipped)
        self._model, self._join = ModelView.of(engine), JoinView.of(engine)

    def released(self) -> None:
        """The partitions and the model may be another worker's now, and so are their series."""
        self._model, self._join, self._lags = None, None, {}

    def committed(self, engine: Engine, outbox: Outbox) -> None:
        self._commits.inc()
        self._traffic.count(outbox, engine.trainer.model.columns)
        self._outcomes.count(outbox.late)
        self._join = JoinView.of(engine)
        version = engine.trainer.model.version
        if outbox.chunks or not self._model or self._model.version != version:
            self._model = ModelView.of(engine)

    def followed(self, engine: Engine) -> None:
        self._model = ModelView.of(engine)

    def aborted(self) -> None:
        self._aborts.inc()

    def lagging(self, lags: dict[tuple[str, int], int]) -> None:
        self._lags = dict(lags)

    def time_learning(self) -> AbstractContextManager[Any]:
        return self._learning.time()

    def collect(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily(
            "sre_lag_records", "Records not read yet.", labels=["topic", "partition"]
        )
        for (topic, partition), records in self._lags.items():
            lag.add_metric([topic, str(partition)], records)
        yield lag
        if model := self._model:
            yield from model.series()
        if join := self._join:
            yield from join.series()


class _Labelled(Collector):
    """Another collector's series, each marked with its application."""

    def __init__(self, source: Collector, application: str) -> None:
        self._source = source
        self._labels = {"application": application} if application else {}

    def collect(self) -> Iterator[Metric]:
        for family in self._source.collect():
            family.samples = [
                sample._replace(labels=self._labels | sample.labels)
                for sample in family.samples
                if not sample.name.endswith("_created")  # they would double the series
            ]
            yield family
