"""AWE, the accuracy weighted ensemble (Wang et al., 2003)."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.baselines.ensembles import BlockEnsemble, squared_errors
from sre.baselines.grove import Grove
from sre.paper.weights import random_error
from sre.settings import LearnerSettings

FOLDS = 10


class AWE(BlockEnsemble):
    """Keeps the trees that most beat guessing on the latest block. None is ever updated."""

    def __init__(self, settings: LearnerSettings, classes: int = 2) -> None:
        super().__init__(settings, classes)
        self._trial = Grove(settings, classes)

    def renew(self, X: Floats, y: Ints) -> None:
        gains = random_error(y) - squared_errors(self.trees, X, y)
        self.weights = np.maximum(gains, 0)
        gain, place = random_error(y) - self._cross_validated_error(X, y), self.vacancy(gains)
        if place == len(gains) or gain > gains[place]:
            self.grow(place, X, y, max(gain, 0))

    def _cross_validated_error(self, X: Floats, y: Ints) -> float:
        self._trial.widen(self.trees.width)
        folds, error = np.arange(len(y)) % FOLDS, 0.0
        for fold in range(min(FOLDS, len(y))):
            tested = folds == fold
            self._trial.plant(0)
            self._trial.learn(0, X, y, 1.0 - tested)
            error += squared_errors(self._trial, X[tested], y[tested])[0] * tested.mean()
        return error
