"""Boosted trees that are never finished: each block refits every leaf and regrows the weakest."""

import math

import numpy as np

from sre.arrays import Bytes, Flags, Floats, Ints
from sre.default.growing import DEPTH, NODES, WORKSPACE, grow, prune
from sre.default.parts import LARGE, Part, sigmoid, within
from sre.jit import inlined, kernel
from sre.stored import State, read

TREES = 24
FIRST_RIDGE, LEAST_RIDGE, MOST_RIDGE = 1.0, 0.3, 30.0  # The pull of a leaf's value towards zero.
LEAST_GAIN = 0.3  # That a cut must bring for growing to go on.
PRUNING = 6.0  # The cuts that stay bring, on average, this many times what chance would.
MATURE = 200  # With fewer positives than this, pruning is gentler.
STEP = 0.5  # The share of a Newton step that a leaf takes.
LARGEST_STEP = 1.0
LARGEST_VALUE = 10.0


class Forest(Part):
    """A row goes to `children[node]`, plus 1 if above the node's cut. A leaf leads to itself."""

    def __init__(self) -> None:
        self.features: Ints = np.zeros((TREES, NODES), np.int64)
        self.cuts: Floats = np.full((TREES, NODES), np.inf)
        self.children: Bytes = np.zeros((TREES, NODES), np.uint8)
        self.values: Floats = np.zeros((TREES, NODES))
        self.ridge: Floats = np.array([FIRST_RIDGE])
        self.gains: Floats = np.zeros((TREES, NODES))
        self.merits: Floats = np.zeros(TREES)  # How much each tree lowers the loss on the store.

    def importance(self, width: int) -> Floats:
        """Each column's share of what the cuts gained."""
        gains = np.bincount(self.features.ravel(), self.gains.ravel(), width)[:width] + 1e-9
        shares: Floats = gains / gains.sum()
        return shares

    def steps(self) -> Bytes:
        """The trees that have a first level, then those that have a second, and so on."""
        steps = np.empty(TREES * DEPTH, np.uint8)
        return steps[: _list_steps(self.children, np.zeros((TREES, NODES), np.uint8), steps)]

    def leaves(self, X: Floats) -> Bytes:
        leaves = np.empty((len(X), TREES), np.uint8)
        _find_all_leaves(self.features, self.cuts, self.children, self.steps(), X, leaves)
        return leaves

    def odds(self, leaves: Bytes, prior: float) -> Floats:
        margins = np.empty(len(leaves))
        _add_up(self.values, leaves, margins)
        return prior * np.exp(margins)

    def learn(
        self,
        X: Floats,
        y: Flags,
        weights: Floats,
        leaves: Bytes,
        prior: float,
        columns: Ints,
        new: int,
    ) -> Floats:
        """Replace the `new` weakest trees with ones that cut `columns`, and update `leaves`.

        Returns each row's odds, which start from `prior`.
        """
        by_merit = self.merits.argsort(kind="stable")
        self.values[by_merit[:new]] = 0
        odds, slopes = self.odds(leaves, prior), np.empty((len(y), 2))
        work = np.empty((NODES, WORKSPACE))
        fit = y, weights, leaves, self.ridge[0], STEP, self.values, self.merits, odds, slopes, work
        _refit(by_merit[new:], *fit)

        values = np.fmax(X.T[columns], -np.inf, order="C")
        order = values.argsort(axis=1)
        at = np.empty(len(y), np.uint8)
        pruning = PRUNING * min(1.0, int(np.count_nonzero(y)) / MATURE)
        for tree in by_merit[:new]:
            nodes = self.features[tree], self.cuts[tree], self.children[tree], self.gains[tree]
            grow(X, columns, order, values, slopes, self.ridge[0], LEAST_GAIN, *nodes, at, work)
            prune(slopes, pruning, *nodes, at, work)
            leaves[:, tree] = at
            _refit(np.array([tree]), *fit)
        return odds

    def tune_ridge(self, log_odds: Floats, base: float, y: Flags) -> None:
        """Relax the ridge if rows not yet learned show the trees too timid, and else tighten it."""
        self.ridge *= math.exp(-_timidity(log_odds, base, y))
        self.ridge[0] = min(max(self.ridge[0], LEAST_RIDGE), MOST_RIDGE)

    def restore(self, state: State, width: int) -> None:
        shape = TREES, NODES
        self.features = read(state, "features", np.int64, shape, (0, max(width - 1, 0)))
        self.cuts = read(state, "cuts", np.float64, shape, (-np.inf, np.inf))
        self.children = read(state, "children", np.uint8, shape, (0, NODES - 2))
        self.values = read(state, "values", np.float64, shape, (-LARGEST_VALUE, LARGEST_VALUE))
        self.gains = read(state, "gains", np.float64, shape, (0, LARGE))
        self.ridge = read(state, "ridge", np.float64, (1,), (LEAST_RIDGE, MOST_RIDGE))
        self.merits = read(state, "merits", np.float64, (TREES,), (-LARGE, LARGE))


