"""Other libraries' classifiers, and users' own, in SRE's place."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import scipy  # It loads `special` on first use.

from sre.arrays import Floats, Ints
from sre.baselines.learner import Learner, OnlineLearner, Verdicts
from sre.settings import LearnerSettings
from sre.table import Column


class Foreign(Learner):
    """`sources` gives the stream's columns so far."""

    def __init__(
        self,
        settings: LearnerSettings,
        classes: int,
        classifier: Any,
        sources: Callable[[], tuple[Column, ...]],
    ) -> None:
        super().__init__(settings, classes)
        self.classifier, self.sources = classifier, sources

    def size(self) -> int | None:
        try:
            return len(pickle.dumps(self.classifier))
        except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
            return None


class RiverStyle(Foreign, OnlineLearner):
    """Has `learn_one`, and `predict_proba_one` or `predict_one`. Rows are dicts without gaps."""

    def interleave(self, X: Floats, y: Ints) -> Verdicts:
        probabilities = np.zeros((len(y), self.classes))
        for row, label, out in zip(self._dicts(X), y.tolist(), probabilities, strict=True):
            self._ask(row, out)
            self.classifier.learn_one(row, label)
        return _verdicts(probabilities)

    def update(self, X: Floats, y: Ints) -> None:
        for row, label in zip(self._dicts(X), y.tolist(), strict=True):
            self.classifier.learn_one(row, label)

    def predict(self, X: Floats) -> Verdicts:
        probabilities = np.zeros((len(X), self.classes))
        for row, out in zip(self._dicts(X), probabilities, strict=True):
            self._ask(row, out)
        return _verdicts(probabilities)

    def _ask(self, row: dict[str, float], out: Floats) -> None:
        answer = None
        if hasattr(self.classifier, "predict_proba_one"):
            with suppress(NotImplementedError):
                answer = self.classifier.predict_proba_one(row)
        if answer is None:
            answer = {self.classifier.predict_one(row) or 0: 1}
        for label, probability in answer.items():
            out[int(label)] = probability

    def _dicts(self, X: Floats) -> list[dict[str, float]]:
        names = self._names()
        rows = (zip(names, row, strict=True) for row in X[:, : len(names)].tolist())
        return [{name: value for name, value in row if value == value} for row in rows]

    def _names(self) -> list[str]:
        """A category's numbers are named `country:0`, `country:1` and so on."""
        sources = self.sources()
        nominal = sum(column.nominal for column in sources)
        each = (self.columns.width - len(sources)) // max(nominal, 1) + 1
        return [
            name + suffix
            for name, is_nominal in sources
            for suffix in ([f":{number}" for number in range(each)] if is_nominal else [""])
        ]


class SklearnStyle(Foreign):
    """Has `partial_fit`. It keeps its first block's columns, with gaps at that block's means."""

    _means: Floats | None = None

    def update(self, X: Floats, y: Ints) -> None:
        if self._means is None:
            known = X[:, : self.columns.width]
            self._means = np.nansum(known, axis=0) / np.maximum((known == known).sum(axis=0), 1)
        self.classifier.partial_fit(self._filled(X), y, classes=np.arange(self.classes))

    def predict(self, X: Floats) -> Verdicts:
        X = self._filled(X)
        if hasattr(self.classifier, "predict_proba"):
            return _verdicts(np.array(self.classifier.predict_proba(X), np.float64))
        if not hasattr(self.classifier, "decision_function"):
            return self.certain(np.asarray(self.classifier.predict(X), np.int64))
        margins = self.classifier.decision_function(X)
        if margins.ndim == 1:
            margins = np.column_stack((np.zeros(len(X)), margins))
        # Squashed first, or wide margins would all round to a probability of 1.
        return _verdicts(scipy.special.softmax(np.arcsinh(margins), axis=1))

    def _filled(self, X: Floats) -> Floats:
        assert self._means is not None
        X = X[:, : len(self._means)]
        return np.where(np.isnan(X), self._means, X)


def _verdicts(probabilities: Floats) -> Verdicts:
    probabilities = np.where(probabilities > 0, np.minimum(probabilities, 1), 0.0)
    return probabilities, probabilities.argmax(axis=1)
