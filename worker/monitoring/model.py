"""Gauges of the model. Their figures are worked out when they are scraped."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from prometheus_client.core import GaugeMetricFamily

from sre.metrics import METRICS, pool
from sre.windower import Chunk
from worker.core.engine import Engine, Role

PROTOCOLS = ("holdout", "prequential")


class ModelView(NamedTuple):
    """A copy that another thread can read while the model goes on learning."""

    trains: bool
    version: int
    learned_at: float | None
    label_timeout: float
    warming_up: bool
    weights: list[float]
    ages: list[int]
    reused: int
    window: tuple[Chunk, ...]

    @classmethod
    def of(cls, engine: Engine) -> "ModelView":
        trainer, ensemble = engine.trainer, engine.trainer.model.ensemble
        labels = engine.settings.labels
        return cls(
            trains=engine.role is not Role.FOLLOWER and engine.settings.learn,
            version=trainer.model.version,
            learned_at=trainer.ledger.learned_at,
            label_timeout=labels.timeout / 1000 if labels else 0,
            warming_up=not ensemble.ready,
            weights=ensemble.member_weights.tolist(),
            ages=ensemble.member_ages.tolist(),
            reused=ensemble.reused,
            window=tuple(trainer.window),
        )

    def series(self) -> Iterator[GaugeMetricFamily]:
        yield gauge("trainer", "1 on the worker that trains.", self.trains)
        yield gauge("model_version", "Version of the model that scores.", self.version)
        yield gauge("model_warming_up", "1 until two classes are learned.", self.warming_up)
        yield gauge("model_timestamp_seconds", "When the model last changed.", self.learned_at)
        yield gauge("label_timeout_seconds", "0 without a labels topic.", self.label_timeout)
        # One model, one source: a follower's copy would be stale, and would count twice.
        if self.trains:
            yield from self._ensemble()
            yield from self._quality()

    def _ensemble(self) -> Iterator[GaugeMetricFamily]:
        yield gauge("reused_examples", "Stored examples selected for the last block.", self.reused)
        for name, help, values in (
            ("member_weight", "A member's weight in the vote.", self.weights),
            ("member_age_blocks", "Blocks since a member was built.", self.ages),
        ):
            yield _gauges(name, help, ["member"], {(str(n),): v for n, v in enumerate(values)})

    def _quality(self) -> Iterator[GaugeMetricFamily]:
        windows = {"chunk": self.window[-1:], "rolling": self.window} if self.window else {}
        tallies = {
            (protocol, window): pool([getattr(chunk, protocol) for chunk in chunks])
            for protocol in PROTOCOLS
            for window, chunks in windows.items()
        }
        labels = "protocol", "window"
        measured = {key: tally.metrics() for key, tally in tallies.items()}
        for name in METRICS:
            values = {key: metrics[name] for key, metrics in measured.items()}
            yield _gauges(f"{name}_ratio", f"The {name}; absent while undefined.", labels, values)
        for name in "rows", "positives":
            counts = {key: getattr(tally, name) for key, tally in tallies.items()}
            yield _gauges(f"window_{name}", f"The {name} that the metrics rest on.", labels, counts)


def gauge(name: str, help: str, value: float | None) -> GaugeMetricFamily:
    return _gauges(name, help, (), {(): value})


def _gauges(
    name: str,
    help: str,
    labels: Iterable[str],
    values: Mapping[Any, float | None],
) -> GaugeMetricFamily:
    """An undefined value is left out, since 0 would read as a model that has failed."""
    family = GaugeMetricFamily(f"sre_{name}", help, labels=list(labels))
    for label_values, value in values.items():
        if value is not None:
            family.add_metric(label_values, value)
    return family
