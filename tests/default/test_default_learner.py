"""Determinism, stored state and awkward inputs, for the default learner."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import f1_score

from benchmarks.quality.replay import replay, table_of
from benchmarks.quality.shapes import Recipe, boxes
from sre import SREClassifier
from sre.default.learner import DefaultLearner
from sre.errors import SnapshotError
from sre.settings import LearnerSettings
from tests.learner.streams import corner, g_mean, run, state_bytes

SETTINGS = LearnerSettings()
ROWS = 12_000


def quality(X, y, classes=2, **options):
    learner = DefaultLearner(SETTINGS, classes)
    return g_mean(X, y, last=4000, ensemble=learner, **options)


def drifting(rows):
    """With a category, three classes, and a concept that goes and comes back."""
    X, y = corner(rows, features=4)
    X[:, 3] = (X[:, 3] * 5).round()
    y[X[:, 2] > 0.95] = 2
    X[rows // 3 : 2 * rows // 3, :2] *= -1
    return X, y


@pytest.mark.parametrize("settings", [SETTINGS, LearnerSettings(alert_rate=0.05)])
def test_resuming_after_every_block_changes_nothing(settings):
    X, y = drifting(9000)
    whole, expected = run(X, y, [3], ensemble=DefaultLearner(settings, 3), block=500)
    learner = DefaultLearner(settings, 3)
    for start in range(0, len(y), 500):
        rows = slice(start, start + 500)
        assert not start or np.array_equal(learner.score(X[rows])[1], expected[rows])
        run(X[rows], y[rows], [3], ensemble=learner)
        learner = DefaultLearner.from_state(settings, 3, learner.state())
    assert whole.drifts >= 2
    assert {k: v.tobytes() for k, v in learner.state().items()} == {
        k: v.tobytes() for k, v in whole.state().items()
    }


def test_a_score_is_the_same_in_any_batch():
    X, y = corner(4000, features=70)
    learner = run(X, y, ensemble=DefaultLearner(SETTINGS))[0]
    alone = [learner.score(X[row : row + 1])[0][0] for row in range(0, 4000, 41)]
    assert np.array_equal(alone, learner.score(X)[0][::41])


def test_a_damaged_array_is_refused_or_harmless():
    X, y = drifting(3000)
    state = run(X, y, [3], ensemble=DefaultLearner(SETTINGS, 3))[0].state()
    for name, array in state.items():
        wild = (np.nan, 1e30, -1e30, 1e249, 0) if array.dtype == np.float64 else (-1, 126, 0)
        filled = (np.full(array.shape, value).astype(array.dtype) for value in wild)
        for damaged in () if name.startswith(("2.", "nominal")) else (array[:-1], *filled):
            with contextlib.suppress(SnapshotError), np.errstate(all="ignore"):
                learner = DefaultLearner.from_state(SETTINGS, 3, state | {name: damaged})
                run(X[:120], y[:120], [3], ensemble=learner, block=60)


@pytest.mark.parametrize(("scale", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e12)])
def test_units_do_not_matter(scale, shift):
    X, y = corner(ROWS)
    assert quality(X * scale + shift, y) > 0.98


@pytest.mark.parametrize("wild", [1e50, -1e308, np.inf])
@pytest.mark.parametrize("block", [1000, 13])
def test_wild_rows_do_not_spoil_later_ones(wild, block):
    X, y = corner(6000)
    X[::997] = wild
    assert quality(X, y, block=block) > 0.97


def test_missing_is_not_zero():
    X, y = corner(ROWS)
    X[:, 0], X[:, 1] = np.where(y, np.nan, np.round(X[:, 2] * 4 - 2)), 0
    assert quality(X, y) > 0.99


def test_a_feature_that_vanishes_is_missing():
    X, y = corner(ROWS)
    X[:, 2] = np.where(np.arange(ROWS) < 5000, X[:, 0] + X[:, 1], np.nan)
    assert quality(X, y) > 0.97


@pytest.mark.parametrize(("at_first", "features"), [(0, 10), (8, 10), (60, 80)])
def test_a_new_column_is_learned(at_first, features):
    X, y = corner(ROWS + 4000, features)
    X = X[:, ::-1].copy()
    learner = run(X[:4000, :at_first].copy(), y[:4000], ensemble=DefaultLearner(SETTINGS))[0]
    assert g_mean(X[4000:], y[4000:], last=4000, ensemble=learner) > 0.95


@pytest.mark.parametrize("first", [0, 1])
def test_one_class_at_first_and_swapped_sizes_later(first):
    X, y = corner(2 * ROWS)
    y[:ROWS] = 1 - y[:ROWS]
    y[:3000] = first
    assert quality(X[:ROWS], y[:ROWS]) > 0.95
    assert quality(X, y) > 0.98


def test_64_classes():
    X, _ = corner(8000)
    y = np.where(X[:, 0] < 0.6, 1 + (X[:, 1] * 63).astype(np.int64), 0)
    assert quality(X, y, classes=64) > 0.75


def test_two_features_among_2000():
    assert quality(*corner(7000, features=2000)) > 0.85


def test_two_nominal_columns_that_only_matter_together():
    X = np.random.default_rng(0).integers(6, size=(ROWS, 2)) * 1.0
    assert quality(X, (X[:, 0] == X[:, 1]).astype(np.int64), nominal=[0, 1]) > 0.97


def test_the_state_stays_small_through_many_drifts():
    X, y = corner(40_000)
    X += np.arange(len(X))[:, None] // 4000
    learner = run(X, y, ensemble=DefaultLearner(SETTINGS))[0]
    assert learner.drifts > 5
    assert state_bytes(learner) < 1_200_000


WARM_UP = """
import sys
from sre.jit import KERNELS
from sre.learners import DefaultLearner, LearnerSettings, compile_kernels
from tests.learner.streams import corner, run

