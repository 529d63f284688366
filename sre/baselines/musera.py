"""MuSeRA, the multiple selectively recursive approach (Chen et al., 2010)."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.baselines.ensembles import TINY, squared_errors
from sre.baselines.sera import SERA


class MuSeRA(SERA):
    """Grows one tree on each of SERA's blocks, keeps them all, and weighs them on the latest."""

    keeps_every_tree = True

    def renew(self, X: Floats, y: Ints) -> None:
        self.grow(len(self.trees), X, y)
        self.weights = -np.log(np.maximum(squared_errors(self.trees, X, y), TINY))
