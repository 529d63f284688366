"""Series of the label join. Only the trainer has one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from prometheus_client import CollectorRegistry, Counter
from prometheus_client.core import GaugeMetricFamily

from sre.late.join import EVENT_OUTCOMES, LABEL_OUTCOMES, Tallies
from worker.core.engine import Engine
from worker.monitoring.model import gauge
from worker.monitoring.traffic import ArrayHistogram

DELAY_BUCKETS = (
    *(1, 2, 5, 10, 30),
    *(60 * minutes for minutes in (1, 2, 5, 15, 30)),
    *(3600 * hours for hours in (1, 3, 6, 12)),
    *(86400 * days for days in (1, 2, 4, 7, 14, 30, 60, 90, 180)),
)


class JoinView(NamedTuple):
    """A copy that another thread can read."""

    waiting: int
    complete: int
    silent: bool

    @classmethod
    def of(cls, engine: Engine) -> "JoinView | None":
        trainer, labels, feed = engine.trainer, engine.settings.labels, engine.feed
        if trainer.join is None or labels is None:
            return None
        store, silent = trainer.join.store, feed.is_silent(trainer.horizon)
        # A feed that has never spoken has no usual gap, so it gets the whole timeout.
        if not feed.latest and (oldest := store.page_time(0)) is not None:
            silent = trainer.horizon - oldest > labels.timeout
        return cls(store.waiting, feed.complete, silent)

    def series(self) -> Iterator[GaugeMetricFamily]:
        yield gauge("waiting_events", "Events that are scored and not learned yet.", self.waiting)
        yield gauge("labels_silent", "1 while the labels topic is unusually quiet.", self.silent)
        yield gauge(
            "labels_complete_timestamp_seconds",
            "The record time up to which every label is taken to have come.",
            self.complete / 1000 or None,
        )


class Outcomes:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(kind: str, outcomes: tuple[str, ...]) -> dict[str, Counter]:
            help = f"What became of each {kind} in the join."
            family = Counter(f"sre_{kind}_outcomes", help, ["outcome"], registry=registry)
            return {outcome: family.labels(outcome) for outcome in outcomes}

        self._labels = counter("label", LABEL_OUTCOMES)
        self._events = counter("event", EVENT_OUTCOMES)
        self._delays = ArrayHistogram(
            "sre_label_delay_seconds", "From an event to its label.", DELAY_BUCKETS, registry
        )

    def count(self, tallies: Tallies) -> None:
        for counters, counts in (self._labels, tallies.labels), (self._events, tallies.events):
            for outcome, count in counts.items():
                counters[outcome].inc(count)
        if tallies.delays:
            self._delays.observe(np.concatenate(tallies.delays) / 1000)
