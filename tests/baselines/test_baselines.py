"""Each baseline's defining behaviour, and what they must all survive."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sre.baselines import BASELINES
from sre.settings import LearnerSettings
from tests.learner.streams import corner, run

NUMERIC = np.zeros(3, np.bool_)


def make(name, classes=2, **settings):
    return BASELINES[name](replace(LearnerSettings(), **settings), classes)


def halves(seed, flipped=False, rows=1000):
    X = np.random.default_rng(seed).random((rows, 3))
    return X, ((X[:, 0] > 0.5) != flipped).astype(np.int64)


def teach(learner, *blocks):
    for X, y in blocks:
        learner.learn(X, y, NUMERIC)
    return learner


def accuracy(learner, X, y):
    return np.mean(learner.score(X)[1] == y)


def rows_learned(learner):
    """[tree, class]: the weight that each has learned, for trees that never split."""
    return learner.trees.state()["leaf_seen"]


def test_awe_silences_trees_that_are_worse_than_guessing_and_never_updates_one():
    awe = teach(make("awe", max_leaves=1), halves(0), halves(1), halves(2, flipped=True))
    assert awe.weights[:2].tolist() == [0, 0]
    assert 0.2 < awe.weights[2] < 0.25
    assert rows_learned(awe).sum(axis=1).tolist() == [1000] * 3


def test_awe_refuses_a_candidate_that_is_worse_than_its_members():
    awe = teach(make("awe", ensemble_size=1, max_leaves=1), halves(0), halves(1, rows=12))
    assert rows_learned(awe).sum() == 1000
    assert rows_learned(teach(awe, halves(2, flipped=True, rows=500))).sum() == 500


def test_aue_updates_old_trees_and_trusts_the_newest_most():
    aue = teach(make("aue", ensemble_size=3, max_leaves=1), *map(halves, range(3)))
    assert rows_learned(aue).sum(axis=1).tolist() == [3000, 2000, 1000]
    assert aue.weights.argmax() == 2
    assert len(teach(aue, halves(3)).trees) == 3


def test_sera_tops_up_with_the_nearest_past_examples_by_mahalanobis_distance():
    random = np.random.default_rng(0)
    past, X = random.normal(size=(2, 300, 3)) @ [[5, 4, 0], [0, 1, 0], [0, 0, 0.1]]
    y = (np.arange(300) < 40).astype(np.int64)
    sera = teach(make("sera"), (past, np.ones(300, np.int64)))
    added = sera.amplify(sera.columns.encode(X), y)[1][:, :3]
    distances = cdist(past, X[:40], "mahalanobis", VI=np.linalg.inv(np.cov(X.T))).min(axis=1)
    assert sorted(added[:, 0]) == sorted(past[distances.argsort()[: 130 - 40], 0])


def test_sera_draws_each_class_equally_often():
    common, rare = rows_learned(teach(make("sera", max_leaves=1), corner(1000))).sum(axis=0)
    assert rare == pytest.approx(common, rel=0.1)


def test_musera_keeps_every_tree_and_favours_those_of_a_concept_that_returns():
    flips = [False] * 12 + [True] * 2 + [False]
    musera = teach(make("musera"), *(halves(seed, flip) for seed, flip in enumerate(flips)))
    assert len(musera.trees) == 15
    assert musera.weights[:12].min() > 10 * musera.weights[12:14].max()


def test_smote_grows_one_tree_on_examples_between_rare_neighbours():
    X, y = corner(1000)
    X[y == 1, 1] = 2 * X[y == 1, 0]
    smote = teach(make("smote", max_leaves=1, candidate_weight=1), corner(1000, seed=1), (X, y))
    common = np.sum(y == 0)
    assert rows_learned(smote).tolist() == [[common, round(common / 2)]]
    invented = smote.amplify(smote.columns.encode(X), y)[1]
    assert np.allclose(invented[:, 1], 2 * invented[:, 0])
    assert not np.isin(invented[:, 0], X[:, 0]).any()


def test_ub_adds_every_rare_example_of_its_window():
    blocks = [corner(1000, seed=seed) for seed in range(12)]
    ub = teach(make("ub", memory_blocks=10, max_leaves=1), *blocks)
    rare = sum(y.sum() for _, y in blocks[1:-1])
    assert (
        rows_learned(ub).sum(axis=1).tolist() == [ub.settings.candidate_weight * (1000 + rare)] * 10
    )
    assert len(np.unique(rows_learned(ub)[:, 1])) > 1


def test_nse_keeps_every_tree_and_wakes_old_ones_when_their_concept_returns():
    nse = teach(make("nse"), halves(0), *(halves(seed, flipped=True) for seed in range(1, 12)))
    asleep = nse.weights[0]
    teach(nse, *map(halves, range(12, 18)))
    assert len(nse.trees) == 18
    assert asleep < 0.05 < 0.5 < nse.weights[0]


def test_dwm_adds_trees_at_a_drift_and_drops_the_old_one():
    dwm = teach(make("dwm"), *map(halves, range(5)))
    before = len(dwm.trees)
    teach(dwm, halves(5, flipped=True))
    assert len(dwm.trees) > before
    assert dwm.weights[0] < 0.02 or dwm.trees.sizes[0] == 1
    assert accuracy(dwm, *halves(6, flipped=True)) > 0.9


def test_vfdt_is_one_tree_that_does_not_forget():
    vfdt = teach(make("vfdt"), *map(halves, range(5)), halves(5, flipped=True, rows=200))
    assert len(vfdt.trees) == 1
    assert vfdt.trees.sizes[0] > 1
    assert accuracy(vfdt, *halves(6)) > 0.9


def test_bagging_repeats_rows_a_poisson_number_of_times():
    repeats = make("bagging").repeats(corner(5000)[1])
    assert repeats.shape == (10, 5000)
    moments = repeats.mean(), repeats.var(), np.mean(repeats == 0)
    assert moments == pytest.approx((1, 1, np.exp(-1)), abs=0.03)


def test_oob_oversamples_whichever_class_has_lately_been_rare():
    y = np.concatenate((corner(200)[1], 1 - corner(200)[1]))
    shares, expected = np.full(2, 0.5), []
    for label in y:
        shares = 0.9 * shares + 0.1 * (np.arange(2) == label)
        expected.append(shares.max() / shares[label])
    oob = make("oob")
    assert np.concatenate((oob.rates(y[:150]), oob.rates(y[150:]))) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "expected"), [("majority", [0, 1, 1, 1, 0, 0]), ("last_label", [0, 1, 1, 0, 0, 0])]
)
def test_trivial_learners(name, expected):
    y = np.array([1, 1, 0, 0, 0, 1])
    assert make(name).test_then_train(np.zeros((6, 3)), y, NUMERIC)[1].tolist() == expected


def test_an_online_tree_predicts_each_row_just_before_it_learns_it():
    X, y = halves(0, rows=700)
    whole = make("vfdt").test_then_train(X, y, NUMERIC)[0]
    stepwise = teach(make("vfdt"), *zip(X[:20, None], y[:20, None], strict=True))
    for row in range(20, 700):
        assert stepwise.score(X[row : row + 1])[0][0] == pytest.approx(whole[row])
        teach(stepwise, (X[row : row + 1], y[row : row + 1]))
    assert stepwise.trees.sizes[0] > 1


@pytest.mark.parametrize("name", BASELINES)
def test_gaps_categories_three_classes_and_lone_examples(name):
    X, y = corner(1205, features=10)
    y[::40], y[:200], y[200:400], y[250] = 2, 0, 0, 1
    X[:, 2], X[::3, 3], X[:, 4], X[:, 5] = X[:, 2] // 0.2, np.nan, np.nan, 7
    results = []
    for _ in range(2):
        learner = run(X[:600, :3].copy(), y[:600], [2], ensemble=make(name, 3), block=200)[0]
        results.append(run(X[600:], y[600:], [2], ensemble=learner, block=200)[1].tolist())
    assert results[0] == results[1]
    assert learner.size() > 0
