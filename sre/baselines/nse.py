"""Learn++.NSE (Elwell and Polikar, 2011)."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.baselines.ensembles import TINY, BlockEnsemble
from sre.settings import LearnerSettings

SLOPE, CROSSING = 0.5, 10  # Of the sigmoid that weighs a tree's errors by its age at the time.


class LearnNSE(BlockEnsemble):
    """Keeps every tree, and weighs each by its record on the rows that the ensemble got wrong."""

    keeps_every_tree = counts_votes = True

    def __init__(self, settings: LearnerSettings, classes: int = 2) -> None:
        super().__init__(settings, classes)
        self._sums: Floats = np.zeros((2, 0))  # Each tree's weighted odds of error, and weights.

    def renew(self, X: Floats, y: Ints) -> None:
        self.grow(len(self.trees), X, y, weight=0)
        opinions = self.trees.predict(X)
        missed = self.combine(opinions)[1] != y
        stress = np.where(missed, 1, max(missed.mean(), TINY))
        errors = np.clip((opinions.votes != y) @ stress / stress.sum(), TINY, 0.5)

        ages = np.arange(len(errors))[::-1]
        recency = 1 / (1 + np.exp(-SLOPE * (ages - CROSSING)))
        self._sums = np.pad(self._sums, ((0, 0), (0, 1)))
        self._sums += recency * errors / (1 - errors), recency
        self.weights = np.log(self._sums[1] / self._sums[0])
