from dataclasses import replace

import numpy as np
import pytest

from sre.paper.trees import Forest
from tests.learner import naive
from tests.learner.streams import PAPER, corner


def padded(X):
    return np.pad(X, [(0, 0), (0, -X.shape[1] % 8)], constant_values=np.nan)


def one_tree(settings, classes, width, **options):
    forest = Forest(settings, classes, capacity=1, **options)
    forest.widen(width)
    forest.plant(0)
    return forest


@pytest.mark.parametrize(("classes", "features", "gaps"), [(2, 3, 0), (2, 9, 0.2), (3, 2, 0.1)])
def test_a_tree_matches_its_naive_twin_after_every_block(classes, features, gaps):
    random = np.random.default_rng(features)
    settings = replace(PAPER, tie_threshold=0.1, grace_period=400)
    forest, twin = one_tree(settings, classes, features), naive.Tree(settings, [0] * classes)
    for block in range(5):
        X = random.normal(size=(300, features))
        y = np.digitize(X[:, 0] + X[:, -1] ** 2 + random.normal(size=300), [1, 2][: classes - 1])
        X[random.random(X.shape) < gaps] = np.nan
        weights = random.uniform(1, 7, 300)
        opinions = forest.predict(padded(X))
        if block:
            expected = np.array([twin.predict(row) for row in X])
            np.testing.assert_allclose(opinions.probabilities[0, :, :300].T, expected, atol=1e-4)
            np.testing.assert_array_equal(opinions.votes[0], expected.argmax(axis=1))
        forest.learn(0, padded(X), y, weights, opinions.leaves[0] if block % 2 else None)
        twin.learn(X, y, weights)
        assert forest.sizes[0] == 2 * len(twin.leaves()) - 1
    assert forest.sizes[0] >= 5


def test_a_tree_stops_at_its_cap_and_shrinks_when_the_data_widens():
    X, y = corner(20_000)
    forest = one_tree(replace(PAPER, max_leaves=40), 2, 3)
    forest.learn(0, padded(X), y, np.full(len(y), 100.0))
    assert forest.sizes == [79]
    forest.widen(1000)
    assert forest.sizes == [31]
    wide = np.pad(X[:2000], [(0, 0), (0, 997)], constant_values=np.nan)
    assert np.mean(forest.predict(wide).votes[0] == y[:2000]) > 0.96
