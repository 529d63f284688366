"""SERA, the selectively recursive approach (Chen and He, 2009)."""

import numpy as np

from sre.arrays import Flags, Floats, Ints, Singles
from sre.baselines.ensembles import BlockEnsemble
from sre.paper.neighbours import nearest
from sre.paper.tiles import tiled
from sre.paper.whitening import whiten


class SERA(BlockEnsemble):
    """Tops a block up with the past rare examples nearest its own, and bags new trees on it."""

    resamples = True

    def amplify(self, X: Floats, y: Ints) -> dict[int, Floats]:
        return {
            label: stored[self._nearest_first(stored, X, y == label)[: self.shortfall(y, label)]]
            for label, stored in self.past.exchange(X, y).items()
        }

    def renew(self, X: Floats, y: Ints) -> None:
        self.bag(X, y, 1 / np.bincount(y)[y])  # Biased, so that each class is drawn as often.

    def _nearest_first(self, stored: Floats, X: Floats, current: Flags) -> Ints:
        """By Mahalanobis distance to the closest current example, under the block's covariance."""
        points = whiten(X, stored, self.columns.width)
        past, own = np.arange(len(X), len(points)), np.flatnonzero(current)
        distances: Singles = nearest(tiled(points, past), tiled(points, own), 1)[0]
        return distances.argsort(kind="stable")
