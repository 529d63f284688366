"""Where to cut calibrated scores, so that the decisions serve the user's objective."""

import math

import numpy as np

from sre.arrays import Flags, Floats
from sre.default.parts import LARGE, Part
from sre.jit import kernel
from sre.settings import G_MEAN_SHARES
from sre.stored import State, read

BINS, PER_LOG_ODDS = 512, 16
HALF_LIFE = 1200  # In rare examples.
HOPE = 40.0  # Hits credited in advance, so that a young model does not flag half of all rows.
TRUST = 0.5  # A row counts as positive by its score to this extent, and otherwise by its label.


class Outcomes(Part):
    """A fading histogram of the scores that each class's rows got before they were learned."""

    def __init__(self) -> None:
        self.counts: Floats = np.zeros((2, BINS))

    def add(self, chances: Floats, y: Flags, rare: int) -> None:
        self.counts *= 0.5 ** (rare / HALF_LIFE)
        _count(chances, y, self.counts)

    def threshold(self, objective: str) -> float:
        """The chance above which an alert serves the objective.

        The best cut of the histogram jumps about, but the counts that it gives do not. So they
        only set the prices of a hit and of a false alarm, and the threshold is where those balance.
        """
        if objective not in G_MEAN_SHARES:
            return 1 / (1 + float(objective))
        return _break_even(self.counts, G_MEAN_SHARES[objective])

    def restore(self, state: State) -> None:
        self.counts = read(state, "counts", np.float64, (2, BINS), (0, LARGE))


@kernel
def _count(chances: Floats, y: Flags, counts: Floats) -> None:
    for row, chance in enumerate(chances):
        place = math.log(chance / (1 - chance)) * PER_LOG_ODDS + BINS / 2
        column = int(min(place, BINS - 1)) if place > 0 else 0
        positive = TRUST * chance + (1 - TRUST) * y[row]
        counts[0, column] += 1 - positive
        counts[1, column] += positive


@kernel
def _break_even(counts: Floats, g_mean_share: float) -> float:
    negatives, positives = 1.0 + 10 * HOPE, 0.5 + HOPE
    for column in range(BINS):
        negatives, positives = negatives + counts[0, column], positives + counts[1, column]
    false_alarms, hits, threshold, best = 0.5, HOPE, 0.5, 0.0
    for column in range(BINS - 1, -1, -1):
        false_alarms, hits = false_alarms + counts[0, column], hits + counts[1, column]
        passed, size = negatives - false_alarms, positives + hits + false_alarms
        g_mean, f1 = math.sqrt(hits / positives * passed / negatives), 2 * hits / size
        merit = g_mean_share * g_mean + (1 - g_mean_share) * f1
        if merit > best:
            gain = g_mean_share * g_mean / (2 * hits) + (1 - g_mean_share) * (2 - f1) / size
            loss = g_mean_share * g_mean / (2 * passed) + (1 - g_mean_share) * f1 / size
            best, threshold = merit, loss / (gain + loss)
    return threshold
