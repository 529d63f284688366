"""What is known of each category of the nominal columns, in tables of a fixed size.

A category stands for a few numbers. Its lifts say how much more often than usual each class came
with it. Its place says where its rare examples lie in the column's partner feature. Splitting on
either parts the categories into two sets, and categories that behave alike are near each other.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sre.arrays import Floats, Ints
from sre.jit import inlined, kernel
from sre.partners import MAX_EXAMPLES, Partners
from sre.stored import HUGE, State, read, require

SLOTS = 2048  # Categories that one column's table holds,
WAYS = 8  # each in one of this many slots that its hash picks.
MAX_LIFTS = 8  # With more classes than this, not counting class 0, some share a lift.
HALF_LIFE = 20_000  # In rows.
SMOOTHING = 1.0  # Examples of a class that a category is credited with before any is seen.
FREQUENT = 0.02  # With no partner, a category with this share of rows gets a place of its own.
RANKED, RANK_SUM = -2, -1  # A slot's tallies are its count of each group of classes, then these.


class Categories:
    """With a `grain`, lifts are rounded to its multiples, so that they mostly stand still."""

    def __init__(self, classes: int, grain: float = 0.0) -> None:
        self._grain = grain
        self._lifts = min(classes - 1, MAX_LIFTS)
        self.outputs = self._lifts + 1
        self._totals = np.zeros(self._lifts + 1)
        self._partners = Partners()
        self._allocate(0)

    def widen(self, nominal: int, numeric: int) -> None:
        self._partners.widen(nominal, numeric)
        self._load(self.state(), nominal)

    def encode(self, X: Floats, sources: Ints, starts: Ints, out: Floats) -> None:
        """Write the numbers for each of X's `sources` columns, from its column in `starts` on."""
        _look_up(self._codes, self._numbers, X, sources, starts, out)

    def learn(self, codes: Floats, numbers: Floats, y: Ints) -> None:
        """Count a block, given as its nominal and its numeric columns."""
        decay = 0.5 ** (len(y) / HALF_LIFE)
        rare = np.flatnonzero(y != np.bincount(y).argmax())[-MAX_EXAMPLES:]
        before, ranks = self._partners.chosen, np.full(codes.shape, np.nan)
        ranks[rare] = self._partners.learn(codes[rare], numbers[rare], decay)
        self._tallies[self._partners.chosen != before, :, RANKED:] = 0

        groups = np.where(y > 0, (y - 1) % self._lifts + 1, 0)
        self._totals = self._totals * decay + np.bincount(groups, minlength=self._lifts + 1)
        self._tallies *= decay
        _count(self._codes, self._tallies, codes, groups, ranks)
        self._describe()

    def state(self) -> dict[str, NDArray[Any]]:
        used = ~np.isnan(self._codes)
        own = {
            "category_slots": np.flatnonzero(used),
            "category_codes": self._codes[used],
            "category_tallies": self._tallies[used],
            "category_totals": self._totals.copy(),
        }
        return own | self._partners.state()

    def restore(self, state: State, nominal: int, numeric: int) -> None:
        groups = len(self._totals)
        slots = read(state, "category_slots", np.int64, (None,), (0, nominal * SLOTS - 1))
        read(state, "category_codes", np.float64, (len(slots),), (-np.inf, np.inf))
        tallies = read(
            state, "category_tallies", np.float64, (len(slots), groups + 2), (-HUGE, HUGE)
        )
        require(np.all(tallies[:, :RANK_SUM] >= 0), "category_tallies")
        self._totals = read(state, "category_totals", np.float64, (groups,), (0, HUGE))
        self._partners.restore(state, nominal, numeric)
        self._load(state, nominal)

    def _allocate(self, columns: int) -> None:
        self._codes = np.full((columns, SLOTS), np.nan)
        self._tallies = np.zeros((columns, SLOTS, len(self._totals) + 2))
        self._numbers = np.zeros((columns, SLOTS, self.outputs))

    def _load(self, state: State, columns: int) -> None:
        self._allocate(columns)
        used = np.divmod(state["category_slots"], SLOTS)
        self._codes[used], self._tallies[used] = state["category_codes"], state["category_tallies"]
        self._describe()

    def _describe(self) -> None:
        _describe(self._codes, self._tallies, self._totals, self._partners.chosen, self._numbers)
        if self._grain:
            self._numbers[:, :, :-1] = (
                self._numbers[:, :, :-1] / self._grain
            ).round() * self._grain


@inlined
def _hash(code: float) -> int:
    """Sixteen well-mixed bits."""
    mixed = np.float64(code + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64(mixed >> np.uint64(48)))


@inlined
def _slots(code: float) -> range:
    first = _hash(code) % (SLOTS // WAYS) * WAYS
    return range(first, first + WAYS)


@inlined
def _find(known: Floats, column: int, code: float) -> int:
    for slot in _slots(code):
        if known[column, slot] == code:
            return slot
    return -1


@inlined
def _rows_seen(tallies: Floats, column: int, slot: int) -> float:
    rows = 0.0
    for group in range(tallies.shape[2] + RANKED):
        rows += tallies[column, slot, group]
    return rows


@kernel
def _look_up(
    known: Floats, numbers: Floats, X: Floats, sources: Ints, starts: Ints, out: Floats
) -> None:
    for column, source in enumerate(sources):
        target = starts[source]
        for row in range(len(X)):
            code = X[row, source]
            slot = _find(known, column, code)
            unknown = code if math.isnan(code) else 0.0
            for output in range(numbers.shape[2]):
                out[row, target + output] = numbers[column, slot, output] if slot >= 0 else unknown


@kernel
def _count(known: Floats, tallies: Floats, codes: Floats, groups: Ints, ranks: Floats) -> None:
    """Count each row. A new category takes the slot of the least seen of its rivals."""
    for column in range(len(known)):
        for row, group in enumerate(groups):
            code = codes[row, column]
            if math.isnan(code):
                continue
            slot = _find(known, column, code)
            if slot < 0:
                least = math.inf
                for rival in _slots(code):
                    seen = _rows_seen(tallies, column, rival)
                    slot, least = (rival, seen) if seen < least else (slot, least)
                known[column, slot] = code
                for tally in range(tallies.shape[2]):
                    tallies[column, slot, tally] = 0.0
            tallies[column, slot, group] += 1.0
            if not math.isnan(ranks[row, column]):
                tallies[column, slot, RANKED] += 1.0
                tallies[column, slot, RANK_SUM] += ranks[row, column]


@kernel
def _describe(
    known: Floats, tallies: Floats, totals: Floats, partners: Ints, numbers: Floats
) -> None:
    """Work out each category's lifts, then its place."""
    rows = 1e-300
    for weight in totals:
        rows += weight
    for column, partner in enumerate(partners):
        for slot in range(SLOTS):
            if math.isnan(known[column, slot]):
                continue
            own, share = tallies[column, slot], _rows_seen(tallies, column, slot) / rows
            for group in range(1, len(totals)):
                lift = (own[group] + SMOOTHING) / (share * totals[group] + SMOOTHING)
                numbers[column, slot, group - 1] = math.log(lift)
            if partner >= 0:
                place = own[RANK_SUM] / (own[RANKED] + SMOOTHING)
            else:  # Arbitrary but steady, so that trees can find how two nominal columns combine.
                place = _hash(known[column, slot]) / 2**15 - 1 if share > FREQUENT else 0.0
            numbers[column, slot, -1] = max(-1.0, min(place, 1.0))
