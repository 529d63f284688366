"""SERA, the selectively recursive approach (Chen and He, 2009)."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.baselines.ensembles import BlockEnsemble
from sre.whitening import whiten


class SERA(BlockEnsemble):
    """Tops a block up with the past rare examples nearest its own, and bags new trees on it."""

    def amplify(self, X: Floats, y: Ints) -> dict[int, Floats]:
        return {
            label: self._nearest_first(stored, X[y == label])[: self.shortfall(y, label)]
            for label, stored in self.past.exchange(X, y).items()
        }

    def renew(self, X: Floats, y: Ints) -> None:
        self.bag(X, y)

    def _nearest_first(self, stored: Floats, current: Floats) -> Floats:
        """By Mahalanobis distance from the current examples' mean, under their covariance."""
        points = whiten(current, stored, self.columns.width)[len(current) :]
        return stored.take(np.square(points).sum(axis=1).argsort(kind="stable"), axis=0)
