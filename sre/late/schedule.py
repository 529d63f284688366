"""Holds a stream's labels back as real life would, for replays and backtests alike."""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from sre.arrays import Ints
from sre.table import UNLABELLED, Table

NEVER = np.iinfo(np.int64).max


class TimedTable(Table, frozen=True):
    """Rows that say when they happened, and when their labels came, if ever."""

    times: Ints
    label_times: Ints


class Reporting(NamedTuple):
    """Which labels are reported, and how late."""

    delay: int = 0  # in rows
    share: float = 1
    positives_only: bool = False
    interval: int = 1000  # between rows
    seed: int = 0


class Report(NamedTuple):
    time: int
    turn: int  # settles ties, since ids need not be comparable
    id: Any
    label: int


class Schedule:
    """
    >>> schedule = Schedule(Reporting(delay=1, interval=10), start=100)
    >>> times, label_times = schedule.next_times(3)
    >>> schedule.add("abc", np.array([0, 1, 0]), label_times)
    >>> [(report.id, report.time) for report in schedule.due_before(121)]
    [('a', 110), ('b', 120)]
    """

    def __init__(self, reporting: Reporting, start: int = 1) -> None:
        self._reporting, self._next_time = reporting, start
        # A stream of its own, or the rows reported would follow from those generated.
        self._random = np.random.default_rng(reporting.seed).spawn(1)[0]
        self._pending: list[Report] = []
        self._turns = count()

    def next_times(self, rows: int) -> tuple[Ints, Ints]:
        """Times for the next rows and for their labels, where a stream has none."""
        interval = self._reporting.interval
        times = self._next_time + interval * np.arange(rows)
        self._next_time += interval * rows
        return times, times + interval * self._reporting.delay

    def add(self, ids: Sequence[Any], classes: Ints, label_times: Ints) -> None:
        reported = self._random.random(len(ids)) < self._reporting.share
        reported &= classes > (0 if self._reporting.positives_only else UNLABELLED)
        times, labels = label_times.tolist(), classes.tolist()
        for row in np.flatnonzero(reported & (label_times != NEVER)).tolist():
            heappush(self._pending, Report(times[row], next(self._turns), ids[row], labels[row]))

    def due_before(self, time: int) -> Iterator[Report]:
        while self._pending and self._pending[0].time < time:
            yield heappop(self._pending)
