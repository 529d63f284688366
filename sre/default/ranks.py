"""Each value's place among its column's recent values, as a normal score.

It ignores skew, and follows a column whose level moves.
"""

import math

import numpy as np

from sre.arrays import Floats
from sre.default.parts import Part
from sre.jit import inlined, kernel
from sre.lanes import NARROW, greater, lesser, load, total
from sre.stored import HUGE, State, read

STEP = 0.6  # Between the normal scores of two knots.
SHARES = np.array([math.erfc((NARROW / 2 - k) * STEP / 2**0.5) / 2 for k in range(NARROW + 1)])
ROWS = 700  # The knots follow about this many rows.
TIED = 1e-200  # Turns a span of no width into a step.


class Ranks(Part):
    def __init__(self, width: int) -> None:
        # [column, middle or width, span between two knots]. No knots yet is a negative width.
        self.spans: Floats = np.full((width, 2, NARROW), -1.0)

    def adapt(self, X: Floats) -> None:
        recent = X[-ROWS:, : len(self.spans)]
        _adapt(np.sort(recent.T.copy(), axis=1), SHARES, len(recent) / ROWS, self.spans)

    def encode(self, X: Floats, lanes: int) -> Floats:
        ranks = np.zeros((len(X), lanes))
        _rank_all(self.spans, X, ranks)
        return ranks

    def restore(self, state: State) -> None:
        self.spans = read(state, "spans", np.float64, self.spans.shape, (-HUGE, HUGE))


@inlined
def rank(spans: Floats, X: Floats, row: int, ranks: Floats) -> None:
    """A constant 1 comes first. Equal values share their middle rank, and missing ones get 0."""
    ranks[row, 0] = 1.0
    for column in range(len(spans)):
        value = X[row, column]
        passed = (value - load(spans, (column, 0, 0))) / (load(spans, (column, 1, 0)) + TIED)
        known = spans[column, 1, 0] >= 0 and not math.isnan(value)
        ranks[row, column + 1] = STEP * total(lesser(greater(passed, -0.5), 0.5)) if known else 0.0


@kernel
def _rank_all(spans: Floats, X: Floats, ranks: Floats) -> None:
    for row in range(len(X)):
        rank(spans, X, row, ranks)


@kernel
def _adapt(ordered: Floats, shares: Floats, pace: float, spans: Floats) -> None:
    for column, values in enumerate(ordered):
        present = len(values)
        while present and math.isnan(values[present - 1]):
            present -= 1
        rate = 1.0 if spans[column, 1, 0] < 0 else pace * present / len(values)
        for span in range(NARROW if present else 0):
            low, high = values[int(shares[span] * present)], values[int(shares[span + 1] * present)]
            for part, target in enumerate(((low + high) / 2, high - low)):
                spans[column, part, span] = target + (1 - rate) * (
                    spans[column, part, span] - target
                )
