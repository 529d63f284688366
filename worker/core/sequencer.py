"""Merges partitions into one run in the order of their records' times.

Kafka hands over a backlog in long runs from one partition after another, which would look like
drift, and would put labels out of step with their events.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from sre.arrays import Ints
from worker.core.decoding import Events, size_of

CLOCK_SKEW = 60_000  # a timestamp further ahead of the present than this is not a time
_MIN_HEAD = 128


class Run(NamedTuple):
    """Consecutive messages of one partition. A tombstone's value is None."""

    keys: list[bytes | None]
    values: list[bytes]
    offsets: list[int]
    stamps: Ints


class Lane:
    """One partition's messages that have been fetched and not yet taken."""

    def __init__(self, partition: int, position: int, caught_up: bool, known_time: int = 0) -> None:
        self.partition = partition
        self.fetched_to = position
        self.caught_up = caught_up  # nothing is known to be left on the broker
        self.bytes = 0
        self.time = 0  # no later record is earlier
        self._last_time = known_time  # of the last record taken, which nothing has borne out yet
        self._keys: list[bytes | None] = []
        self._values: list[bytes] = []
        self._offsets: list[int] = []
        self._stamps = np.empty(0, np.int64)

    def __len__(self) -> int:
        return len(self._keys)

    @property
    def position(self) -> int:
        return self._offsets[0] if self._keys else self.fetched_to

    def add(self, run: Run) -> None:
        self._keys += run.keys
        self._values += run.values
        self._offsets += run.offsets
        self._stamps = np.concatenate((self._stamps, run.stamps))
        self.bytes += size_of(run.values)
        self.fetched_to = run.offsets[-1] + 1

    def head(self, count: int, now: int) -> Ints:
        """The times of the next records, which never go back.

        A stamp counts only as far as a neighbour bears it out, so that a stray one moves no clock.
        """
        stamps = self._stamps[: count + 1]
        if self.caught_up and 0 < len(stamps) <= count:
            stamps = np.append(stamps, stamps[-1])
        times = np.minimum(stamps[:-1], stamps[1:])
        if len(times):
            times[0] = sorted((self._last_time, stamps[0], stamps[1]))[1]
        times[times > now + CLOCK_SKEW] = 0
        if len(times) and times[0] <= 0:
            first_known = next(iter(times[times > 0]), None)
            times[0] = first_known or self._last_time or now
        return np.maximum.accumulate(np.maximum(times, self.time))

    def take(self, times: Ints) -> Events:
        count = len(times)
        keys, values, offsets = self._keys[:count], self._values[:count], self._offsets[:count]
        # The very last record has nothing to bear it out, so later ones are not bound by it.
        before_last = int(times[-2]) if count > 1 else min(self._last_time, int(times[0]))
        self._last_time = int(times[-1])
        self.time = self._last_time if count < len(self) else max(self.time, before_last)
        del self._keys[:count], self._values[:count], self._offsets[:count]
        self._stamps = self._stamps[count:]
        self.bytes = size_of(self._values) if len(self) < count else self.bytes - size_of(values)
        return Events(keys, values, [self.partition] * count, offsets, times)


def take_in_order(
    topics: list[list[Lane]], count: int, now: int, not_after: int | None = None
) -> list[Events]:
    """About `count` of the earliest records, as one batch for each topic.

    Nothing is taken past a lane whose next records are still to be fetched. A lane that has caught
    up holds nobody back.
    """
    lanes = [lane for topic in topics for lane in topic if len(lane) or not lane.caught_up]
    if not_after is not None and all(lane.time > not_after for lane in lanes):
        lanes = []  # as a worker that is held back finds, many times a second
    share = max(_MIN_HEAD, count // max(1, len(lanes)))
    heads = {lane: lane.head(share, now) for lane in lanes}
    limits = [] if not_after is None else [not_after]
    for lane, times in heads.items():
        if len(times) < len(lane) or not lane.caught_up:
            limits.append(int(times[-1]) if len(times) else lane.time)
    if limits:
        limit = min(limits)
        heads = {lane: times[: times.searchsorted(limit, "right")] for lane, times in heads.items()}
    return [
        _merged([lane.take(heads[lane]) for lane in topic if len(heads.get(lane, ()))])
        for topic in topics
    ]


def _merged(runs: list[Events]) -> Events:
    if len(runs) == 1:
        return runs[0]
    if not runs:
        return Events([], [], [], [], np.empty(0, np.int64))
    lists = (list(chain(*column)) for column in zip(*(run[:4] for run in runs), strict=True))
    times = np.concatenate([run.timestamps for run in runs])
    return Events._make([*lists, times]).pick(times.argsort(kind="stable").tolist())
