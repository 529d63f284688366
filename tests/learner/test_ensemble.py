import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sre.errors import SnapshotError, UserError
from sre.paper.ensemble import Ensemble
from sre.settings import LearnerSettings
from tests.learner.streams import PAPER, corner, run

NOMINAL = [2]


def messy(rows, seed=0):
    X, y = corner(rows, features=4, seed=seed)
    X[:, 2] = np.floor(X[:, 2] * 30)
    y[abs(X[:, 3] - X[:, 2] / 30) < 0.03] = 2
    X[np.random.default_rng(seed + 1).random(X.shape) < 0.05] = np.nan
    return X, y


def same(first, second):
    return first.keys() == second.keys() and all(
        first[name].tobytes() == second[name].tobytes() for name in first
    )


@pytest.fixture(scope="module")
def trained():
    return run(*messy(15_000), nominal=NOMINAL, classes=3)[0]


@pytest.mark.parametrize("batch", [1, 7, 1000])
def test_scores_ignore_batching_and_change_nothing(trained, batch):
    X, before = messy(3000, seed=5)[0], trained.state()
    parts = [trained.score(X[start : start + batch]) for start in range(0, len(X), batch)]
    for whole, pieces in zip(trained.score(X), zip(*parts, strict=True), strict=True):
        assert np.array_equal(whole, np.concatenate(pieces))
    assert same(before, trained.state())


def test_restoring_before_every_block_changes_nothing():
    X, y = messy(40_000)
    steady, restored = Ensemble(PAPER, 3), Ensemble(PAPER, 3)
    for start in range(0, len(y), 1000):
        block, labels = (
            X[start : start + 1000, : 3 + (start > 5000)].copy(),
            y[start : start + 1000],
        )
        state = restored.state()
        restored = Ensemble.from_state(PAPER, 3, state)
        for array in state.values():
            array.fill(1)  # Neither side may still be using it.
        run(block, labels, NOMINAL, ensemble=steady)
        given_block = block.copy()
        run(given_block, labels, NOMINAL, ensemble=restored)
        assert np.array_equal(given_block, block, equal_nan=True)
        given_block.fill(0)
        assert np.array_equal(steady.score(block)[0], restored.score(block)[0])
    assert same(steady.state(), restored.state())


def test_changed_settings_apply_to_a_restored_model(trained):
    changed = replace(PAPER, max_leaves=3, memory_blocks=1, neighbours=3)
    model = Ensemble.from_state(changed, 3, trained.state())
    state = run(*messy(1000), NOMINAL, ensemble=model)[0].state()
    assert state["tree_sizes"].max() == 5
    assert set(state["memory_blocks"]) == {16}


def test_the_newest_member_weighs_most_and_the_block_is_rebalanced():
    X, y = corner(20_000)
    model = run(X, y)[0]
    assert len(model.member_ages) == 10
    assert model.member_ages[model.member_weights.argmax()] == 0
    common, rare = np.bincount(y[-1000:])
    assert model.reused == common // 2 - rare


def test_a_missing_retyped_or_reshaped_array_is_refused(trained):
    state = trained.state()
    for name, array in state.items():
        rest = {key: value for key, value in state.items() if key != name}
        for wrong in ({}, {name: array.astype(np.float32)}, {name: array[1:]}, {name: array[None]}):
            with pytest.raises(SnapshotError):
                Ensemble.from_state(PAPER, 3, rest | wrong)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(data=st.data())
def test_a_damaged_value_is_refused_or_harmless(trained, data):
    state = trained.state()
    array = state[data.draw(st.sampled_from(sorted(state)))].reshape(-1)
    values = {"f": st.floats(), "b": st.booleans(), "i": st.integers(-(2**63), 2**63 - 1)}
    value = data.draw(values[array.dtype.kind] | st.integers(-1, 9))
    array[data.draw(st.integers(0, len(array) - 1))] = value
    try:
        model = Ensemble.from_state(PAPER, 3, state)
    except SnapshotError:
        return
    run(*messy(600), np.flatnonzero(state["nominal"]), ensemble=model, block=300)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.floats(), min_size=1, max_size=6), st.integers(0, 3), st.integers(1, 60))
def test_any_values_give_finite_scores_and_a_state_that_loads(values, features, block):
    random = np.random.default_rng(block)
    X, y = random.choice(values, (12 * block, features)), random.choice([0, 0, 0, 1, 2], 12 * block)
    model = run(X, y, nominal=[1], classes=3, block=block)[0]
    assert same(Ensemble.from_state(PAPER, 3, model.state()).state(), model.state())


@pytest.mark.parametrize(
    "wrong",
    [
        {"preset": "best"},
        {"chunk_size": 2.5},
        {"seed": True},
        {"tie_threshold": float("nan")},
        {"shortlist_ratio": 0.1},
    ],
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(UserError, match=next(iter(wrong))):
        LearnerSettings(**wrong)


WARM_UP = """
import sys
from sre.paper.ensemble import Ensemble, compile_kernels
from sre.jit import KERNELS
from tests.learner.streams import PAPER, corner, run

compile_kernels()
assert "sklearn" not in sys.modules
before = [len(kernel.signatures) for kernel in KERNELS]
for features, nominal in ((0, []), (1, []), (1, [0]), (9, [0, 3, 4]), (9, [])):
    X, y = corner(9000, 9)
    model = run(X[:, :features].copy(), y, nominal, classes=3)[0]
    Ensemble.from_state(PAPER, 3, model.state()).score(X[:1, :features].copy())
assert [len(kernel.signatures) for kernel in KERNELS] == before
"""


def test_nothing_compiles_after_the_warm_up(pytestconfig):
    subprocess.run([sys.executable, "-c", WARM_UP], check=True, cwd=pytestconfig.rootpath)
