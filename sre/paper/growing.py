"""The loops that take a block of rows through Hoeffding trees."""

import math
from typing import Any

import numpy as np

from sre.arrays import Floats, Ints
from sre.jit import inlined, kernel
from sre.lanes import NARROW
from sre.paper.leaves import (
    HIGH,
    LOW,
    Indices,
    Trees,
    decide,
    has_shape,
    judge,
    observe,
    predict,
    refresh,
)
from sre.paper.splits import Growth, try_split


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
def _goes_left(value: float, threshold: float, missing_right: bool) -> bool:
    return value <= threshold if missing_right else not value > threshold


@inlined
def find_leaf(trees: Trees, index: int, X: Floats, row: int) -> int:
    """The leaf that a row reaches from a node."""
    while trees.nodes[index]["left"] != index:
        node = trees.nodes[index]
        left = _goes_left(X[row, node["feature"]], node["threshold"], node["missing_right"])
        index = np.uint32(node["left"] + (not left))  # type: ignore[assignment]
    return index


@inlined
def _part(node: Any, missing_right: bool, X: Floats, rows: Indices, parted: Indices) -> int:
    """Copy the rows that go left to the start of `parted`, the rest to its end; count the first."""
    feature, threshold = node["feature"], node["threshold"]
    first, last = np.uint64(0), np.uint64(len(rows) - 1)
    for row in rows:
        left = np.uint64(_goes_left(X[row, feature], threshold, missing_right))
        parted[first] = parted[last] = row  # Writing both ends leaves no branch to mispredict.
        first, last = first + left, last + left - np.uint64(1)
    return int(np.int64(first))


@kernel
def predict_rows(
    trees: Trees,
    roots: Ints,
    X: Floats,
    rows: Indices,
    put_off: Ints,
    out: Floats,
    votes: Ints,
    leaves: Indices,
) -> None:
    """Fill in each tree's probabilities, vote and leaf for each row.

    The rows at a node are a run in one of the two sides of `rows`, and it parts them into the
    other, as in a quicksort. Right children wait in `put_off`.
    """
    for tree, index in enumerate(roots[: len(out)]):
        for row in range(len(X)):
            rows[0, row] = row
        side, start, stop, waiting = 0, 0, len(X), 0
        while start < stop:
            here, node = rows[side][start:stop], trees.nodes[index]
            if node["left"] != index:
                side, left = 1 - side, np.int64(node["left"])
                parted = rows[side][start:stop]
                if node["missing_right"]:  # Each call compiles to a loop of its own.
                    middle = start + _part(node, True, X, here, parted)
                else:
                    middle = start + _part(node, False, X, here, parted)
                put_off[waiting, 0], put_off[waiting, 1], put_off[waiting, 2] = left + 1, side, stop
                waiting += start < middle < stop
                index, stop = (left, middle) if start < middle else (left + 1, stop)
                continue
            for row in here:
                leaves[tree, row] = index
            predict(trees, index, X, here, out[tree])
            start = stop
            if waiting:
                waiting -= 1
                index, side, stop = put_off[waiting, 0], put_off[waiting, 1], put_off[waiting, 2]
        decide(out[tree], votes[tree])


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
    # The loops are compiled apart, the first with every shape known, which saves it a fifth.
    if X.shape[1] == NARROW and has_shape(trees, 2, NARROW):
        for row in range(len(X)):
            leaf = find_leaf(trees, starts[row], X, row)
            free = learn_row(trees, leaf, free, stop, X, row, y[row], weights[row], growth)
    else:
        for row in range(len(X)):
            leaf = find_leaf(trees, starts[row], X, row)
            free = learn_row(trees, leaf, free, stop, X, row, y[row], weights[row], growth)
    refresh_leaves(trees, root, free)
    return free


@inlined
def learn_row(
    trees: Trees,
    leaf: int,
    free: int,
    stop: int,
    X: Floats,
    row: int,
    label: int,
    weight: float,
    growth: Growth,
) -> int:
    """Teach a leaf, which may be left stale, and split it if it is due. Returns the new `free`."""
    if not weight > 0:
        return free
    judge(trees, leaf, X, row, label, weight)
    observe(trees, leaf, X, row, label, weight)
    node = trees.nodes[leaf]
    node["stale"] = True
    node["waiting"] += weight
    if node["waiting"] < growth.grace_period:
        return free
    node["waiting"] = 0.0
    if free + 2 > stop or not try_split(trees, leaf, free, growth):
        refresh(trees, leaf)
        return free
    clear_leaf(trees, free)
    clear_leaf(trees, free + 1)
    refresh_leaves(trees, free, free + 2)
    return free + 2
