"""From raw columns to the tame numbers that trees and distances work on."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sre.arrays import Flags, Floats, Ints
from sre.categories import Categories
from sre.jit import kernel
from sre.lanes import NARROW, padded, repeat, store
from sre.stored import State, read

LIMIT = 1e100  # Squares of values up to this can be summed for ever.
GROUPS = 16  # A block's usual range is the median of the ranges of this many parts of it,
REACH = 10.0  # and values are pulled in to this many times that range beyond it.
SURE_ROWS = 500  # A smaller block knows too little of the range to narrow the fences,
FEWEST_ROWS = 64  # and one under this size takes them down.


class Columns:
    """Fences in wild numbers, and turns each category into numbers. Missing stays NaN."""

    def __init__(self, classes: int, grain: float = 0.0, reach: float = REACH) -> None:
        self._categories, self._reach = Categories(classes, grain), reach
        self._fences: Floats = np.empty((2, 0))
        self._lay_out(np.empty(0, np.bool_))

    def admit(self, X: Floats, y: Ints, nominal: Flags) -> Floats:
        """Learn from a block, and return it encoded without the help of its own labels."""
        self._adapt(X, nominal)
        encoded = self.encode(X)
        if len(self._sources):
            self._categories.learn(X.take(self._sources, axis=1), X.take(self._numeric, axis=1), y)
        return encoded

    def encode(self, X: Floats) -> Floats:
        """Rows of `width` numbers, padded with NaN to whole lanes."""
        rows, columns = X.shape
        if columns != self.count:
            raise ValueError(f"rows have {columns} columns, not {self.count}")
        out = np.empty((rows, self._padded_width))
        _fence_in(X, self._fences, self._starts, out)
        if self.width > columns:
            self._categories.encode(X, self._sources, self._starts, out)
        return out

    def state(self) -> dict[str, NDArray[Any]]:
        own = {"nominal": self._nominal.copy(), "fences": self._fences.copy()}
        return own | self._categories.state()

    def restore(self, state: State) -> None:
        self._lay_out(read(state, "nominal", np.bool_, (None,)))
        shape = (2, len(self._nominal))
        self._fences = read(state, "fences", np.float64, shape, (-np.inf, np.inf))
        self._categories.restore(state, len(self._sources), len(self._numeric))

    def _adapt(self, X: Floats, nominal: Flags) -> None:
        """Take in new columns, and set the fences around a block. Uses no labels."""
        known = len(self._nominal)
        if X.shape[1] != len(nominal) or not np.array_equal(nominal[:known], self._nominal):
            raise ValueError("columns can be added, but not removed or changed in kind")
        if len(nominal) > known:
            self._lay_out(nominal.copy())
            self._categories.widen(len(self._sources), len(self._numeric))
        extremes = np.full((2, GROUPS, X.shape[1]), np.inf)
        _group_extremes(X, extremes)
        extremes.sort(axis=1)
        (lows, highs), fences = self._fences, np.empty((2, X.shape[1]))
        _set_fences(extremes, self._reach if len(X) >= FEWEST_ROWS else math.inf, fences)
        if len(X) < SURE_ROWS:
            fences[:, :known] = (
                np.minimum(fences[0, :known], lows),
                np.maximum(fences[1, :known], highs),
            )
        self._fences = fences

    def _lay_out(self, nominal: Flags) -> None:
        widths = np.where(nominal, self._categories.outputs, 1)
        self.count, self.width = len(nominal), int(widths.sum())
        self.owners = np.repeat(np.arange(self.count), widths)  # Of each encoded column.
        self._nominal, self._starts = nominal, np.cumsum(widths) - widths
        self._sources, self._numeric = np.flatnonzero(nominal), np.flatnonzero(~nominal)
        self._padded_width = padded(self.width, NARROW)


@kernel
def _group_extremes(X: Floats, extremes: Floats) -> None:
    """For each group of rows, the least of each column and the least of its negative."""
    for row in range(len(X)):
        lows, highs = extremes[0, row % GROUPS], extremes[1, row % GROUPS]
        for column in range(X.shape[1]):
            value = X[row, column]
            usable = abs(value) <= LIMIT
            lows[column] = min(lows[column], value if usable else math.inf)
            highs[column] = min(highs[column], -value if usable else math.inf)


@kernel
def _set_fences(extremes: Floats, reach: float, fences: Floats) -> None:
    for column in range(fences.shape[1]):
        low, high = extremes[0, GROUPS // 2, column], -extremes[1, GROUPS // 2, column]
        # In a column that is nearly constant or empty, the exceptions may be the signal.
        fences[0, column] = low - reach * (high - low) if low < high else -math.inf
        fences[1, column] = high + reach * (high - low) if low < high else math.inf


@kernel
def _fence_in(X: Floats, fences: Floats, starts: Ints, out: Floats) -> None:
    for row in range(len(X)):
        store(out, (row, out.shape[1] - NARROW), repeat(math.nan))
        for column in range(X.shape[1]):
            value = X[row, column]
            value = fences[0, column] if value < fences[0, column] else value
            value = fences[1, column] if value > fences[1, column] else value
            out[row, np.uint64(starts[column])] = value if abs(value) <= LIMIT else math.nan
