"""Puts columns on one scale, for the members that add them up or measure distances."""

import numpy as np

from sre.arrays import Floats
from sre.default.parts import Part, within
from sre.jit import inlined, kernel
from sre.stored import HUGE, State, read

SAMPLE = 256  # Rows that a centre and a scale are taken from.
REACH = 4.0  # Standard values go no further than this.
TOLERANCE = 2.0  # Far off is this many scales from the centre, or this factor in scale.


class Scaling(Part):
    """A column keeps its centre and scale until they are far off, since weights rest on them."""

    def __init__(self, width: int) -> None:
        self.rulers: Floats = np.zeros((2, width))  # Centres, and the inverses of the scales.

    def adapt(self, X: Floats) -> None:
        sample = X[:: 1 + len(X) // SAMPLE, : self.rulers.shape[1]]
        _adapt(np.sort(sample.T.copy(), axis=1), self.rulers)

    def encode(self, X: Floats, lanes: int) -> Floats:
        standard = np.zeros((len(X), lanes))
        _standardise_all(self.rulers, X, standard)
        return standard

    def restore(self, state: State) -> None:
        self.rulers = read(state, "rulers", np.float64, self.rulers.shape, (-HUGE, HUGE))


@inlined
def standardise(rulers: Floats, X: Floats, row: int, standard: Floats) -> None:
    """A constant 1 comes first. A missing value sits at its column's centre."""
    standard[row, 0] = 1.0
    for column in range(rulers.shape[1]):
        value = (X[row, column] - rulers[0, column]) * rulers[1, column]
        standard[row, column + 1] = within(value, REACH)


@kernel
def _standardise_all(rulers: Floats, X: Floats, standard: Floats) -> None:
    for row in range(len(X)):
        standardise(rulers, X, row, standard)


@kernel
def _adapt(ordered: Floats, rulers: Floats) -> None:
    for column, values in enumerate(ordered):
        last = len(values) - 1
        while last > 0 and np.isnan(values[last]):
            last -= 1
        scale = (values[last - last // 16] - values[last // 16]) / 3
        scale = scale or values[last] - values[0]  # Where nearly all are equal.
        if scale > 1e-200:
            centre, inverse = values[last // 2], rulers[1, column]
            shifted = abs(centre - rulers[0, column]) > TOLERANCE * scale
            if shifted or not 1 / TOLERANCE < scale * inverse < TOLERANCE:
                rulers[0, column], rulers[1, column] = centre, 1 / scale
