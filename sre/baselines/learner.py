"""What a learner must do to take SRE's place in a model."""

from abc import ABC, abstractmethod

import numpy as np

from sre.arrays import Flags, Floats, Ints
from sre.columns import Columns
from sre.settings import LearnerSettings

Verdicts = tuple[Floats, Ints]  # Probabilities [row, class], and the predicted classes.


class Learner(ABC):
    """Learns a block at a time. Subclasses get rows encoded exactly as SRE's trees get them."""

    drifts = 0  # None reports any.

    def __init__(self, settings: LearnerSettings, classes: int = 2) -> None:
        self.settings, self.classes = settings, classes
        self.random = np.random.default_rng(settings.seed)
        self.columns = Columns(classes)
        self._seen: Flags = np.zeros(classes, np.bool_)

    @property
    def ready(self) -> bool:
        return int(self._seen.sum()) > 1

    def learn(self, X: Floats, y: Ints, nominal: Flags) -> None:
        self.update(self._admit(X, y, nominal), y)

    def score(self, X: Floats) -> Verdicts:
        if not self.ready:
            return self.certain(np.zeros(len(X), np.int64))
        return self.predict(self.columns.encode(X))

    def certain(self, predictions: Ints) -> Verdicts:
        return np.eye(self.classes)[predictions], predictions

    @abstractmethod
    def update(self, X: Floats, y: Ints) -> None: ...

    @abstractmethod
    def predict(self, X: Floats) -> Verdicts: ...

    @abstractmethod
    def size(self) -> int | None:
        """The bytes that it takes to store what it has learned, if they can be counted."""

    def _admit(self, X: Floats, y: Ints, nominal: Flags) -> Floats:
        self._seen[y] = True
        return self.columns.admit(X, y, nominal)


class OnlineLearner(Learner):
    """Can also learn a row at a time, so that a block's later rows gain from its earlier ones."""

    def test_then_train(self, X: Floats, y: Ints, nominal: Flags) -> Verdicts:
        return self.interleave(self._admit(X, y, nominal), y)

    def update(self, X: Floats, y: Ints) -> None:
        self.interleave(X, y)

    @abstractmethod
    def interleave(self, X: Floats, y: Ints) -> Verdicts:
        """Predict each row, and learn it before the next."""
