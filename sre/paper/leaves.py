"""What a tree's leaves know: a Gaussian for each class and feature, and naive Bayes over them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sre.arrays import Floats, Ints
from sre.jit import inlined
from sre.lanes import (
    NARROW,
    Lanes,
    exp,
    greater,
    lane,
    lesser,
    load,
    log,
    repeat,
    store,
    total,
    where,
)

Indices = NDArray[np.uint32]  # Unsigned, so that numba does not test for negative ones.

NODE = np.dtype(
    [
        ("threshold", np.float64),  # Greater values go right. Infinite in a leaf.
        ("waiting", np.float64),  # Weight learned since the last attempt to split.
        ("bayes_lead", np.float64),  # Weight that naive Bayes got right, less the majority rule's.
        ("left", np.uint32),  # The right child follows the left. A leaf points to itself.
        ("feature", np.uint16),
        ("missing_right", np.bool_),
        ("stale", np.bool_),  # Has learned since its naive Bayes terms were worked out.
    ]
)
WEIGHT, MEAN, SQUARES, LOW, HIGH = range(5)
CENTRE, PRECISION, LOG_WIDTH = range(3)
UNLIKELY = 1e250  # Stands in for infinity in logits, which must stay finite to be compared.


class Trees(NamedTuple):
    """Each tree owns an equal run of nodes."""

    nodes: NDArray[np.void]
    counts: Floats  # [node, class]: weight learned here, plus that inherited from the parent.
    seen: Floats  # [node, class]: weight learned here.
    moments: Floats  # [node, class, WEIGHT..HIGH, feature], over the values that were present.
    bayes: Floats  # [node, class, CENTRE..LOG_WIDTH, feature], derived from the moments.
    log_counts: Floats  # [node, class]
    trials: Floats  # Space to try splits in.


@inlined
def has_shape(trees: Trees, classes: int, columns: int) -> bool:
    return (
        trees.counts.shape[1] == trees.seen.shape[1] == trees.log_counts.shape[1] == classes
        and trees.moments.shape[1:] == (classes, HIGH + 1, columns)
        and trees.bayes.shape[1:] == (classes, LOG_WIDTH + 1, columns)
    )


@inlined
def observe(trees: Trees, leaf: int, X: Floats, row: int, label: int, weight: float) -> None:
    """Add a row to a leaf, by West's weighted form of Welford's update."""
    moments = trees.moments
    trees.counts[leaf, label] += weight
    trees.seen[leaf, label] += weight
    for at in range(0, X.shape[1], NARROW):
        value = load(X, (row, at))
        present = value == value
        before = load(moments, (leaf, label, WEIGHT, at))
        mean = load(moments, (leaf, label, MEAN, at))
        share = weight / (before + weight)
        step = where(present, value - mean, 0.0)
        squares = load(moments, (leaf, label, SQUARES, at)) + before * share * step * step
        low = lesser(value, load(moments, (leaf, label, LOW, at)))
        high = greater(value, load(moments, (leaf, label, HIGH, at)))
        store(moments, (leaf, label, WEIGHT, at), where(present, before + weight, before))
        store(moments, (leaf, label, MEAN, at), mean + share * step)
        store(moments, (leaf, label, SQUARES, at), squares)
        store(moments, (leaf, label, LOW, at), low)
        store(moments, (leaf, label, HIGH, at), high)


@inlined
def refresh(trees: Trees, leaf: int) -> None:
    """Work out a leaf's naive Bayes terms, so that using them takes no division or logarithm.

    A class whose values are all equal, or absent, borrows from the classes taken together.
    """
    moments, classes = trees.moments, trees.counts.shape[1]
    learned = 0.0
    for label in range(classes):
        learned += trees.seen[leaf, label]
        count = trees.counts[leaf, label]
        trees.log_counts[leaf, label] = math.log(count) if count > 0 else -2 * UNLIKELY
    for at in range(0, moments.shape[3], NARROW):
        pooled_weight = pooled_mean = pooled_squares = repeat(0.0)
        for label in range(classes):
            weight = load(moments, (leaf, label, WEIGHT, at))
            step = load(moments, (leaf, label, MEAN, at)) - pooled_mean
            share = weight / greater(pooled_weight + weight, 1e-300)
            pooled_squares += load(moments, (leaf, label, SQUARES, at))
            pooled_squares += pooled_weight * share * step * step
            pooled_mean += share * step
            pooled_weight += weight
        pooled = pooled_squares / pooled_weight
        varies = pooled > 1e-280
        for label in range(classes):
            weight = load(moments, (leaf, label, WEIGHT, at))
            own = load(moments, (leaf, label, SQUARES, at)) / weight
            variance = where(pooled * 1e-12 < own, own, pooled)
            centre = where(weight == 0.0, pooled_mean, load(moments, (leaf, label, MEAN, at)))
            store(trees.bayes, (leaf, label, CENTRE, at), centre)
            store(trees.bayes, (leaf, label, PRECISION, at), where(varies, 0.5 / variance, 0.0))
            log_width = where(varies, log(variance) * 0.5, 0.0)
            absent = learned > 0 and trees.seen[leaf, label] == 0
            store(trees.bayes, (leaf, label, LOG_WIDTH, at), log_width + absent * UNLIKELY)
    trees.nodes[leaf]["stale"] = False


@inlined
def _terms(trees: Trees, leaf: int, X: Floats, row: int, label: int, at: int) -> Lanes:
    step = load(X, (row, at)) - load(trees.bayes, (leaf, label, CENTRE, at))
    terms = step * step * load(trees.bayes, (leaf, label, PRECISION, at))
    terms += load(trees.bayes, (leaf, label, LOG_WIDTH, at))
    return where(terms == terms, terms, 0.0)


@inlined
def surprise(trees: Trees, leaf: int, X: Floats, row: int, label: int) -> float:
    """Minus naive Bayes' log-likelihood of a row, up to a constant. Skips missing values."""
    sums = _terms(trees, leaf, X, row, label, 0)  # So that narrow rows enter no loop.
    at = NARROW
    while at < X.shape[1]:
        sums += _terms(trees, leaf, X, row, label, at)
        at += NARROW
    return min(total(sums), UNLIKELY)


