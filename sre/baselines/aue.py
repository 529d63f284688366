"""AUE, the accuracy updated ensemble (Brzezinski and Stefanowski, 2014)."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.baselines.ensembles import TINY, BlockEnsemble, squared_errors
from sre.paper.weights import random_error


class AUE(BlockEnsemble):
    """Takes each block's new tree to be perfect, and lets the older trees learn the block too."""

    def renew(self, X: Floats, y: Ints) -> None:
        reference = random_error(y) + TINY
        self.weights = 1 / (reference + squared_errors(self.trees, X, y))
        self.plant(self.vacancy(self.weights), 1 / reference)
        for member in range(len(self.trees)):
            self.trees.learn(member, X, y, np.ones(len(y)))
