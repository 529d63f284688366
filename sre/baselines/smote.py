"""SMOTE (Chawla et al., 2002), applied to each block in turn."""

import numpy as np
import scipy  # It loads `spatial` on first use.

from sre.arrays import Floats, Ints
from sre.baselines.ensembles import BlockEnsemble


class SMOTE(BlockEnsemble):
    """One tree, regrown on each block and on examples made up between its rare ones."""

    resamples = True

    def amplify(self, X: Floats, y: Ints) -> dict[int, Floats]:
        rare = np.unique(y[y > 0]).tolist()
        return {label: self._invent(X[y == label], self.shortfall(y, label)) for label in rare}

    def renew(self, X: Floats, y: Ints) -> None:
        self.grow(0, X, y)

    def _invent(self, examples: Floats, count: int) -> Floats:
        # Features are scaled to their range, so that units do not choose the neighbours.
        shifted = examples - np.fmin.reduce(examples)
        points = np.nan_to_num(shifted / np.fmax(np.fmax.reduce(shifted), 1e-300), nan=0.5)
        others = min(self.settings.neighbours, len(examples) - 1)
        ranks = list(range(2, others + 2)) or [1]
        neighbours = scipy.spatial.KDTree(points).query(points, k=ranks)[1]
        starts = np.resize(self.random.permutation(len(examples)), count)
        ends = neighbours[starts, self.random.integers(neighbours.shape[1], size=count)]
        steps = self.random.random((count, 1)) * np.nan_to_num(examples[ends] - examples[starts])
        invented: Floats = examples[starts] + steps
        return invented
