"""A vote of the newest stored examples, in which the nearest count most."""

import math

import numpy as np

from sre.arrays import Flags, Floats, Ints, Singles
from sre.default.parts import LARGE, Part
from sre.jit import inlined
from sre.lanes import WIDE, lane, load, repeat
from sre.stored import State, read

VOTERS = 512  # Of each class.
MAX_COLUMNS = 64
BLUR = 0.003  # Added to each squared distance.


class Nearby(Part):
    """Distances stress the columns that the trees find useful."""

    def __init__(self) -> None:
        self.columns: Ints = np.empty(0, np.int64)
        self.stretch: Floats = np.empty(0)
        # [class, column, voter]. After the columns comes the voter's weight.
        self.voters: Singles = np.zeros((2, 1, VOTERS), np.float32)

    @staticmethod
    def newest(y: Flags) -> Ints:
        return np.concatenate([np.flatnonzero(y == label)[-VOTERS:] for label in (False, True)])

    def elect(self, standard: Floats, y: Flags, weights: Floats, importance: Floats) -> None:
        useful = np.argsort(-importance, kind="stable")[:MAX_COLUMNS]
        stretch = np.sqrt(importance[useful])
        self.columns, self.stretch = useful + 1, stretch / math.sqrt(np.square(stretch).sum() or 1)
        voters = np.column_stack((standard.take(self.columns, axis=1) * self.stretch, weights))
        self.voters = np.zeros((2, len(useful) + 1, VOTERS), np.float32)
        for label in 0, 1:
            own = voters[y == label]
            self.voters[label, :, : len(own)] = own.T

    def restore(self, state: State, width: int) -> None:
        self.columns = read(state, "columns", np.int64, (None,), (1, width))
        self.stretch = read(state, "stretch", np.float64, self.columns.shape, (0, 2))
        shape = 2, len(self.columns) + 1, VOTERS
        self.voters = read(state, "voters", np.float32, shape, (-LARGE, LARGE))


@inlined
def votes(
    columns: Ints, stretch: Floats, voters: Singles, label: int, standard: Floats, row: int
) -> float:
    """The sum of a class's weights, each over the 16th power of its distance."""
    sums = repeat(np.float32(0))
    for start in range(0, VOTERS, WIDE):
        squares = repeat(np.float32(BLUR))
        for place in range(len(columns)):
            value = standard[row, np.uint64(columns[place])] * stretch[place]
            gaps = load(voters, (label, place, start)) - value
            squares += gaps * gaps
        squares *= squares
        squares *= squares
        sums += load(voters, (label, len(columns), start)) / (squares * squares)
    a = b = c = d = np.float32(0)
    for first in range(0, WIDE, 4):
        a, b = a + lane(sums, first), b + lane(sums, first + 1)
        c, d = c + lane(sums, first + 2), d + lane(sums, first + 3)
    return float((a + b) + (c + d)) + 1e-30
