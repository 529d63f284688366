"""A run's metrics: over everything, chunk by chunk, and over the recent past."""

import math
from collections import deque
from collections.abc import Iterable
from statistics import fmean, median
from typing import Any

from sre.metrics import METRICS, Metrics, Scores, Tally, pool

Curve = list[float | None]  # A value for each chunk.

RECOVERY_MARGIN = 0.02
RECOVERY_CHUNKS = 5
_TALLIES_PER_POOLING = 128
_FORGOTTEN = 1e-6  # A faded row weighs no less than this.


class Window:
    """The last rows, in whole chunks."""

    def __init__(self, rows: int, chunk_size: int) -> None:
        self._tallies: deque[Tally] = deque(maxlen=math.ceil(rows / chunk_size))

    def add(self, tally: Tally) -> Tally:
        self._tallies.append(tally)
        return pool(self._tallies)


class Fading:
    """All rows, weighted by `factor` to the power of their age. A chunk's rows age together."""

    def __init__(self, factor: float, chunk_size: int) -> None:
        self._factor = factor**chunk_size
        self._older: list[Tally] = []

    def add(self, tally: Tally) -> Tally:
        total = pool([*self._older, tally])
        positive, negative = map(self._fade, (total.positive_scores, total.negative_scores))
        self._older = [Tally(self._scale(total.confusion), positive, negative)]
        return total

    def _fade(self, scores: Scores) -> Scores:
        counts = self._scale(scores.counts)
        return Scores(scores.values[counts > 0], counts[counts > 0])

    def _scale(self, counts: Any) -> Any:
        faded = counts * self._factor
        return faded * (faded > _FORGOTTEN)


class Summary:
    def __init__(self, class_names: tuple[str, ...], recent: Window | Fading | None) -> None:
        self._class_names, self._recent = class_names, recent
        self._tallies: list[Tally] = []
        self._by_chunk: list[Metrics] = []
        self._recently: list[Metrics] = []

    @property
    def chunks(self) -> int:
        return len(self._by_chunk)

    def add_chunk(self, tally: Tally) -> None:
        self._by_chunk.append(tally.metrics())
        if self._recent:
            self._recently.append(self._recent.add(tally).metrics())
        self._tallies.append(tally)
        if len(self._tallies) > _TALLIES_PER_POOLING:
            self._tallies = [pool(self._tallies)]

    def finish(self, remainder: Tally) -> Metrics:
        """A last, partial chunk counts in the pooled metrics alone."""
        curves = {"chunk": _curves(self._by_chunk)}
        metrics = pool([*self._tallies, remainder]).metrics(self._class_names)
        metrics["chunk_mean"] = {name: known_mean(curves["chunk"][name]) for name in METRICS}
        if self._recent:
            curves["recent"] = _curves(self._recently)
            metrics["recent"] = self._recently[-1] if self._recently else dict.fromkeys(METRICS)
        return metrics | {"curves": curves}


def known_mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def rows_to_recover(curve: Curve, chunk_size: int, drifts: list[int]) -> list[int | None]:
    """For each drift, the rows until the metric is back at its median since the drift before.

    A chunk counts as back if it is within the margin, and so is the mean of five from it.
    None means not before the next drift.

    >>> rows_to_recover([0.9] * 4 + [0.5, 0.7] + [0.9] * 6 + [0.6] * 4, 100, [400, 1200])
    [200, None]
    """
    starts = [0, *(drift // chunk_size for drift in drifts), len(curve)]
    found: list[int | None] = []
    for drift, first, start, stop in zip(drifts, starts, starts[1:], starts[2:], strict=False):
        before = [value for value in curve[first:start] if value is not None]
        level, after = median(before or [math.inf]) - RECOVERY_MARGIN, curve[start:stop]
        back = (
            max(0, (start + at) * chunk_size - drift)
            for at, value in enumerate(after)
            if value is not None
            and min(value, known_mean(after[at : at + RECOVERY_CHUNKS]) or 0) >= level
        )
        found.append(next(back, None))
    return found


def _curves(metrics: list[Metrics]) -> dict[str, Curve]:
    return {name: [each[name] for each in metrics] for name in METRICS}
