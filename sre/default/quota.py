"""The model's own threshold under an alert rate, for callers whose scoring may keep no state."""

import math

import numpy as np

from sre.arrays import Floats
from sre.default.parts import Part
from sre.stored import State, read

ALERTS = 15  # The quantile rests on the last block, or on enough rows to expect this many alerts,
MOST_ROWS = 10_000  # within reason.
PATIENCE = 2000  # In rows. It is the same for any block, so that every alert too many is repaid.
LARGEST_CORRECTION = 8.0


class Quota(Part):
    """A quantile of the newest labelled rows' scores, corrected by the alerts really raised."""

    def __init__(self) -> None:
        self.scores: Floats = np.empty(0)
        self.correction: Floats = np.zeros(1)  # To the logarithm of the share that it aims at.

    def add(self, alerts: int, scores: Floats, rate: float) -> None:
        """Take the alerts among a block before it was learned, and its scores afterwards."""
        if len(self.scores):
            self.correction += (rate * len(scores) - alerts) / max(rate * PATIENCE, ALERTS)
            self.correction.clip(-LARGEST_CORRECTION, LARGEST_CORRECTION, out=self.correction)
        rows = max(len(scores), math.ceil(min(ALERTS / rate, MOST_ROWS)))
        self.scores = np.concatenate((self.scores, scores))[-rows:]

    def bar(self, rate: float) -> float:
        """The score to exceed, or NaN if there is no rate or nothing to go by yet."""
        if not (rate and len(self.scores)):
            return math.nan
        return float(np.quantile(self.scores, 1 - min(rate * math.exp(self.correction[0]), 1)))

    def restore(self, state: State) -> None:
        self.scores = read(state, "scores", np.float64, (None,), (0, 1))
        bounds = -LARGEST_CORRECTION, LARGEST_CORRECTION
        self.correction = read(state, "correction", np.float64, (1,), bounds)
