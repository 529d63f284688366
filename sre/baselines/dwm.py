"""DWM, the dynamic weighted majority (Kolter and Maloof, 2007)."""

import numpy as np

from sre.arrays import Flags, Floats, Ints
from sre.baselines.ensembles import TreeEnsemble
from sre.baselines.learner import OnlineLearner, Verdicts

PERIOD, PENALTY, LEAST_WEIGHT = 50, 0.5, 0.01


class DWM(TreeEnsemble, OnlineLearner):
    """On every 50th row, demotes the trees that erred, and adds a tree if the vote was wrong."""

    counts_votes = True
    _rows = 0

    def interleave(self, X: Floats, y: Ints) -> Verdicts:
        if not self._rows:
            self.plant(0)
        cuts = range(PERIOD - self._rows % PERIOD, len(y), PERIOD)
        periods = map(self._run_to_review, np.split(X, cuts), np.split(y, cuts))
        probabilities, predictions = map(np.concatenate, zip(*periods, strict=True))
        return probabilities, predictions

    def _run_to_review(self, X: Floats, y: Ints) -> Verdicts:
        opinions = self.trees.test_then_train(X, y, np.outer(self.weights > 0, np.ones(len(y))))
        probabilities, predictions = self.combine(opinions)
        self._rows += len(y)
        if self._rows % PERIOD == 0:
            self._review(opinions.votes[:, -1] != y[-1], predictions[-1] != y[-1])
        return probabilities, predictions

    def _review(self, erred: Flags, outvoted: bool) -> None:
        self.weights[erred] *= PENALTY
        self.weights /= self.weights.max()
        self.weights[self.weights < LEAST_WEIGHT] = 0  # Its place is free for a new tree.
        if outvoted:
            self.plant(int(np.append(self.weights, 0).argmin()))
