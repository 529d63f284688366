"""Grows one regression tree on gradients, level by level, trying every cut, and prunes it."""

import math

import numpy as np

from sre.arrays import Bytes, Floats, Ints
from sre.jit import inlined, kernel

NODES = 128
DEPTH = 8

# The columns of a node's workspace: its sums, the sums left of the scan, and its best cut so far.
G, H, LEFT_G, LEFT_H, LAST, BEST, BELOW, ABOVE, COLUMN = range(9)
WORKSPACE = 9


@inlined
def _scan(
    column: int,
    order: Ints,
    values: Floats,
    slopes: Floats,
    at: Bytes,
    first: int,
    ridge: float,
    work: Floats,
) -> None:
    """Try each cut of one column in every node from `first` on."""
    for place in range(order.shape[1]):
        row = np.uint64(order[column, place])
        node = at[row]
        if node < first:
            continue
        value, left_g, left_h = values[column, row], work[node, LEFT_G], work[node, LEFT_H]
        left, right = left_h + ridge, work[node, H] - left_h + ridge
        merit = left_g**2 * right + (work[node, G] - left_g) ** 2 * left
        if merit > work[node, BEST] * left * right and value > work[node, LAST]:
            work[node, BEST], work[node, COLUMN] = merit / (left * right), column
            work[node, BELOW], work[node, ABOVE] = work[node, LAST], value
        work[node, LEFT_G], work[node, LEFT_H] = left_g + slopes[row, 0], left_h + slopes[row, 1]
        work[node, LAST] = value


@kernel
def grow(
    X: Floats,
    columns: Ints,
    order: Ints,
    values: Floats,
    slopes: Floats,
    ridge: float,
    least_gain: float,
    features: Ints,
    cuts: Floats,
    children: Bytes,
    gains: Floats,
    at: Bytes,
    work: Floats,
) -> None:
    """Fill in a tree, and leave in `at` each row's leaf.

    `values` holds each of `columns`, where missing is minus infinity, and `order` sorts the rows
    by each. `slopes` has each row's gradient and curvature.
    """
    for node in range(NODES - 1):  # A root and pairs of children never fill the last place.
        features[node], cuts[node], children[node], gains[node] = 0, math.inf, node, 0.0
        work[node, G] = work[node, H] = 0.0
    for row in range(len(X)):
        at[row] = 0
    first, end = 0, 1
    for _ in range(DEPTH):
        for row in range(len(X)):
            work[at[row], G] += slopes[row, 0]
            work[at[row], H] += slopes[row, 1]
        for node in range(first, end):
            work[node, BEST] = work[node, G] ** 2 / (work[node, H] + ridge) + least_gain
            work[node, COLUMN] = -1
        for column in range(len(columns)):
            for node in range(first, end):
                work[node, LEFT_G], work[node, LEFT_H], work[node, LAST] = 0.0, 0.0, math.inf
            _scan(column, order, values, slopes, at, first, ridge, work)
        size = end
        for node in range(first, end):
            if work[node, COLUMN] >= 0 and size + 2 <= NODES:
                features[node], children[node] = columns[int(work[node, COLUMN])], size
                middle = work[node, BELOW] / 2 + work[node, ABOVE] / 2
                cuts[node] = middle if middle < work[node, ABOVE] else work[node, BELOW]
                gains[node] = work[node, BEST] - work[node, G] ** 2 / (work[node, H] + ridge)
                size += 2
        if size == end:
            break
        for row in range(len(X)):
            node = at[row]
            at[row] = children[node] + (X[row, np.uint64(features[node])] > cuts[node])
        first, end = end, size


@kernel
def prune(
    slopes: Floats,
    strictness: float,
    features: Ints,
    cuts: Floats,
    children: Bytes,
    gains: Floats,
    at: Bytes,
    work: Floats,
) -> None:
    """Undo branches whose cuts together gain too little. One may only prepare the next."""
    squares, curvature = 0.0, 1e-9
    for row in range(len(at)):
        squares, curvature = squares + slopes[row, 0] ** 2, curvature + slopes[row, 1]
    cost, profits, homes = strictness * squares / curvature, work[:, 0], work[:, 1]
    for node in range(NODES - 2, -1, -1):
        left, homes[node], profits[node] = children[node], node, 0.0
        if left > node:
            profits[node] = max(0.0, gains[node] - cost + profits[left] + profits[left + 1])
    for node in range(NODES - 1):
        left = children[node]
        if left > node and (homes[node] != node or not profits[node]):
            homes[left] = homes[left + 1] = homes[node]
            features[node], cuts[node], children[node], gains[node] = 0, math.inf, node, 0.0
    for row in range(len(at)):
        at[row] = homes[at[row]]
