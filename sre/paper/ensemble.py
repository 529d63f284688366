"""SRE, the selection-based resampling ensemble of Ren et al. (2018), one block at a time."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sre.arrays import Flags, Floats, Ints
from sre.columns import Columns
from sre.paper.memory import Memory
from sre.paper.trees import Forest
from sre.paper.weights import member_weights, update_weights, vote
from sre.settings import LearnerSettings
from sre.stored import HUGE, State, read, require

ROWS_AT_ONCE = 2048  # Scoring holds every member's opinion of this many rows.


class Ensemble:
    """Learns from blocks of rows, where NaN is missing and a nominal column holds any codes.

    >>> X = np.random.default_rng(0).random((1000, 2))
    >>> ensemble = Ensemble(LearnerSettings(preset="paper"))
    >>> ensemble.learn(X, (X[:, 0] > 0.9).astype(np.int64), nominal=np.array([False, False]))
    >>> ensemble.score(np.array([[0.2, 0.5], [0.97, np.nan]]))[1]
    array([0, 1])
    """

    drifts = 0  # It adapts all the time, and detects none.

    def __init__(self, settings: LearnerSettings, classes: int = 2) -> None:
        self.settings, self.classes = settings, classes
        self.reused = 0  # Stored examples that the last block was resampled with.
        self.ready = False  # Whether it has learned from two classes or more.
        self._blocks = 0
        self._columns = Columns(classes)
        self._memory = Memory(settings)
        self._forest = Forest(settings, classes, settings.ensemble_size)
        self._classes_seen: Flags = np.zeros(classes, np.bool_)
        self._weights: Floats = np.zeros(settings.ensemble_size)
        self._births: Ints = np.zeros(settings.ensemble_size, np.int64)
        self._trained_on: Floats = np.zeros((settings.ensemble_size, classes))

    @property
    def member_weights(self) -> Floats:
        return self._weights[: len(self._forest)].copy()

    @property
    def member_ages(self) -> Ints:
        """In blocks: the newest member's is 0."""
        return self._blocks - self._births[: len(self._forest)]

    def learn(self, X: Floats, y: Ints, nominal: Flags) -> None:
        """Algorithm 1, lines 1-18. Columns may be appended from one block to the next."""
        if not len(X) or len(y) != len(X) or y.min() < 0 or y.max() >= self.classes:
            raise ValueError(f"a block needs rows, each with a label below {self.classes}")
        X = self._columns.admit(X, y, nominal)
        self._forest.widen(self._columns.width)
        self._memory.widen(self._columns.width)
        counts = np.bincount(y, minlength=self.classes)
        self._see(counts > 0)
        self._blocks += 1

        reused = self._memory.choose(X, y, counts)  # Lines 1-4.
        self.reused = len(reused)
        amplified = counts + np.bincount(self._memory.y[reused], minlength=self.classes) * 1.0

        members = len(self._forest)
        opinions = self._forest.predict(X)
        weights, top_weight = member_weights(opinions.probabilities, y, amplified)  # Lines 6-9.
        full = members == self.settings.ensemble_size
        candidate = int(weights.argmin()) if full else members  # Lines 10-14.

        trained_on, mean = self._trained_on[:members], self.settings.example_weight
        updates = update_weights(opinions.votes, y, weights, trained_on, amplified, mean)
        for member in range(members):  # Lines 15-18.
            if member != candidate:
                self._forest.learn(member, X, y, updates[member], opinions.leaves[member])

        self._build_candidate(candidate, X, y, reused)  # Line 5.
        self._weights[:members] = weights
        self._weights[candidate] = top_weight
        self._births[candidate], self._trained_on[candidate] = self._blocks, amplified
        self._memory.add(X, y, counts, self._blocks)

    def score(self, X: Floats) -> tuple[Floats, Ints]:
        """Each row's class probabilities and predicted class. Class 0 until it is `ready`."""
        if len(X) > ROWS_AT_ONCE:
            parts = (self.score(X[at : at + ROWS_AT_ONCE]) for at in range(0, len(X), ROWS_AT_ONCE))
            probabilities, predictions = map(np.concatenate, zip(*parts, strict=True))
            return probabilities, predictions
        probabilities, predictions = np.zeros((len(X), self.classes)), np.zeros(len(X), np.int64)
        if self.ready:
            opinions, votes, _ = self._forest.predict(self._columns.encode(X))
            vote(opinions, votes, self._weights[: len(votes)], probabilities, predictions)
        else:
            probabilities[:, 0] = 1
        return probabilities, predictions

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of everything learned."""
        members = len(self._forest)
        own: dict[str, NDArray[Any]] = {
            "progress": np.array([self._blocks, self.reused], np.int64),
            "classes_seen": self._classes_seen.copy(),
            "member_weights": self.member_weights,
            "member_births": self._births[:members].copy(),
            "member_trained_on": self._trained_on[:members].copy(),
        }
        return own | self._columns.state() | self._memory.state() | self._forest.state()

    @classmethod
    def from_state(cls, settings: LearnerSettings, classes: int, state: State) -> Self:
        """Resume from `state()`, or raise `SnapshotError` if it is damaged."""
        require(classes > 1, "classes")
        classes_seen = read(state, "classes_seen", np.bool_, (classes,))
        self = cls(settings, classes)
        require(state.keys() == self.state().keys(), "list of arrays")
        self._see(classes_seen)
        self._blocks, self.reused = read(state, "progress", np.int64, (2,), (0, 2**62)).tolist()
        self._columns.restore(state)
        self._forest.restore(state, self._columns.width)
        self._memory.restore(state, self._columns.width, classes, self._blocks)
        members = len(self._forest)
        require(members or not self.ready, "tree_sizes")
        self._weights[:members] = read(state, "member_weights", np.float64, (members,), (0.1, 10))
        self._births[:members] = read(state, "member_births", np.int64, (members,), (0, 2**62))
        shape = (members, classes)
        self._trained_on[:members] = read(state, "member_trained_on", np.float64, shape, (0, HUGE))
        return self

    def _see(self, classes: Flags) -> None:
        self._classes_seen |= classes
        self.ready = bool(np.count_nonzero(self._classes_seen) > 1)

    def _build_candidate(self, member: int, X: Floats, y: Ints, reused: Ints) -> None:
        # Shuffled, or the tree would make its first splits before it met a reused example.
        random = np.random.default_rng([self.settings.seed, self._blocks])
        order = random.permutation(len(X) + len(reused))
        X = np.concatenate((X, self._memory.X.take(reused, axis=0))).take(order, axis=0)
        y = np.concatenate((y, self._memory.y[reused]))[order]
        self._forest.plant(member)
        self._forest.learn(member, X, y, np.full(len(y), self.settings.candidate_weight))


def compile_kernels() -> None:
    """Compile every kernel, or load it from the cache, so that no later call has to wait."""
    random = np.random.default_rng(0)
    ensemble = Ensemble(LearnerSettings(ensemble_size=2, max_leaves=4))
    y = (np.arange(100) % 4 == 0).astype(np.int64)
    for _ in range(4):
        X = random.random((100, 2))
        ensemble.learn(X, y, np.array([False, True]))
    ensemble.score(X)