@inlined
def find_leaves(
    features: Ints, cuts: Floats, children: Bytes, steps: Bytes, X: Floats, row: int, leaves: Bytes
) -> None:
    """The trees take their steps in turn, so that the processor overlaps their waits."""
    for tree in range(len(cuts)):
        leaves[row, tree] = 0
    for tree in steps:
        node = leaves[row, tree]
        above = X[row, np.uint64(features[tree, node])] > cuts[tree, node]
        leaves[row, tree] = children[tree, node] + above


@inlined
def sum_leaves(values: Floats, leaves: Bytes, row: int) -> float:
    margin = 0.0
    for tree in range(len(values)):
        margin += values[tree, leaves[row, tree]]
    return margin


@kernel
def _list_steps(children: Bytes, depths: Bytes, steps: Bytes) -> int:
    """A node's children come after it. Each tree's depth is left in its root's place."""
    for tree in range(TREES):
        for node in range(NODES - 2, -1, -1):
            left = children[tree, node]
            if left > node:
                depths[tree, node] = 1 + max(depths[tree, left], depths[tree, np.int64(left) + 1])
    count = 0
    for level in range(DEPTH):
        for tree in range(TREES):
            steps[count] = tree
            count += depths[tree, 0] > level
    return count


@kernel
def _find_all_leaves(
    features: Ints, cuts: Floats, children: Bytes, steps: Bytes, X: Floats, leaves: Bytes
) -> None:
    for row in range(len(X)):
        find_leaves(features, cuts, children, steps, X, row, leaves)


@kernel
def _add_up(values: Floats, leaves: Bytes, margins: Floats) -> None:
    for row in range(len(leaves)):
        margins[row] = sum_leaves(values, leaves, row)


@inlined
def _slopes(y: Flags, weights: Floats, odds: Floats, row: int) -> tuple[float, float]:
    """The gradient and the curvature of a row's log-likelihood."""
    negative = 1 / (1 + odds[row])
    return weights[row] * (y[row] - 1 + negative), weights[row] * negative * (1 - negative)


@kernel
def _refit(
    trees: Ints,
    y: Flags,
    weights: Floats,
    leaves: Bytes,
    ridge: float,
    rate: float,
    values: Floats,
    merits: Floats,
    odds: Floats,
    slopes: Floats,
    work: Floats,
) -> None:
    """A Newton step on the leaves of each tree in turn. Updates `merits`, `odds` and `slopes`."""
    for tree in trees:
        work[:] = merits[tree] = 0.0
        for row in range(len(y)):
            gradient, curvature = _slopes(y, weights, odds, row)
            # Four pairs of sums, so that rows in one leaf do not wait for each other.
            work[leaves[row, tree], np.uint64(row & 3)] += gradient
            work[leaves[row, tree], np.uint64(4 + (row & 3))] += curvature
        for node in range(NODES):
            gradient = work[node, 0] + work[node, 1] + work[node, 2] + work[node, 3]
            curvature = work[node, 4] + work[node, 5] + work[node, 6] + work[node, 7]
            old = values[tree, node]
            step = within(rate * (gradient - ridge * old) / (curvature + ridge), LARGEST_STEP)
            new = values[tree, node] = within(old + step, LARGEST_VALUE)
            work[node, 0] = math.exp(new - old) if step else 1.0
            merits[tree] += new * (gradient + curvature * (old - new / 2))
        for row in range(len(y)):
            odds[row] *= work[leaves[row, tree], 0]
    for row in range(len(y)):
        slopes[row, 0], slopes[row, 1] = _slopes(y, weights, odds, row)


@kernel
def _timidity(log_odds: Floats, base: float, y: Flags) -> float:
    """A damped Newton step in the share by which the margins should grow."""
    gradient, curvature = 0.0, 30.0
    for row, value in enumerate(log_odds):
        chance = sigmoid(value)
        gradient += (y[row] - chance) * (value - base)
        curvature += chance * (1 - chance) * (value - base) ** 2
    return within(gradient / curvature, 0.3)
