"""The stored examples: a small weighted sample of the stream, which favours rare and hard rows."""

import numpy as np

from sre.arrays import Flags, Floats, Ints
from sre.columns import LIMIT
from sre.default.parts import LARGE, Part
from sre.jit import kernel
from sre.stored import State, read, require

EASY = 0.03  # The chance of keeping a row follows its weight, times its error plus this.
FADED = 1e-6  # A row of less weight is dropped.
RARE_SHARE = 0.4  # Of the room, at most.


class Examples(Part):
    """Oldest first. A weight is the number of stream rows that a row stands for, faded by age."""

    def __init__(self, width: int) -> None:
        self.X: Floats = np.empty((0, width))
        self.y: Flags = np.empty(0, np.bool_)
        self.weights: Floats = np.empty(0)
        self.errors: Floats = np.empty(0)

    def __len__(self) -> int:
        return len(self.y)

    def totals(self) -> tuple[float, float]:
        """The weight of the negatives, and of the positives."""
        return _totals(self.y, self.weights)

    def typical_negatives(self, count: int) -> Floats:
        """Evenly spaced by weight, which undoes the preference for hard rows."""
        negatives = np.flatnonzero(~self.y)
        if not len(negatives):
            return self.X[:0]
        running = self.weights[negatives].cumsum()
        places = running.searchsorted((np.arange(count) + 0.5) / count * running[-1])
        typical: Floats = self.X.take(negatives[places], axis=0)
        return typical

    def widen(self, width: int) -> None:
        self.X = np.pad(self.X, ((0, 0), (0, width - self.X.shape[1])), constant_values=np.nan)

    def add(self, X: Floats, y: Flags, errors: Floats) -> None:
        self.X = np.concatenate((self.X, X[:, : self.X.shape[1]]))
        self.y = np.concatenate((self.y, y))
        self.weights = np.concatenate((self.weights, np.ones(len(y))))
        self.errors = np.concatenate((self.errors, errors))

    def select(self, room: int, random: np.random.Generator) -> Ints:
        """Keep at most `room` rows, and return which.

        This is priority sampling within each class: those that stay take over the weight of those
        that go, so that any weighted sum over the sample stays unbiased.
        """
        need = self.errors + EASY
        priorities = self.weights * need / (1 - random.random(len(self)))
        keep = self.weights > FADED
        rare, common = sorted(
            (np.flatnonzero(keep & (self.y == y)) for y in (True, False)), key=len
        )
        rare_room = min(len(rare), int(room * RARE_SHARE))
        for rows, places in (rare, rare_room), (common, room - rare_room):
            if (excess := len(rows) - places) > 0:
                bar = np.partition(priorities[rows], excess - 1)[excess - 1]
                keep[rows] = priorities[rows] > bar
                self.weights[rows] = np.maximum(self.weights[rows], bar / need[rows])
        kept = np.flatnonzero(keep)
        self.X, self.y = self.X.take(kept, axis=0), self.y[kept]
        self.weights, self.errors = self.weights[kept], self.errors[kept]
        return kept

    def restore(self, state: State) -> None:
        self.y = read(state, "y", np.bool_, (None,))
        self.X = read(state, "X", np.float64, (len(self), self.X.shape[1]))
        require(not np.any(np.abs(self.X) > LIMIT), "X")
        self.weights = read(state, "weights", np.float64, (len(self),), (0, LARGE))
        self.errors = read(state, "errors", np.float64, (len(self),), (0, 1))


@kernel
def _totals(y: Flags, weights: Floats) -> tuple[float, float]:
    negative = positive = 0.5
    for row, weight in enumerate(weights):
        negative, positive = negative + weight * (not y[row]), positive + weight * y[row]
    return negative, positive
