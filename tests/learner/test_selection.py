import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from sre.paper import neighbours, selection
from sre.paper.tiles import tiled
from sre.paper.whitening import whiten
from tests.learner import naive
from tests.learner.test_trees import padded

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def on_a_grid(random, levels, rows, features):
    """Distances between these are exact, and some are tied."""
    return ((random.integers(levels, size=(rows, features)) - levels // 2) / 128).astype(np.float32)


@quick
@given(st.integers(2, 2500), st.integers(1, 9), st.integers(1, 7), st.sampled_from([3, 1000]))
def test_neighbours_match_all_pairs(rows, features, count, levels):
    random = np.random.default_rng(rows)
    points = on_a_grid(random, levels, rows, features)
    queries, others = (random.permutation(rows)[: random.integers(rows)] for _ in range(2))
    asking, among = tiled(points, queries), tiled(points, others)
    squares = cdist(points[queries], points[others], "sqeuclidean")
    ranked = np.sort(np.pad(squares, [(0, 0), (0, count)], constant_values=np.inf))[:, :count].T
    assert np.array_equal(neighbours.nearest(asking, among, count), ranked)
    limits = random.permutation(ranked[0]).astype(np.float32)
    assert np.array_equal(neighbours.nearest(asking, among, count, limits), ranked.clip(max=limits))
    if len(others):
        assert np.array_equal(neighbours.closest(asking, points[others])[1], squares.argmin(1))

    within = cdist(points[queries], points, "sqeuclidean") <= limits[:, None]
    everyone = tiled(points, np.arange(rows))
    assert np.array_equal(neighbours.has_neighbour(asking, everyone, limits), within.sum(1) > 1)


@quick
@given(st.integers(1, 1500), st.integers(1, 8))
def test_clusters_match_scikit_learn(rows, features):
    points = on_a_grid(np.random.default_rng(rows), 500, rows, features)
    members = tiled(points, np.arange(rows))
    labels = selection.clusters(members, neighbours.nearest(members, members, 5))
    found = [points[labels == label].tolist() for label in range(labels.max() + 1)]
    expected = naive.clusters(points.astype(float))
    assert found == [group.tolist() for group in expected]
    sums = [pdist(group).sum() for group in expected]
    np.testing.assert_allclose(neighbours.distance_sums(members, labels), sums, 1e-4)


@pytest.mark.parametrize(("features", "k"), [(2, 5), (3, 4), (20, 5)])
@pytest.mark.parametrize(("stored", "rare"), [(900, 60), (900, 2), (230, 30), (151, 30)])
def test_selection_matches_algorithm_2(features, k, stored, rare):
    random = np.random.default_rng(features)
    points = random.normal(size=(stored + rare + 400, features)).astype(np.float32)
    points[50 : stored + rare, 0] += random.choice([-3, 2], stored + rare - 50)
    sets = np.split(np.arange(len(points)), [stored, stored + rare])
    expected = naive.select(*(points[rows].astype(float) for rows in sets), 150, 260, k)
    assert set(selection.select(points, *sets, 150, 260, k)) == set(expected)


def test_whitened_distance_is_mahalanobis_despite_redundant_features():
    random = np.random.default_rng(0)
    X = random.normal(size=(330, 10)) @ random.normal(size=(10, 10)) * np.logspace(-3, 6, 10)
    expected = pdist(X, "mahalanobis", VI=np.linalg.inv(np.cov(X[:300].T, bias=True)))
    X = padded(np.column_stack((X, X[:, 0], np.full(330, 0.1), np.full(330, np.nan))))
    np.testing.assert_allclose(pdist(whiten(X[:300], X[300:], 13)), expected, rtol=1e-3)


def test_too_few_rows_for_a_covariance_are_only_scaled():
    X = np.random.default_rng(0).normal(size=(12, 8))
    expected = pdist(X / X[:6].std(axis=0))
    np.testing.assert_allclose(pdist(whiten(X[:6], X[6:], 8)), expected, rtol=1e-5)
