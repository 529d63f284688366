"""The default learner's kernels, each against a plain twin."""

from unittest.mock import patch

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import norm

from sre.default import forest, growing, nearby, opinions, scaling
from sre.default.concept import Block
from sre.default.detector import Detector
from sre.default.examples import Examples
from sre.default.ranks import Ranks
from sre.default.threshold import Outcomes
from sre.default.tracker import Temper, Tracker, lanes_for


def rows_with_gaps(rows, features=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features))
    y = X[:, 0] * X[:, 1] + random.normal(size=rows) / 4 > 0.7
    X[:, -1] = X[:, -1].round()
    X[random.random(X.shape) < 0.1] = np.nan
    return X, y


def naive_leaves(X, gradients, curvatures, ridge, rows, depth):
    """The sets of rows that a tree's leaves hold."""

    def merit(rows):
        return gradients[rows].sum() ** 2 / (curvatures[rows].sum() + ridge)

    best, sides = merit(rows) + forest.LEAST_GAIN, None
    for values in X[rows].T if depth else ():
        for cut in np.unique(np.fmax(values, -np.inf))[:-1]:
            left, right = rows[~(values > cut)], rows[values > cut]
            if merit(left) + merit(right) > best + 1e-9:
                best, sides = merit(left) + merit(right), (left, right)
    if sides is None:
        return {tuple(rows)}
    found = (naive_leaves(X, gradients, curvatures, ridge, side, depth - 1) for side in sides)
    return set().union(*found)


def test_a_new_tree_takes_the_best_cuts_and_a_newton_step(monkeypatch):
    monkeypatch.setattr(forest, "PRUNING", 0.0)
    X, y = rows_with_gaps(300)
    trees, weights = forest.Forest(), np.random.default_rng(1).uniform(1, 3, len(y))
    leaves, ridge = trees.leaves(X), trees.ridge[0]
    trees.learn(X, y, weights, leaves, y @ weights / (~y @ weights), np.arange(3), new=1)
    share = np.average(y, weights=weights)
    gradients, curvatures = weights * (y - share), weights * share * (1 - share)
    expected = naive_leaves(X, gradients, curvatures, ridge, np.arange(len(y)), growing.DEPTH)
    assert len(expected) > 8
    assert {tuple(np.flatnonzero(leaves[:, 0] == leaf)) for leaf in leaves[:, 0]} == expected
    assert np.array_equal(trees.leaves(X), leaves)
    for rows in map(list, expected):
        step = forest.STEP * gradients[rows].sum() / (curvatures[rows].sum() + ridge)
        assert trees.values[0, leaves[rows[0], 0]] == pytest.approx(np.clip(step, -1, 1))


def test_pruning_undoes_cuts_on_noise_and_keeps_one_that_only_prepares_the_next():
    random = np.random.default_rng(0)
    X = random.integers(2, size=(2000, 3)) * 1.0
    y = (X[:, 0] != X[:, 1]) ^ (random.random(2000) < 0.2)
    X[:, 2] = X[:, 0] * random.random(2000)
    trees = forest.Forest()
    leaves = trees.leaves(X)
    trees.learn(X, y, np.ones(2000), leaves, 1.0, np.arange(3), new=1)
    assert len(np.unique(leaves[:, 0])) < 9
    assert np.mean((trees.odds(leaves, 1.0) > 1) == (X[:, 0] != X[:, 1])) > 0.97
    assert np.array_equal(trees.leaves(X), leaves)


def test_a_trees_merit_is_the_loss_that_it_saves():
    X, y = rows_with_gaps(2000)
    trees, weights = forest.Forest(), np.ones(2000)
    leaves = trees.leaves(X)
    for new in (2, *[0] * 10):
        odds = trees.learn(X, y, weights, leaves, 0.2, np.arange(3), new)
    trees.values *= 0.1  # The merit is a second-order estimate.
    with patch.object(forest, "STEP", 0.0):
        odds = trees.learn(X, y, weights, leaves, 0.2, np.arange(3), new=0)

    def loss(odds):
        return np.sum(np.log1p(odds) - y * np.log(odds))

    without = odds / np.exp(trees.values[0, leaves[:, 0]])
    assert trees.merits[0] == pytest.approx(loss(without) - loss(odds), rel=0.02)


