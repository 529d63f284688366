"""Keeps workers in step on a backlog, so that none scores far ahead of the model."""

from collections import deque

BACKLOG_RECORDS = 5000  # a worker that is less far behind is live, and is never held back
PATIENCE_SECONDS = 15.0  # longer than a dead worker takes to lose its partitions


class Pacer:
    """The horizon is the record time up to which the model has heard from every worker."""

    def __init__(self, window: int) -> None:
        self.window = window  # examples that this worker may be ahead of the horizon
        self._ahead: deque[tuple[int, int]] = deque()  # batches' last times and examples
        self._last_check: tuple[float, int] | None = None
        self._given_up = False

    def note(self, time: int, examples: int) -> None:
        if examples and self._last_check:
            self._ahead.append((time, examples))

    def room(self, horizon: int, lag: int, now: float) -> int | None:
        """How many more examples may be scored past the horizon; None for any number."""
        if lag < BACKLOG_RECORDS:
            self._ahead.clear()
            self._last_check, self._given_up = None, False
            return None
        checked, earlier_lag = self._last_check = self._last_check or (now, lag)
        if now - checked > PATIENCE_SECONDS:
            # Waiting for a trainer that cannot keep up would only make predictions late.
            self._given_up |= lag >= earlier_lag
            self._last_check = now, lag
        while self._ahead and (self._given_up or self._ahead[0][0] <= horizon):
            self._ahead.popleft()
        return None if self._given_up else self.window - sum(count for _, count in self._ahead)
