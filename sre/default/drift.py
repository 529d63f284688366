"""Notices when the loss on new rows rises above its usual level."""

import math

import numpy as np

from sre.arrays import Flags, Floats
from sre.default.parts import LARGE, Part
from sre.jit import inlined, kernel
from sre.stored import State, read, require

WORST_LOSS = 5.0  # One wrong label can only say so much.
MARGIN = 0.25  # A rise of less than this share of the usual loss is no drift,
LEAST_RISE = 0.06  # nor is one of less than this many standard deviations.
LEAST_NOISE = 3.0  # However clean the stream, this much loss is one unit of evidence at most.
ALARM = 10.0  # The evidence that it takes, as a log-likelihood ratio.
SURPRISE = 0.4  # The share of it that brings learning forward.
HALF_LIFE = 500  # In rare examples.
CALM = 3.0  # Squared error that counts as independent in advance.
ECHO = 0.98  # How much of a row's error still counts at the next row.
TALLIES = ROWS, LOSS, LOSS_SQUARED, LABEL, CHANCE, CHANCE_SQUARED, PRODUCT = range(7)


class DriftWatch(Part):
    """Page's cumulative sum test, on each row's log loss."""

    def __init__(self) -> None:
        self.usual: Floats = np.zeros(len(TALLIES))
        self.suspect: Floats = np.zeros(len(TALLIES))  # The rows since the loss began to rise.
        self.unlearned: Floats = np.zeros(1)  # The excess loss of rows that wait to be learned.
        self.calm_rows: Floats = np.array([LARGE])  # Since the last drift.
        # The echo of recent errors, the sum of its squares, and the sum of the errors' squares.
        self.runs: Floats = np.zeros(3)

    @property
    def burstiness(self) -> float:
        """How many rows are worth one independent row, since errors come in runs."""
        return max(1.0, float((self.runs[1] + CALM) / (self.runs[2] + CALM)))

    @property
    def evidence(self) -> float:
        """For a drift, from 0 to the 1 that raises the alarm."""
        allowed, needed = self._test()
        excess = float(self.suspect[LOSS] - allowed * self.suspect[ROWS])
        return min(max(excess / needed, 0.0), 1.0)

    @property
    def surprised(self) -> bool:
        """Whether the rows that wait to be learned look like the start of a drift."""
        return bool(self.unlearned[0] > SURPRISE * self._test()[1])

    def notice(self, chances: Floats, y: Flags) -> None:
        self.unlearned[0] = _excess(chances, y, self._test()[0], self.unlearned[0])

    def onset(self, chances: Floats, y: Flags, rare: int) -> int | None:
        """The row from which the concept seems to be another, if it does."""
        start = _tally(chances, y, self._test()[0], self.suspect)
        if self.usual[ROWS] and self.evidence >= 1:
            return start
        self.usual *= 0.5 ** (rare / HALF_LIFE)
        self.calm_rows += len(y)
        self.runs[1:] *= 0.5 ** (rare / HALF_LIFE)
        _tally(chances, y, -1.0, self.usual)
        _echo(y - chances, self.runs)
        return None

    def start_again(self) -> None:
        self.usual[:] = self.suspect[:] = self.calm_rows[:] = 0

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
        self.runs = read(state, "runs", np.float64, (3,), (-LARGE, LARGE))
        require(self.runs[1:].min() >= 0, "runs")
        self.calm_rows = read(state, "calm_rows", np.float64, (1,), (0, LARGE))
        self.unlearned = read(state, "unlearned", np.float64, (1,), (0, LARGE))
        self.suspect = read(state, "suspect", np.float64, (len(TALLIES),), (0, LARGE))

    def _test(self) -> tuple[float, float]:
        """The loss that a row is allowed, and how much in excess of that raises the alarm."""
        rows, losses, squares = self.usual[:LABEL].tolist()
        # Until the usual loss is well known, it is taken to be high.
        mean = (losses + 2 * WORST_LOSS) / (rows + 2)
        variance = (squares + 2 * WORST_LOSS**2) / (rows + 2)
        rise = max(MARGIN * mean, LEAST_RISE * math.sqrt(variance))
        return mean + rise, ALARM * self.burstiness * max(variance / (2 * rise), LEAST_NOISE)


def _correlation(tallies: Floats) -> float:
    label, chance, square, product = (tallies[LABEL:] / max(tallies[ROWS], 1)).tolist()
    spread = label * (1 - label) * (square - chance**2)
    return max(0.0, product - label * chance) / math.sqrt(spread) if spread > 0 else 0.0


@inlined
def _loss(chance: float, positive: bool) -> float:
    likelihood = chance if positive else 1 - chance
    return min(-math.log(likelihood), WORST_LOSS) if likelihood > 0 else WORST_LOSS


@kernel
def _excess(chances: Floats, y: Flags, allowed: float, excess: float) -> float:
    for row, chance in enumerate(chances):
        excess = max(0.0, excess + _loss(chance, y[row]) - allowed)
    return excess


@kernel
def _tally(chances: Floats, y: Flags, allowed: float, tallies: Floats) -> int:
    """Add rows, starting again whenever their mean loss is within what is allowed.

    Returns the first of these rows that still counts.
    """
    start = 0
    for row, chance in enumerate(chances):
        loss, label = _loss(chance, y[row]), 1.0 * y[row]
        if row and y[row] and y[row - 1]:
            loss = 0.0  # A run of positives is one incident, and no reason to drop a concept.
        for place, value in enumerate(
            (1.0, loss, loss**2, label, chance, chance**2, label * chance)
        ):
            tallies[place] += value
        if tallies[LOSS] <= allowed * tallies[ROWS]:
            start = row + 1
            for place in range(len(tallies)):
                tallies[place] = 0.0
    return start


@kernel
def _echo(errors: Floats, runs: Floats) -> None:
    """The two sums are alike if the errors are independent."""
    for error in errors:
        runs[0] = ECHO * runs[0] + error
        runs[1] += (1 - ECHO**2) * runs[0] ** 2
        runs[2] += error**2