def test_scoring_is_the_blend_of_the_members_opinions():
    X, y = rows_with_gaps(3020)
    detector = Detector(3)
    for start in 0, 1000, 2000:
        rows = slice(start, start + 1000)
        detector.learn(Block(X[rows], y[rows], 800, np.random.default_rng(0)))
    concept = detector.concepts[0]
    trees, voters = concept.forest, concept.nearby

    def leaf_value(tree, x, node=0):
        child = trees.children[tree, node] + (
            x[trees.features[tree, node]] > trees.cuts[tree, node]
        )
        return trees.values[tree, node] if child == node else leaf_value(tree, x, child)

    def chance(tracker, inputs):
        floor, ceiling, slope = tracker.link
        return floor + (ceiling - floor) * expit(slope * tracker.weights[: len(inputs)] @ inputs)

    for x, score in zip(X[3000:], concept.consult(X[3000:], detector.blend).chances, strict=True):
        centres, inverses = concept.scaling.rulers
        standard = np.r_[
            1, np.nan_to_num((x - centres) * inverses).clip(-scaling.REACH, scaling.REACH)
        ]
        point = standard[voters.columns] * voters.stretch
        squares = np.square(voters.voters[:, :, :-1] - point[:, None]).sum(axis=2) + nearby.BLUR
        against, towards = (voters.voters[:, :, -1] / squares**8).sum(axis=(1, 2))
        members = (
            concept.base + sum(leaf_value(tree, x) for tree in range(forest.TREES)),
            logit(chance(concept.line, standard)),
            logit(chance(concept.ranked, concept.ranks.encode(x[None], 8)[0])),
            np.log(towards / against) / 2,
        )
        blended = np.r_[1, np.clip(members, -opinions.BOLDEST, opinions.BOLDEST)]
        assert score == pytest.approx(chance(detector.blend, blended), rel=1e-4)


@pytest.mark.parametrize("inputs", [3, 70])
def test_a_row_moves_the_belief_by_the_derivatives_of_its_likelihood(inputs):
    random = np.random.default_rng(0)
    tracker, x = Tracker(inputs, Temper(doubt=0.3, wander=0)), np.zeros(lanes_for(inputs))
    x[:inputs], tracker.weights[:inputs] = random.normal(size=(2, inputs)) / 2
    weights = tracker.weights.copy()
    tracker.learn(x[None], np.array([True]), rare=1)
    (floor, ceiling, _), slope = tracker.link, (1 + np.pi / 8 * 0.3 * x @ x) ** -0.5
    margins = weights @ x + np.array([-1e-3, 0, 1e-3])
    low, middle, high = np.log(floor + (ceiling - floor) * expit(slope * margins))
    assert tracker.weights == pytest.approx(weights + 0.3 * x * (high - low) / 2e-3, abs=1e-6)
    whole = 0.3 * np.eye(len(x)) + 0.09 * np.outer(x, x) * (high - 2 * middle + low) / 1e-6
    group = tracker.covariance.shape[1]
    groups = [whole[at : at + group, at : at + group] for at in range(0, len(x), group)]
    assert tracker.covariance == pytest.approx(np.vstack(groups), abs=1e-6)


def test_ranks_are_normal_scores_whatever_the_skew():
    ranks, probes = Ranks(3), np.array([-1.2, 0, 0.6, np.nan])
    Z = norm.ppf(np.linspace(0.001, 0.999, 700))
    ranks.adapt(np.column_stack((Z, np.exp(3 * Z), np.ones(700))))
    found = ranks.encode(np.column_stack((probes, np.exp(3 * probes), np.ones(4))), 8)
    assert pytest.approx(np.outer([1, 1, 0], np.nan_to_num(probes)), abs=0.03) == found[:, 1:4].T


def test_selection_favours_hard_rows_and_keeps_sums_unbiased():
    examples, random = Examples(1), np.random.default_rng(0)
    hard, rare = np.arange(40_000) % 50 == 1, np.arange(40_000) % 100 == 0
    examples.add(hard[:, None] * 1.0, rare, hard * 1.0)
    examples.select(2500, random)
    assert (len(examples), examples.y.sum()) == (2500, 400)
    assert examples.X.sum() > 700
    assert examples.weights @ examples.X[:, 0] == pytest.approx(hard.sum(), rel=0.05)
    assert examples.weights.sum() == pytest.approx(40_000, rel=0.08)


@pytest.mark.parametrize(("objective", "share"), [("g-mean", 1), ("f1", 0), ("balanced", 0.5)])
def test_the_threshold_is_as_good_as_the_best_in_hindsight(objective, share):
    random, outcomes = np.random.default_rng(0), Outcomes()
    chances = expit(random.normal(-4, 2, 200_000))
    y = random.random(len(chances)) < chances
    outcomes.add(chances, y, rare=0)

    def merit(threshold):
        flagged = chances > threshold
        g_mean = np.sqrt(flagged[y].mean() * (1 - flagged[~y].mean()))
        return share * g_mean + (1 - share) * 2 * flagged[y].sum() / (flagged.sum() + y.sum())

    assert merit(outcomes.threshold(objective)) > max(map(merit, np.arange(1, 60) / 100)) - 0.002
