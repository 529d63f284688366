"""Class counts for the categories of nominal columns, in tables of a fixed size.

A category stands for how much more often than usual each class came with it. Splitting on that
number parts the categories into two sets, and categories that behave alike are near each other.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sre.arrays import Floats, Ints
from sre.jit import inlined, kernel
from sre.stored import HUGE, State, read, require

SLOTS = 2048  # Categories that one column's table holds,
WAYS = 8  # each in one of this many slots that its hash picks.
MAX_OUTPUTS = 8  # With more classes than this, and class 0, some share a number.
HALF_LIFE = 20_000  # In rows.
SMOOTHING = 1.0  # Examples of a class that a category is credited with before any is seen.


class Categories:
    def __init__(self, classes: int) -> None:
        self.outputs = min(classes - 1, MAX_OUTPUTS)
        self._totals = np.zeros(self.outputs + 1)
        self._allocate(0)

    def widen(self, columns: int) -> None:
        if columns > len(self._codes):
            self._load(self.state(), columns)

    def encode(self, X: Floats, sources: Ints, targets: Ints, out: Floats) -> None:
        """Write the numbers for each column in `sources`, starting at its column in `targets`."""
        _look_up(self._codes, self._lifts, X, sources, targets, out)

    def learn(self, X: Floats, y: Ints, sources: Ints) -> None:
        groups = np.where(y > 0, (y - 1) % self.outputs + 1, 0)
        decay = 0.5 ** (len(X) / HALF_LIFE)
        self._totals = self._totals * decay + np.bincount(groups, minlength=self.outputs + 1)
        self._counts *= decay
        _count(self._codes, self._counts, X, sources, groups)
        _work_out_lifts(self._codes, self._counts, self._totals, self._lifts)

    def state(self) -> dict[str, NDArray[Any]]:
        used = np.flatnonzero(~np.isnan(self._codes))
        return {
            "category_slots": used,
            "category_codes": self._codes.reshape(-1)[used],
            "category_counts": self._counts.reshape(-1, self.outputs + 1)[used],
            "category_totals": self._totals.copy(),
        }

    def restore(self, state: State, columns: int) -> None:
        groups = self.outputs + 1
        slots = read(state, "category_slots", np.int64, (None,), (0, columns * SLOTS - 1))
        require(np.all(np.diff(slots) > 0), "category_slots")
        read(state, "category_codes", np.float64, (len(slots),), (-np.inf, np.inf))
        read(state, "category_counts", np.float64, (len(slots), groups), (0, HUGE))
        self._totals = read(state, "category_totals", np.float64, (groups,), (0, HUGE))
        self._load(state, columns)

    def _allocate(self, columns: int) -> None:
        self._codes = np.full((columns, SLOTS), np.nan)
        self._counts = np.zeros((columns, SLOTS, self.outputs + 1))
        self._lifts = np.zeros((columns, SLOTS, self.outputs))

    def _load(self, state: State, columns: int) -> None:
        self._allocate(columns)
        slots = state["category_slots"]
        self._codes.reshape(-1)[slots] = state["category_codes"]
        self._counts.reshape(-1, self.outputs + 1)[slots] = state["category_counts"]
        _work_out_lifts(self._codes, self._counts, self._totals, self._lifts)


@inlined
def _first_slot(code: float) -> int:
    mixed = np.float64(code + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64(mixed >> np.uint64(48))) % (SLOTS // WAYS) * WAYS


@inlined
def _find(codes: Floats, table: int, code: float) -> int:
    first = _first_slot(code)
    for slot in range(first, first + WAYS):
        if codes[table, slot] == code:
            return slot
    return -1


@kernel
def _look_up(
    codes: Floats, lifts: Floats, X: Floats, sources: Ints, targets: Ints, out: Floats
) -> None:
    for table, source in enumerate(sources):
        for row in range(len(X)):
            code = X[row, source]
            slot = _find(codes, table, code)
            unknown = code if math.isnan(code) else 0.0
            for output in range(lifts.shape[2]):
                lift = lifts[table, slot, output] if slot >= 0 else unknown
                out[row, targets[table] + output] = lift


@kernel
def _count(codes: Floats, counts: Floats, X: Floats, sources: Ints, groups: Ints) -> None:
    """Count each row. A new category takes the place of the least seen of its rivals."""
    for table, source in enumerate(sources):
        for row in range(len(X)):
            code = X[row, source]
            if math.isnan(code):
                continue
            slot = _find(codes, table, code)
            if slot < 0:
                first, least = _first_slot(code), math.inf
                for rival in range(first, first + WAYS):
                    seen = 0.0
                    for group in range(counts.shape[2]):
                        seen += counts[table, rival, group]
                    slot, least = (rival, seen) if seen < least else (slot, least)
                codes[table, slot] = code
                for group in range(counts.shape[2]):
                    counts[table, slot, group] = 0.0
            counts[table, slot, groups[row]] += 1.0


@kernel
def _work_out_lifts(codes: Floats, counts: Floats, totals: Floats, lifts: Floats) -> None:
    """The logarithm of each class's count over the count expected of an ordinary category."""
    rows = 1e-300
    for weight in totals:
        rows += weight
    for table in range(len(codes)):
        for slot in range(SLOTS):
            if math.isnan(codes[table, slot]):
                continue
            seen = 0.0
            for group in range(len(totals)):
                seen += counts[table, slot, group]
            for group in range(1, len(totals)):
                expected = seen * (totals[group] / rows)
                ratio = (counts[table, slot, group] + SMOOTHING) / (expected + SMOOTHING)
                lifts[table, slot, group - 1] = math.log(ratio)
