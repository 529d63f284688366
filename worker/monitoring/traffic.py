"""Counters and histograms of the records that pass, updated an array at a time."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
from prometheus_client import CollectorRegistry, Counter
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from sre.arrays import Floats
from sre.scored import Scored
from sre.table import Column, Table
from worker.core.outbox import Outbox
from worker.monitoring.model import PROTOCOLS

OUTCOMES = ("true_negative", "false_positive", "false_negative", "true_positive")
# A counter that first appears at 1 shows no increase, so the known reasons start at 0.
REASONS = ("undecodable", "not_a_map", "over_limit", "unknown_label")
SCORE_BUCKETS = (0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 1)
LATENCY_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600, 86400)


class ArrayHistogram(Collector):
    """The client library's histogram takes one value a call, at a microsecond each."""

    def __init__(
        self, name: str, help: str, buckets: Sequence[float], registry: CollectorRegistry
    ) -> None:
        self._name, self._help = name, help
        self._limits = np.array([*buckets, np.inf])
        self._totals = np.zeros(len(self._limits), np.int64), 0.0  # one object, so never torn
        registry.register(self)

    def observe(self, values: Floats) -> None:
        counts, total = self._totals
        counts = counts + np.sort(values).searchsorted(self._limits, "right")
        self._totals = counts, total + float(values.sum())

    def collect(self) -> Iterator[HistogramMetricFamily]:
        counts, total = self._totals
        buckets = list(zip(map(floatToGoString, self._limits), counts.tolist(), strict=True))
        yield HistogramMetricFamily(self._name, self._help, buckets, total)


class Traffic:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, help: str, *labels: str) -> Counter:
            return Counter(f"sre_{name}", help, labels, registry=registry)

        self._events = counter("events", "Events scored.")
        self._flagged = counter("flagged_events", "Events predicted to be positive.")
        self._labels = counter("labels", "Labels read.")
        self._positives = counter("positive_labels", "Labels of a rare class.")
        self._values = counter("feature_values", "Events times the model's features.")
        self._missing = counter("missing_values", "Feature values that events lacked.")
        self._tombstones = counter("tombstones", "Records without a value.")
        self._dead_letters = counter("dead_letters", "Unusable records.", "reason")
        for reason in REASONS:
            self._dead_letters.labels(reason)
        self._drifts = counter("drifts", "Closed chunks in which the learner found a drift.")
        confusion = counter("confusion", "Outcomes in closed chunks.", "protocol", "outcome")
        self._confusion = {p: [confusion.labels(p, name) for name in OUTCOMES] for p in PROTOCOLS}
        self._scores = ArrayHistogram(
            "sre_score", "Scores published after warming up.", SCORE_BUCKETS, registry
        )
        self._latency = ArrayHistogram(
            "sre_latency_seconds",
            "From an event's timestamp to the commit of its prediction.",
            LATENCY_BUCKETS,
            registry,
        )

    def count(self, outbox: Outbox, features: tuple[Column, ...]) -> None:
        self._events.inc(len(outbox.predictions))
        self._tombstones.inc(outbox.tombstones)
        self._labels.inc(len(outbox.late_classes))
        self._positives.inc(int(np.count_nonzero(np.array(outbox.late_classes) > 0)))
        for reason, count in outbox.refusals.items():
            self._dead_letters.labels(reason).inc(count)
        for table, scored in outbox.scored:
            self._count_table(table, scored, features)
        for chunk in outbox.chunks:
            self._drifts.inc(chunk.drift)
            for protocol, counters in self._confusion.items():
                for counter, count in zip(counters, getattr(chunk, protocol).outcomes, strict=True):
                    counter.inc(count)
        if outbox.timestamps:
            stamps = np.concatenate(outbox.timestamps)
            # Kafka gives -1 for no timestamp, and a producer's clock can run ahead of ours.
            self._latency.observe(np.maximum(time.time() - stamps[stamps >= 0] / 1000, 0))

    def _count_table(self, table: Table, scored: Scored, features: tuple[Column, ...]) -> None:
        self._scores.observe(scored.scores[~scored.warming_up])
        self._flagged.inc(int(np.count_nonzero(scored.predictions)))
        self._labels.inc(len(table.labelled()))
        self._positives.inc(int(np.count_nonzero(table.labels > 0)))
        # Counted against the model's features, so that a field which stops coming is missed.
        values = table.select(features)
        self._values.inc(values.size)
        self._missing.inc(int(np.count_nonzero(np.isnan(values))))
