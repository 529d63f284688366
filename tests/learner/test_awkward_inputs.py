import numpy as np
import pytest

from sre.default.learner import DefaultLearner
from sre.paper.ensemble import Ensemble
from sre.settings import LearnerSettings
from tests.learner.streams import corner, g_mean, run, state_bytes

ROWS = 30_000
LEARNERS = {"paper": Ensemble, "default": DefaultLearner}


@pytest.fixture(scope="module")
def clean():
    quality = g_mean(*corner(ROWS))
    assert quality > 0.96
    return quality


@pytest.mark.parametrize(("scale", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e12)])
def test_units_do_not_matter(clean, scale, shift):
    X, y = corner(ROWS)
    X[:, 0] = X[:, 0] * scale + shift
    assert g_mean(X, y) > clean - 0.01


@pytest.mark.parametrize("wild", [1e6, 1e50, 1e200, 1e308, -1e308, np.inf, -np.inf])
def test_wild_rows_do_not_spoil_later_ones(clean, wild):
    X, y = corner(ROWS)
    X[::997] = wild
    assert g_mean(X, y) > clean - 0.015


def test_almost_constant_features_do_not_drown_the_signal(clean):
    X, y = corner(ROWS)
    random = np.random.default_rng(1)
    jitter, blips = 1 + 1e-15 * random.random((ROWS, 64)), random.random((ROWS, 64)) < 0.001
    assert g_mean(np.hstack((X, jitter, blips)), y) > clean - 0.05


def test_a_huge_value_can_be_the_signal():
    X, _ = corner(ROWS)
    y = (X[:, 2] < 0.005).astype(np.int64)
    X[:, 2] = X[:, 1] + 1e6 * y * X[:, 0]
    assert g_mean(X, y) > 0.98


def test_missing_is_not_zero():
    X, y = corner(ROWS)
    X[:, 0] = np.where(y, np.nan, np.round(X[:, 2] * 4 - 2))
    X[:, 1] = 0
    assert g_mean(X, y) > 0.99


def test_a_feature_is_used_once_it_has_values(clean):
    X, y = corner(ROWS)
    X[:5000, 0] = X[:, 2] = np.nan
    assert g_mean(X, y) > clean - 0.02


def test_a_feature_that_vanishes_is_missing(clean):
    X, y = corner(ROWS)
    X[:, 2] = X[:, 0] + X[:, 1]
    X[10_000:, 2] = np.nan
    assert g_mean(X, y) > clean - 0.02


@pytest.mark.parametrize("at_first", [0, 2, 8])
def test_a_new_column_is_learned(clean, at_first):
    X, y = corner(ROWS + 5000, features=10)
    X = X[:, ::-1].copy()
    ensemble, _ = run(X[:5000, :at_first].copy(), y[:5000])
    assert g_mean(X[5000:], y[5000:], ensemble=ensemble) > clean - 0.03


def test_a_start_with_one_class(clean):
    X, y = corner(ROWS)
    X[:3000, 0], y[:3000] = 0.4 + 0.6 * X[:3000, 0], 0
    ensemble, predictions = run(X[:3000], y[:3000])
    assert not ensemble.ready
    assert not predictions.any()
    assert g_mean(X, y) > clean - 0.015


@pytest.mark.parametrize("positives", [1, 2])
def test_blocks_with_one_or_two_positives(positives):
    X, _ = corner(100_000)
    y = (np.arange(len(X)) % 1000 < positives).astype(np.int64)
    X[:, 0] += y
    assert g_mean(X, y, last=50_000) > 0.9


def test_resampling_follows_whichever_class_is_rare(clean):
    X, y = corner(2 * ROWS)
    y[:ROWS] = 1 - y[:ROWS]
    assert g_mean(X[:ROWS], y[:ROWS]) > clean - 0.01
    ensemble, _ = run(X[:ROWS], y[:ROWS])
    assert ensemble.reused > 300
    assert g_mean(X[ROWS:], y[ROWS:], ensemble=ensemble) > clean - 0.02
    assert ensemble.reused > 300


def test_several_rare_classes():
    X, y = corner(ROWS)
    y[X[:, 0] > 0.97] = 2
    y[(X[:, 1] > 0.9) & (X[:, 2] > 0.9)] = 3
    assert g_mean(X, y, classes=5) > 0.93
    assert run(X, y, classes=5)[0].reused > 700  # More than one class's quota.


def category_stream(values, rows, seed=0):
    """Each category is in one of four groups, which sets where the positives lie."""
    random = np.random.default_rng(seed)
    X = random.random((rows, 4))
    category = random.integers(values, size=rows)
    group = random.permutation(values)[category] % 4
    X[:, 3] = random.integers(2**53, size=values)[category]
    return X, group


@pytest.mark.parametrize("concept", ["threshold", "place"])
@pytest.mark.parametrize("preset", LEARNERS)
def test_200_categories_with_gaps_do_as_well_as_their_true_groups(concept, preset):
    X, group = category_stream(200, 100_000)
    if concept == "threshold":
        y = X[:, 0] < np.array([0, 0.02, 0.08, 0.22])[group]
    else:  # Every category has the same share of positives.
        y = abs(X[:, 0] - np.array([0.1, 0.35, 0.6, 0.85])[group]) < 0.04
    gaps = np.random.default_rng(1).random(X.shape) < 0.2
    told = np.column_stack((X[:, :3], group))
    X[gaps] = told[gaps] = np.nan
    options = {"y": y.astype(np.int64), "nominal": [3], "last": 50_000}
    best, found = (
        g_mean(rows, ensemble=LEARNERS[preset](LearnerSettings(preset)), **options)
        for rows in (told, X)
    )
    assert found > best - 0.03


def test_two_nominal_columns_that_only_matter_together():
    X = np.random.default_rng(0).integers(6, size=(ROWS, 2)) * 1.0
    y = (X[:, 0] == X[:, 1]).astype(np.int64)
    assert g_mean(X, y, nominal=[0, 1]) > 0.97


def test_categories_can_tell_several_classes_apart():
    X, group = category_stream(40, ROWS)
    y = np.where(X[:, 0] < 0.2, group, 0)
    assert g_mean(X, y, nominal=[3], classes=4) > 0.95


def test_a_unique_code_in_every_row_costs_neither_size_nor_quality(clean):
    X, y = corner(ROWS)
    X[:, 2] = np.random.default_rng(1).integers(2**53, size=ROWS)
    assert g_mean(X, y, nominal=[2]) > clean - 0.01
    assert state_bytes(run(X, y, nominal=[2])[0]) < 500_000


def test_late_categories_are_learned_when_the_table_is_full():
    X, _ = category_stream(10**6, 60_000)
    late, group = category_stream(100, 20_000, seed=1)
    X[40_000::2] = late[::2]
    y = (X[:, 0] < 0.02).astype(np.int64)
    y[40_000::2] |= group[::2] == 0
    assert g_mean(X, y, nominal=[3], last=5000) > 0.95
