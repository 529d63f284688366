"""A vote of the newest stored examples, in which the nearest count most."""

import math
from collections.abc import Callable

import numpy as np

from sre.arrays import Floats, Ints, Singles
from sre.default.examples import Examples
from sre.default.parts import LARGE, Part
from sre.jit import inlined
from sre.lanes import WIDE, aligned_zeros, load, repeat, total
from sre.stored import State, read, require

FEWEST_GROUPS, MOST_GROUPS = 4, 8  # Of 64 voters, for each class. More columns need more voters.
MAX_COLUMNS = 64
NEGLIGIBLE = 0.03  # The least useful columns are left out, up to this share of importance.
BLUR = 0.003  # Added to each squared distance.


class Nearby(Part):
    """Distances stress the columns that the trees find useful."""

    def __init__(self) -> None:
        self.columns: Ints = np.empty(0, np.int64)
        self.stretch: Floats = np.empty(0)
        self.voters: Singles = _seats(0)

    def elect(
        self, examples: Examples, standardise: Callable[[Floats], Floats], importance: Floats
    ) -> None:
        useful = np.argsort(-importance, kind="stable")[:MAX_COLUMNS]
        useful = useful[: 1 + importance[useful].cumsum().searchsorted(1 - NEGLIGIBLE)]
        stretch = np.sqrt(importance[useful])
        self.columns, self.stretch = useful + 1, stretch / math.sqrt(np.square(stretch).sum() or 1)
        self.voters = _seats(len(useful))
        for label, seats in enumerate(self.voters):
            listed = np.zeros((len(seats) * WIDE, len(useful) + 1))
            newest = np.flatnonzero(examples.y == bool(label))[-len(listed) :]
            standard = standardise(examples.X.take(newest, axis=0))
            listed[: len(newest), :-1] = standard.take(self.columns, axis=1) * self.stretch
            listed[: len(newest), -1] = examples.weights[newest]
            seats[:] = listed.reshape(len(seats), WIDE, -1).swapaxes(1, 2)

    def restore(self, state: State, width: int) -> None:
        self.columns = read(state, "columns", np.int64, (None,), (1, width))
        require(len(self.columns) <= MAX_COLUMNS, "columns")
        self.stretch = read(state, "stretch", np.float64, self.columns.shape, (0, 2))
        self.voters = _seats(len(self.columns))
        self.voters[:] = read(state, "voters", np.float32, self.voters.shape, (-LARGE, LARGE))


def _seats(columns: int) -> Singles:
    """[class, group, column, voter]. After the columns comes the voter's weight."""
    groups = min(max(columns, FEWEST_GROUPS), MOST_GROUPS)
    return aligned_zeros((2, groups, columns + 1, WIDE), np.float32)


@inlined
def locate(columns: Ints, stretch: Floats, standard: Floats, row: int, points: Singles) -> None:
    for place in range(len(columns)):
        points[row, place] = standard[row, np.uint64(columns[place])] * stretch[place]


@inlined
def count_votes(voters: Singles, points: Singles, rows: int, votes: Floats) -> None:
    """For each row and class, the sum of the voters' weights over their distances' 16th powers."""
    columns = voters.shape[2] - 1
    votes[:rows] = 1e-30
    for label in range(2):
        for group in range(voters.shape[1]):  # One group fits the fastest cache, and all do not.
            for row in range(rows):
                squares = repeat(np.float32(BLUR))
                for place in range(columns):
                    gaps = load(voters, (label, group, place, 0)) - points[row, place]
                    squares += gaps * gaps
                squares *= squares
                squares *= squares
                votes[row, label] += total(
                    load(voters, (label, group, columns, 0)) / (squares * squares)
                )
