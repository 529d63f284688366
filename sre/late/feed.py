"""How far the labels are known to be complete."""

import numpy as np
from msgspec import Struct

from sre.arrays import Ints

SILENCE_FACTOR = 5  # a feed is silent after this many of its usual longest gaps
MIN_SILENCE = 600_000
_TICK = 100  # times are rounded down to this, so that a busy feed costs little
_GAPS_REMEMBERED = 20  # the longest gap fades over about this many of its own lengths


class FeedClock(Struct):
    """A clock that only labels wind, so timeouts stand still while the feed lags or is silent.

    After a gap it stays behind the gap for as long again: a feed that comes back from an outage
    first sends what it owes, often under new timestamps.
    """

    complete: int = 0  # no label due before this time is still to come
    latest: int = 0  # of any label
    longest_gap: float = 0.0
    candidate: int = 0  # the next value of `complete`,
    candidate_due: int = 0  # and when it takes effect
    held_until: int = 0

    def advance(self, times: Ints, timeout: int) -> Ints:
        """Take labels' times in order, and return what `complete` was as each arrived."""
        ticks = np.maximum.accumulate(times) // _TICK * _TICK
        moments, places = np.unique(ticks, return_inverse=True)
        completes = []
        for moment in moments.tolist():
            if moment > self.latest:
                self._tick(moment, timeout)
            completes.append(self.complete)
        return np.array(completes, np.int64)[places]

    def is_silent(self, now: int) -> bool:
        patience = max(MIN_SILENCE, SILENCE_FACTOR * self.longest_gap)
        return self.latest > 0 and now - self.latest > patience

    def _tick(self, moment: int, timeout: int) -> None:
        gap = moment - self.latest if self.latest else 0
        self.latest = moment
        self.longest_gap = max(gap, self.longest_gap - gap / _GAPS_REMEMBERED)
        self.held_until = max(self.held_until, moment + min(gap, timeout))
        if moment >= self.candidate_due:
            self.complete = self.candidate
            self.candidate, self.candidate_due = moment, self.held_until