compile_kernels()
assert "sklearn" not in sys.modules and "scipy.stats" not in sys.modules
before = [len(kernel.signatures) for kernel in KERNELS]
settings = LearnerSettings(alert_rate=0.1)
for features, nominal in ((0, []), (1, []), (1, [0]), (20, [0, 3, 4])):
    X, y = corner(6000, 20)
    X, y[3000:] = X[:, :features].copy(), 1 - y[3000:]
    state = run(X, y, nominal, ensemble=DefaultLearner(settings, 3))[0].state()
    learner = run(X[:1], y[:1], nominal, ensemble=DefaultLearner.from_state(settings, 3, state))[0]
    learner.reasons(X[:50], learner.score(X[:50])[1])
    learner.importance()
assert [len(kernel.signatures) for kernel in KERNELS] == before
"""


def test_nothing_compiles_after_the_warm_up(pytestconfig):
    subprocess.run([sys.executable, "-c", WARM_UP], check=True, cwd=pytestconfig.rootpath)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_few_last_rows_do_not_undo_what_was_learned(preset):
    X = np.exp(np.random.default_rng(5).normal(size=(8000, 4)))
    y = (X[:, 0] > 3) & (X[:, 1] > 0.6)
    for rows in 3001, 3018, 3020, 3070:
        model = SREClassifier(preset=preset).fit(X[:rows], y[:rows])
        assert f1_score(y[4000:], model.predict(X[4000:])) > 0.95


def test_the_rare_class_can_be_the_far_end_of_a_long_tail():
    X = np.exp(5 * np.random.default_rng(0).normal(size=(40_000, 4)))
    y = (X[:, 0] > np.quantile(X[:, 0], 0.998)).astype(np.int64)
    assert replay(table_of(X, y)).pooled(10_000)["f1"] > 0.9


def test_rules_among_many_irrelevant_features_are_not_forgotten():
    table = table_of(*Recipe(boxes, 200, 0.01, 45_000, 45_000).draw(0))
    found = replay(table)
    assert min(found.pooled(at, at + 5000)["f1"] for at in range(20_000, 45_000, 5000)) > 0.85
