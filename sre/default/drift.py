"""Notices when the loss on new rows rises above its usual level."""

import math

import numpy as np

from sre.arrays import Flags, Floats
from sre.default.parts import LARGE, Part
from sre.jit import kernel
from sre.stored import State, read

WORST_LOSS = 5.0  # One wrong label can only say so much.
MARGIN = 0.25  # A rise of less than this share of the usual loss is no drift.
ALARM = 10.0  # The evidence that it takes, as a log-likelihood ratio.
HALF_LIFE = 500  # In rare examples.
TALLIES = ROWS, LOSS, LOSS_SQUARED, LABEL, CHANCE, CHANCE_SQUARED, PRODUCT = range(7)


class DriftWatch(Part):
    """Page's cumulative sum test, on each row's log loss."""

    def __init__(self) -> None:
        self.usual: Floats = np.zeros(len(TALLIES))
        self.suspect: Floats = np.zeros(len(TALLIES))  # The rows since the loss began to rise.

    def onset(self, chances: Floats, y: Flags, rare: int) -> int | None:
        """The row from which the concept seems to be another, if it does."""
        rows, losses, squares = self.usual[:LABEL].tolist()
        # Until the usual loss is well known, it is taken to be high.
        mean = (losses + 2 * WORST_LOSS) / (rows + 2)
        variance = (squares + 2 * WORST_LOSS**2) / (rows + 2)
        rise = max(MARGIN * mean, 0.06 * math.sqrt(variance))
        start = _tally(chances, y, mean + rise, self.suspect)
        excess = self.suspect[LOSS] - (mean + rise) * self.suspect[ROWS]
        if rows and excess > ALARM * max(variance / (2 * rise), 3.0):
            return start
        self.usual *= 0.5 ** (rare / HALF_LIFE)
        _tally(chances, y, -1.0, self.usual)
        return None

    def skill_left(self, chances: Floats | None = None, y: Flags | None = None) -> float:
        """How well scores and labels correlate, over how well they used to.

        The rows are those given, or else those since the onset.
        """
        tallies = self.suspect
        if chances is not None and y is not None:
            _tally(chances, y, -1.0, tallies := np.zeros(len(TALLIES)))
        return min(1.0, _correlation(tallies) / max(_correlation(self.usual), 0.05))

    def restore(self, state: State) -> None:
        self.usual = read(state, "usual", np.float64, (len(TALLIES),), (0, LARGE))
        self.suspect = read(state, "suspect", np.float64, (len(TALLIES),), (0, LARGE))


def _correlation(tallies: Floats) -> float:
    label, chance, square, product = (tallies[LABEL:] / max(tallies[ROWS], 1)).tolist()
    spread = label * (1 - label) * (square - chance**2)
    return max(0.0, product - label * chance) / math.sqrt(spread) if spread > 0 else 0.0


@kernel
def _tally(chances: Floats, y: Flags, allowed: float, tallies: Floats) -> int:
    """Add rows, starting again whenever their mean loss is within what is allowed.

    Returns the first of these rows that still counts.
    """
    start = 0
    for row, chance in enumerate(chances):
        loss, label = min(-math.log(chance if y[row] else 1 - chance), WORST_LOSS), 1.0 * y[row]
        for place, value in enumerate(
            (1.0, loss, loss**2, label, chance, chance**2, label * chance)
        ):
            tallies[place] += value
        if tallies[LOSS] <= allowed * tallies[ROWS]:
            start = row + 1
            for place in range(len(tallies)):
                tallies[place] = 0.0
    return start
