"""When and where a leaf splits: information gain under the Hoeffding bound."""

import math
from typing import NamedTuple

from sre.jit import inlined
from sre.lanes import (
    NARROW,
    Lanes,
    bits,
    greater,
    lane,
    lesser,
    load,
    log,
    repeat,
    sqrt,
    store,
    where,
)
from sre.paper.leaves import HIGH, LOW, MEAN, SQUARES, WEIGHT, Trees

CUTS = 10  # Candidate thresholds, evenly spaced between a feature's least and greatest value.
LEAST_BRANCH = 0.01  # The share of the weight that each branch must get.
CUT, LEFT, ALL_LEFT, ENTROPY = range(4)
TRIALS_SHAPE = (4, 2 * CUTS, NARROW)  # Each cut is tried with missing values on either side.


class Growth(NamedTuple):
    grace_period: float
    split_confidence: float
    tie_threshold: float


@inlined
def _normal_cdf(z: Lanes) -> Lanes:
    """Abramowitz and Stegun's formula 26.2.19, good to 2e-7."""
    x = lesser(greater(z, 0.0 - z), 10.0)
    base = 0.0032776263 + x * (0.0000380036 + x * (0.0000488906 + x * 0.0000053830))
    base = 1.0 + x * (0.0498673470 + x * (0.0211410061 + x * base))
    for _ in range(4):
        base *= base
    tail = 0.5 / base
    return where(z < 0.0, tail, 1.0 - tail)


@inlined
def _weight_left(
    trees: Trees, leaf: int, label: int, at: int, cut: Lanes, side: Lanes, scale: Lanes
) -> Lanes:
    """A class's weight left of each cut, with missing values where `side` is 0."""
    moments = trees.moments
    weight = load(moments, (leaf, label, WEIGHT, at))
    left = weight * _normal_cdf((cut - load(moments, (leaf, label, MEAN, at))) * scale)
    left = where(load(moments, (leaf, label, HIGH, at)) <= cut, weight, left)
    left = where(cut < load(moments, (leaf, label, LOW, at)), 0.0, left)
    return left + (1.0 - side) * (trees.seen[leaf, label] - weight)


@inlined
def _scale(trees: Trees, leaf: int, label: int, at: int) -> Lanes:
    """One over a class's standard deviation."""
    weight = load(trees.moments, (leaf, label, WEIGHT, at))
    return sqrt(weight / load(trees.moments, (leaf, label, SQUARES, at)))


@inlined
def _best_cuts(trees: Trees, leaf: int, at: int, learned: float) -> tuple[Lanes, Lanes, Lanes]:
    """For each feature: the least entropy after a split, its cut, and the side for missing values.

    Entropy is in nats, times the leaf's weight. Each step is taken for all trials before the next,
    so that the processor can overlap them.
    """
    classes, work = trees.counts.shape[1], trees.trials
    low, high, gaps = repeat(math.inf), repeat(-math.inf), repeat(0.0)
    for label in range(classes):
        low = lesser(load(trees.moments, (leaf, label, LOW, at)), low)
        high = greater(load(trees.moments, (leaf, label, HIGH, at)), high)
        gaps += trees.seen[leaf, label] - load(trees.moments, (leaf, label, WEIGHT, at))
    trials = 2 * CUTS if bits(low <= high) & ~bits(gaps <= 0.0) else CUTS
    for trial in range(trials):
        store(work, (CUT, trial, 0), low + (high - low) * ((trial % CUTS + 1) / (CUTS + 1)))
        store(work, (ALL_LEFT, trial, 0), repeat(0.0))
        store(work, (ENTROPY, trial, 0), repeat(0.0))
    for label in range(classes):
        scale = _scale(trees, leaf, label, at)
        for trial in range(trials):
            cut, side = load(work, (CUT, trial, 0)), repeat(float(trial // CUTS))
            store(work, (LEFT, trial, 0), _weight_left(trees, leaf, label, at, cut, side, scale))
        for trial in range(trials):
            left = load(work, (LEFT, trial, 0))
            entropy = load(work, (ENTROPY, trial, 0))
            right = greater(trees.seen[leaf, label] - left, 0.0)
            store(work, (ENTROPY, trial, 0), entropy - (left * log(left) + right * log(right)))
            store(work, (ALL_LEFT, trial, 0), load(work, (ALL_LEFT, trial, 0)) + left)

    least, best_cut, best_side = repeat(math.inf), low, repeat(0.0)
    for trial in range(trials):
        left, entropy = load(work, (ALL_LEFT, trial, 0)), load(work, (ENTROPY, trial, 0))
        right = learned - left
        entropy += left * log(left) + right * log(right)
        entropy = where(LEAST_BRANCH * learned < lesser(left, right), entropy, math.inf)
        # With no missing value to go by, later ones will follow the crowd.
        side = where(gaps <= 0.0, where(left < right, repeat(1.0), 0.0), float(trial // CUTS))
        better = where(low <= high, entropy, math.inf) < least
        least = where(better, entropy, least)
        best_cut = where(better, load(work, (CUT, trial, 0)), best_cut)
        best_side = where(better, side, best_side)
    return least, best_cut, best_side


@inlined
def try_split(trees: Trees, leaf: int, child: int, growth: Growth) -> bool:
    """Split a leaf into the empty nodes `child` and `child + 1`, if the evidence is enough."""
    classes = trees.counts.shape[1]
    learned = weight = unsplit = 0.0
    present = majority = 0
    for label in range(classes):
        seen = trees.seen[leaf, label]
        learned += seen
        unsplit -= seen * math.log(seen) if seen > 0 else 0.0
        weight += trees.counts[leaf, label]
        present += trees.counts[leaf, label] > 0
        majority = label if trees.counts[leaf, label] > trees.counts[leaf, majority] else majority
    if trees.seen[leaf, majority] == learned:
        return False
    unsplit += learned * math.log(learned)
    bound = math.log2(max(present, 2)) * math.sqrt(-math.log(growth.split_confidence) / weight / 2)
    margin = -1.0 if bound < growth.tie_threshold else bound * math.log(2) * learned
    if unsplit <= margin:  # Not even a perfect split could lead by enough.
        return False

    best, second = math.inf, unsplit
    feature, cut, side = 0, 0.0, 0.0
    for at in range(0, trees.moments.shape[3], NARROW):
        entropies, cuts, sides = _best_cuts(trees, leaf, at, learned)
        for offset in range(NARROW):
            entropy = lane(entropies, offset)
            second = min(second, max(best, entropy))
            if entropy < best:
                best, feature = entropy, at + offset
                cut, side = lane(cuts, offset), lane(sides, offset)
    if not second - best > margin:
        return False

    at, offset = feature - feature % NARROW, feature % NARROW
    for label in range(classes):
        scale = _scale(trees, leaf, label, at)
        lefts = _weight_left(trees, leaf, label, at, repeat(cut), repeat(side), scale)
        left = trees.counts[child, label] = lane(lefts, offset)
        trees.counts[child + 1, label] = max(trees.seen[leaf, label] - left, 0.0)
    node = trees.nodes[leaf]
    node["left"], node["feature"], node["threshold"] = child, feature, cut
    node["missing_right"] = side > 0
    return True
