"""Learners that ignore the features. One that cannot beat them has learned nothing."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.baselines.learner import OnlineLearner, Verdicts
from sre.settings import LearnerSettings


class Majority(OnlineLearner):
    """Predicts the class that it has seen most."""

    def __init__(self, settings: LearnerSettings, classes: int = 2) -> None:
        super().__init__(settings, classes)
        self._counts = np.zeros(classes)

    def interleave(self, X: Floats, y: Ints) -> Verdicts:
        running = np.vstack((self._counts, np.eye(self.classes)[y])).cumsum(axis=0)
        self._counts = running[-1]
        return self.certain(running[:-1].argmax(axis=1))

    def predict(self, X: Floats) -> Verdicts:
        return self.certain(np.full(len(X), self._counts.argmax()))

    def size(self) -> int:
        return self._counts.nbytes


class LastLabel(OnlineLearner):
    """Repeats the last label that it learned, which is hard to beat where labels come in runs."""

    _last = np.int64(0)

    def interleave(self, X: Floats, y: Ints) -> Verdicts:
        predictions, self._last = np.append(self._last, y[:-1]), y[-1]
        return self.certain(predictions)

    def predict(self, X: Floats) -> Verdicts:
        return self.certain(np.full(len(X), self._last))

    def size(self) -> int:
        return self._last.nbytes
