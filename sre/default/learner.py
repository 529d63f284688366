"""The default learner: a detector for each class but the first, behind the paper's interface."""

import math
from typing import Self

import numpy as np

from sre.arrays import Flags, Floats, Ints
from sre.columns import Columns
from sre.default.concept import Block
from sre.default.detector import Detector
from sre.default.parts import Arrays, section
from sre.default.quota import Quota
from sre.default.reasons import contributions, importance
from sre.jit import kernel
from sre.settings import LearnerSettings
from sre.stored import State, read, require

ROWS_AT_ONCE = 1500  # A longer block is learned in parts, and scored in parts.
GRAIN = 0.25  # Of a category's lift. Trees would take its slightest change for another category.
REACH = 1e4  # No member minds a long tail, and the rare class may be at the end of one.
MOST_EXAMPLES, FEWEST_EXAMPLES = 2500, 400  # That a concept stores,
STORED_VALUES = 250_000  # and between those bounds, as many as hold this many values.


class DefaultLearner:
    """Learns from blocks of rows, where NaN is missing and a nominal column holds any codes.

    >>> X = np.random.default_rng(0).random((1000, 2))
    >>> learner = DefaultLearner(LearnerSettings())
    >>> learner.learn(X, (X[:, 0] > 0.9).astype(np.int64), nominal=np.array([False, False]))
    >>> learner.score(np.array([[0.2, 0.5], [0.97, np.nan]]))[1]
    array([0, 1])
    """

    def __init__(self, settings: LearnerSettings, classes: int = 2) -> None:
        self.settings, self.classes = settings, classes
        self.drifts = self._blocks = 0
        self._columns = Columns(classes, GRAIN, REACH)
        self._classes_seen: Flags = np.zeros(classes, np.bool_)
        self._detectors = [Detector(0) for _ in range(1, classes)]
        self._quota = Quota()
        self._prepare()

    @property
    def hurried(self) -> bool:
        """Whether learning more often than once a chunk would pay."""
        return any(detector.hurried for _, detector in self._known)

    @property
    def surprised(self) -> bool:
        """Whether the rows that it has noticed since it last learned suggest a drift."""
        return any(detector.watch.surprised for _, detector in self._known)

    @property
    def reused(self) -> int:
        """The stored examples of rare classes, which each block is learned with."""
        stored = (detector.concepts[0].examples.y for detector in self._detectors)
        return sum(int(np.bincount(y, minlength=2).min()) for y in stored)

    @property
    def member_weights(self) -> Floats:
        """In the order of `sre.default.opinions.MEMBERS`, averaged over the detectors."""
        weights: Floats = np.mean([detector.member_weights for detector in self._detectors], axis=0)
        return weights

    @property
    def member_ages(self) -> Ints:
        """The blocks that each member has learned of the present concept."""
        age = min(int(detector.concepts[0].age[0]) for detector in self._detectors)
        return np.full(len(self.member_weights), age)

    def learn(self, X: Floats, y: Ints, nominal: Flags) -> None:
        """Columns may be appended from one block to the next."""
        if not len(X) or len(y) != len(X) or y.min() < 0 or y.max() >= self.classes:
            raise ValueError(f"a block needs rows, each with a label below {self.classes}")
        step = math.ceil(len(y) / math.ceil(len(y) / ROWS_AT_ONCE))
        for start in range(0, len(y), step):
            part, rate = X[start : start + step], self.settings.alert_rate
            alerts = np.sum(self.score(part[:, : self._columns.count].copy())[1] > 0) if rate else 0
            self._learn_part(part, y[start : start + step], nominal)
            if rate and self.ready:
                self._quota.add(int(alerts), 1 - self.score(part)[0][:, 0], rate)
                self._bar = self._quota.bar(rate)

    def notice(self, probabilities: Floats, y: Ints) -> None:
        """Take what was said about rows that it will learn later."""
        for label, detector in self._known:
            detector.watch.notice(probabilities[:, label].copy(), y == label)

    def score(self, X: Floats) -> tuple[Floats, Ints]:
        """Each row's class probabilities and predicted class. Class 0 until it is `ready`."""
        if len(X) > ROWS_AT_ONCE:
            parts = (self.score(X[at : at + ROWS_AT_ONCE]) for at in range(0, len(X), ROWS_AT_ONCE))
            probabilities, predictions = map(np.concatenate, zip(*parts, strict=True))
            return probabilities, predictions
        probabilities = np.zeros((len(X), self.classes))
        if self.ready:
            encoded = self._columns.encode(X)
            for label, detector in self._known:
                detector.concepts[0].score(encoded, detector.blend, probabilities, label)
        return probabilities, self.decide(probabilities)

    def decide(self, probabilities: Floats) -> Ints:
        """Each row's class, by the rare ones' probabilities. It makes each row sum to 1."""
        predictions = np.empty(len(probabilities), np.int64)
        _decide(self._thresholds, self._bar, probabilities, predictions)
        return predictions

    def reasons(self, X: Floats, predictions: Ints) -> Floats:
        """How far each column raised the log-odds of the class predicted. Zeros for class 0."""
        raised, encoded = np.zeros(X.shape), self._columns.encode(X)
        for label, detector in self._known:
            rows = np.flatnonzero(predictions == label)
            raised[rows] = contributions(detector, encoded[rows], self._columns.owners)
        return raised

    def importance(self) -> Floats:
        """Each column's share of the reasons for the stored examples of rare classes."""
        sums = np.sum([importance(each, self._columns.owners) for each in self._detectors], axis=0)
        shares: Floats = sums / (sums.sum() or 1)
        return shares

    def state(self) -> Arrays:
        """A copy of everything learned."""
        arrays = self._columns.state() | self._quota.state("quota.")
        arrays["progress"] = np.array([self._blocks, self.drifts], np.int64)
        arrays["classes_seen"] = self._classes_seen.copy()
        for label, detector in enumerate(self._detectors, 1):
            arrays |= detector.state(f"{label}.")
        return arrays

    @classmethod
    def from_state(cls, settings: LearnerSettings, classes: int, state: State) -> Self:
        """Resume from `state()`, or raise `SnapshotError` if it is damaged."""
        require(classes > 1, "classes")
        classes_seen = read(state, "classes_seen", np.bool_, (classes,))
        self = cls(settings, classes)
        self._classes_seen = classes_seen
        self._blocks, self.drifts = read(state, "progress", np.int64, (2,), (0, 2**61)).tolist()
        self._columns.restore(state)
        self._quota.restore(section(state, "quota"))
        stored = (section(state, str(label)) for label in range(1, classes))
        self._detectors = [Detector.from_state(arrays, self._columns.width) for arrays in stored]
        self._prepare()
        return self

    def _learn_part(self, X: Floats, y: Ints, nominal: Flags) -> None:
        known = self._columns.width
        encoded, width = self._columns.admit(X, y, nominal), self._columns.width
        self._classes_seen[y] = True
        self._blocks += 1
        random = np.random.default_rng([self.settings.seed, self._blocks])
        room = STORED_VALUES // (max(width, 1) * len(self._detectors))
        room = min(max(room, FEWEST_EXAMPLES), MOST_EXAMPLES)
        drifted = False
        for label, detector in enumerate(self._detectors, 1):
            if width > known:
                detector.widen(width)
            drifted |= detector.learn(Block(encoded, y == label, room, random))
        self.drifts += drifted
        self._prepare()

    def _prepare(self) -> None:
        """Work out what scoring needs."""
        seen, settings = self._classes_seen, self.settings
        self.ready = bool(np.count_nonzero(seen) > 1)  # Whether it has learned two classes.
        self._known = [
            (label, each) for label, each in enumerate(self._detectors, 1) if seen[label]
        ]
        self._thresholds = np.array(
            [1.0, *(each.outcomes.threshold(settings.objective) for each in self._detectors)]
        )
        self._bar = self._quota.bar(settings.alert_rate)


@kernel
def _decide(thresholds: Floats, bar: float, probabilities: Floats, predictions: Ints) -> None:
    """Give class 0 what the others leave, and predict the one furthest above its threshold.

    Unless `bar` is NaN, it alone says which rows are flagged.
    """
    for row, chances in enumerate(probabilities):
        score, best = 0.0, 1
        for label in range(1, len(chances)):
            score += chances[label]
            if chances[label] * thresholds[best] > chances[best] * thresholds[label]:
                best = label
        chances[0] = max(1 - score, 0.0)
        likely = chances[best] > thresholds[best] * (chances[0] + chances[best])
        predictions[row] = best * (likely if math.isnan(bar) else score > bar)
        for label in range(1, len(chances)):
            chances[label] /= max(score, 1.0)
