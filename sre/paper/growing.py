"""The loops that take a block of rows through Hoeffding trees."""

import math

import numpy as np
from numpy.typing import NDArray

from sre.arrays import Floats, Ints
from sre.jit import inlined, kernel
from sre.paper.leaves import HIGH, LOW, Trees, judge, observe, predict, refresh, softmax
from sre.paper.splits import Growth, try_split

Indices = NDArray[np.uint32]  # Unsigned, so that numba does not test for negative ones.


@kernel
def clear_leaf(trees: Trees, leaf: int) -> None:
    """Make a node a leaf that knows only its class counts."""
    node = trees.nodes[leaf]
    node["left"], node["feature"], node["threshold"] = leaf, 0, math.inf
    node["missing_right"], node["waiting"], node["bayes_lead"] = False, 0.0, 0.0
    for label in range(trees.counts.shape[1]):
        trees.seen[leaf, label] = 0.0
        for moment in range(trees.moments.shape[2]):
            empty = math.inf if moment == LOW else -math.inf if moment == HIGH else 0.0
            for feature in range(trees.moments.shape[3]):
                trees.moments[leaf, label, moment, feature] = empty
    node["stale"] = True


@kernel
def refresh_leaves(trees: Trees, first: int, stop: int) -> None:
    for index in range(first, stop):
        if trees.nodes[index]["stale"]:
            refresh(trees, index)


@inlined
def _step(trees: Trees, index: int, X: Floats, row: int) -> int:
    node = trees.nodes[index]
    value = X[row, node["feature"]]
    right = (value > node["threshold"]) | (math.isnan(value) & node["missing_right"])
    return np.uint32(node["left"] + right)  # type: ignore[return-value]


@kernel
def predict_rows(
    trees: Trees, roots: Ints, X: Floats, moving: Indices, leaves: Indices, out: Floats, votes: Ints
) -> None:
    """Fill in each tree's leaf, probabilities and vote for each row."""
    for tree, root in enumerate(roots):
        at = leaves[tree]
        count = len(X)
        for row in range(count):
            at[row], moving[row] = root, row
        # All rows go down a level together: with no branch to mispredict, their steps overlap.
        while count:
            still = np.uint32(0)
            for position in range(count):
                row = moving[position]
                index = at[row] = _step(trees, at[row], X, row)
                moving[still] = row
                still = np.uint32(still + (trees.nodes[index]["left"] != index))
            count = int(still)
        for row in range(len(X)):
            votes[tree, row] = predict(trees, at[row], X, row, out[tree])
        softmax(out[tree])


@kernel
def learn_rows(
    trees: Trees,
    root: int,
    free: int,
    stop: int,
    X: Floats,
    y: Ints,
    weights: Floats,
    starts: Indices,
    growth: Growth,
) -> int:
    """Teach one tree, whose nodes from `free` to `stop` are spare. Returns the new `free`."""
    for row in range(len(X)):
        weight, leaf = weights[row], starts[row]
        if not weight > 0:
            continue
        while trees.nodes[leaf]["left"] != leaf:
            leaf = _step(trees, leaf, X, row)
        judge(trees, leaf, X, row, y[row], weight)
        observe(trees, leaf, X, row, y[row], weight)
        node = trees.nodes[leaf]
        node["stale"] = True
        node["waiting"] += weight
        if node["waiting"] >= growth.grace_period:
            node["waiting"] = 0.0
            if free + 2 <= stop and try_split(trees, leaf, free, growth):
                clear_leaf(trees, free)
                clear_leaf(trees, free + 1)
                refresh_leaves(trees, free, free + 2)
                free += 2
            else:
                refresh_leaves(trees, np.int64(leaf), leaf + 1)  # type: ignore[arg-type]
    refresh_leaves(trees, root, free)
    return free