@inlined
def judge(trees: Trees, leaf: int, X: Floats, row: int, label: int, weight: float) -> None:
    """Credit whichever of naive Bayes and the majority rule gets a row right."""
    bayes = majority = 0
    best = most = -math.inf
    for other in range(trees.counts.shape[1]):
        score = trees.log_counts[leaf, other] - surprise(trees, leaf, X, row, other)
        count = trees.counts[leaf, other]
        bayes = other if score > best else bayes
        majority = other if count > most else majority
        best, most = max(best, score), max(most, count)
    trees.nodes[leaf]["bayes_lead"] += weight * (int(bayes == label) - int(majority == label))


@inlined
def predict(trees: Trees, leaf: int, X: Floats, rows: Indices, logits: Floats) -> None:
    """Write the logits of some rows in a leaf, by the rule that has done better there."""
    uses_bayes = trees.nodes[leaf]["bayes_lead"] >= 0
    for label in range(len(logits)):
        prior = trees.log_counts[leaf, label]
        for row in rows:
            logits[label, row] = prior - (surprise(trees, leaf, X, row, label) if uses_bayes else 0)


@inlined
def decide(logits: Floats, votes: Ints) -> None:
    """Turn logits[class, row] into probabilities, and note each row's likeliest class."""
    for at in range(0, logits.shape[1], NARROW):
        best, winner, mass = repeat(-math.inf), repeat(0.0), repeat(0.0)
        for label in range(len(logits)):
            winner = where(best < load(logits, (label, at)), label, winner)
            best = greater(load(logits, (label, at)), best)
        for offset in range(NARROW):
            if at + offset < len(votes):
                votes[np.uint64(at + offset)] = lane(winner, offset)
        for label in range(len(logits)):
            odds = exp(load(logits, (label, at)) - best)
            store(logits, (label, at), odds)
            mass += odds
        for label in range(len(logits)):
            store(logits, (label, at), load(logits, (label, at)) / mass)
