"""The skeletons that the baselines share: weighted trees, renewed by blocks or taught by rows."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from sre.arrays import Flags, Floats, Ints
from sre.baselines.grove import Grove
from sre.baselines.learner import Learner, OnlineLearner, Verdicts
from sre.baselines.past import Past
from sre.paper.trees import Opinions
from sre.paper.weights import vote
from sre.settings import LearnerSettings

TINY = 1e-12  # Keeps a perfect member's weight finite.


class TreeEnsemble(Learner):
    counts_votes = False  # Whether the label comes from members' votes, or their probabilities.

    def __init__(self, settings: LearnerSettings, classes: int = 2) -> None:
        super().__init__(settings, classes)
        self.trees = Grove(settings, classes)
        self.weights: Floats = np.zeros(0)

    def predict(self, X: Floats) -> Verdicts:
        return self.combine(self.trees.predict(X))

    def combine(self, opinions: Opinions) -> Verdicts:
        rows = opinions.votes.shape[1]
        means, winners = np.empty((rows, self.classes)), np.empty(rows, np.int64)
        weights = self.weights if self.weights.any() else np.ones(len(self.weights))
        vote(opinions.probabilities, opinions.votes, weights, means, winners)
        return means, winners if self.counts_votes else means.argmax(axis=1)

    def plant(self, member: int, weight: float = 1.0) -> None:
        """An empty tree in a member's place, or a new member if that is the next index."""
        self.trees.plant(member)
        self.weights = np.resize(self.weights, len(self.trees))
        self.weights[member] = weight

    def size(self) -> int:
        return self.weights.nbytes + sum(array.nbytes for array in self.trees.state().values())

    def _admit(self, X: Floats, y: Ints, nominal: Flags) -> Floats:
        encoded = super()._admit(X, y, nominal)
        self.trees.widen(self.columns.width)
        return encoded


class BlockEnsemble(TreeEnsemble):
    """The survey's Algorithm 1, after an optional step that adds rare examples to the block."""

    keeps_every_tree = False
    # A tree on an amplified block learns with the weight that SRE's do. At a weight of 1 it hardly
    # ever splits, and these methods fall far short of their published results.
    resamples = False

    def __init__(self, settings: LearnerSettings, classes: int = 2) -> None:
        self._row_weight = settings.candidate_weight if self.resamples else 1.0
        if self.keeps_every_tree:  # Reserve no more leaves than a chunk's rows can grow.
            leaves = int(settings.chunk_size * self._row_weight) // settings.grace_period + 2
            settings = replace(settings, max_leaves=min(settings.max_leaves, leaves))
        super().__init__(settings, classes)
        self.past = Past(settings.memory_blocks)

    def update(self, X: Floats, y: Ints) -> None:
        if extra := {label: rows for label, rows in self.amplify(X, y).items() if len(rows)}:
            labels = (np.full(len(rows), label) for label, rows in extra.items())
            X, y = np.concatenate((X, *extra.values())), np.concatenate((y, *labels))
            order = self.random.permutation(len(y))  # Or trees would split before they met them.
            X, y = X[order], y[order]
        self.renew(X, y)

    def amplify(self, X: Floats, y: Ints) -> dict[int, Floats]:
        """The rows to add to a block, by class."""
        return {}

    @abstractmethod
    def renew(self, X: Floats, y: Ints) -> None:
        """Grow trees on the amplified block, and weigh the members."""

    def shortfall(self, y: Ints, label: int) -> int:
        """The examples that a class lacks to reach `balance_ratio` times the common class."""
        counts = np.bincount(y, minlength=self.classes)
        return max(0, round(self.settings.balance_ratio * counts[0]) - int(counts[label]))

    def grow(self, member: int, X: Floats, y: Ints, weight: float = 1.0) -> None:
        self.plant(member, weight)
        self.trees.learn(member, X, y, np.full(len(y), self._row_weight))

    def bag(self, X: Floats, y: Ints, odds: Floats) -> None:
        """Replace every member with a tree grown on a bootstrap sample, drawn by the rows' odds."""
        for member in range(self.settings.ensemble_size):
            self.plant(member)
            drawn = self.random.multinomial(len(y), odds / odds.sum())
            self.trees.learn(member, X, y, drawn.astype(np.float64) * self._row_weight)

    def vacancy(self, merits: Floats) -> int:
        """Where a candidate goes: a free place, or else the weakest member's."""
        return len(merits) if len(merits) < self.settings.ensemble_size else int(merits.argmin())

    def size(self) -> int:
        return super().size() + self.past.size()


class OnlineEnsemble(TreeEnsemble, OnlineLearner):
    """Trees that live for ever, and differ in how often each is shown a row."""

    @abstractmethod
    def repeats(self, y: Ints) -> Floats:
        """[member, row]: the weight with which each member learns each row."""

    def interleave(self, X: Floats, y: Ints) -> Verdicts:
        return self.combine(self.trees.test_then_train(X, y, self._prepare(y)))

    def update(self, X: Floats, y: Ints) -> None:
        for member, repeats in enumerate(self._prepare(y)):
            self.trees.learn(member, X, y, repeats)

    def _prepare(self, y: Ints) -> Floats:
        repeats = self.repeats(y)
        for member in range(len(self.trees), len(repeats)):
            self.plant(member)
        return repeats


def squared_errors(trees: Grove, X: Floats, y: Ints) -> Floats:
    """Each tree's mean squared error in the probability that it gives the true class."""
    misses = 1 - trees.predict(X).probabilities[:, y, np.arange(len(y))]
    errors: Floats = np.einsum("tr,tr->t", misses, misses) / len(y)
    return errors
