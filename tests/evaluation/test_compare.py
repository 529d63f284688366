import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.naive_bayes import GaussianNB

from producers.sources import open_source
from sre.errors import UserError
from sre.evaluation import Plan, compare, evaluate
from sre.evaluation.entrants import SHORTHANDS, Entrant
from sre.evaluation.trials import evaluate_together
from sre.fields import Fields
from sre.metrics import METRICS
from sre.model import Model
from sre.settings import LearnerSettings
from tests.inputs.helpers import DATA, needs_data, opened
from tests.learner.streams import corner

X, Y = corner(3300)


class Spy:
    """Scores a row by its first feature, and logs the calls that every copy of it gets."""

    calls = []  # noqa: RUF012

    def learn_one(self, x, y):
        self.calls.append(("learn", x))

    def predict_proba_one(self, x):
        self.calls.append(("predict", x))
        return {False: x["x1"], True: 1 - x["x1"]}


@pytest.fixture
def calls():
    Spy.calls.clear()
    return Spy.calls


def quality(result):
    return {name: result[name] for name in METRICS}


def test_sre_scores_the_same_alone_and_in_company():
    tables = list(open_source("sea_s", 4000).tables(Fields()))
    alone = evaluate(Model.from_options({"preset": "paper"}), tables)
    entrants = [
        Entrant(name, LearnerSettings(), Fields()) for name in ("ub", "sre(preset='paper')")
    ]
    assert quality(evaluate_together(entrants, tables, Plan())[1]) == quality(alone)


def test_an_online_learner_learns_each_row_right_after_it_predicts_it(calls):
    (result,) = compare([Spy()], X, Y)
    assert [(kind, x["x1"]) for kind, x in calls] == [
        (kind, value) for value in X[:, 0] for kind in ("predict", "learn")
    ]
    assert result["auc"] == pytest.approx(metrics.roc_auc_score(Y[700:], -X[700:, 0]))


@pytest.mark.parametrize("first_positive", [0, 800, 1800])
def test_online_and_block_learners_are_measured_on_the_same_rows(first_positive):
    y = Y * (np.arange(len(Y)) >= first_positive)
    online, blocks = compare(["majority", "sklearn.naive_bayes:BernoulliNB(alpha=1e9)"], X, y)
    assert online["recall_minority"] == blocks["recall_minority"] == 0
    assert online["curves"]["chunk"]["accuracy"] == blocks["curves"]["chunk"]["accuracy"]


def test_sre_is_measured_on_the_same_rows_as_its_rivals():
    y = Y * ((np.arange(len(Y)) < 700) | (np.arange(len(Y)) >= 1000))
    (alone,), (with_rival, _) = compare(["sre"], X, y), compare(["sre", "majority"], X, y)
    assert alone["curves"]["chunk"]["f1"][0] is not None
    assert with_rival["curves"]["chunk"]["f1"] == [None, *alone["curves"]["chunk"]["f1"][1:]]


def test_an_alert_rate_binds_online_and_block_learners_alike():
    def flagged(**settings):
        results = compare([Spy(), "smote"], X, Y, **settings)
        return [Y[700:].mean() * each["recall_minority"] / each["precision"] for each in results]

    assert max(flagged(alert_rate=0.02)) < 0.04 < min(flagged())


def test_under_the_papers_holdout_no_learner_trains_on_a_test_row(calls):
    compare([Spy()], X[:3000], Y[:3000], protocol="holdout", preset="paper")
    learned = [x["x1"] for kind, x in calls if kind == "learn"]
    assert learned == X[:3000, 0][np.arange(3000) % 1000 < 700].tolist()


@pytest.mark.parametrize(
    ("option", "weights"),
    [
        ({"window": 1500}, [0, 1, 1]),
        ({"fading": 0.5**0.001}, [0.25, 0.5, 1]),
        ({"fading": 1}, [1, 1, 1]),
    ],
)
def test_a_window_or_a_fading_factor_weighs_the_chunks(option, weights):
    recent = compare([Spy()], X, Y, **option)[0]["recent"]
    y, scores = Y[700:3000], 1 - X[700:3000, 0]
    weighted = {"sample_weight": np.repeat(weights, 1000)[700:]}
    assert recent["auc"] == pytest.approx(metrics.roc_auc_score(y, scores, **weighted))
    assert recent["f1"] == pytest.approx(metrics.f1_score(y, scores > 0.5, **weighted))


def test_tuning_moves_every_learners_threshold_and_no_score():
    learners, y = [Spy(), "awe", "sre(preset='paper')"], (X[:, 0] < 0.05) * 1
    plain, tuned = (compare(learners, X, y, chunk_size=300, tune_threshold=t) for t in (0, 1))
    assert [result["auc"] for result in tuned] == [result["auc"] for result in plain]
    assert plain[0]["f1"] < 0.3 < 0.5 < tuned[0]["f1"]
    assert all(quality(a) != quality(b) for a, b in zip(plain, tuned, strict=True))


def test_recovery_tells_a_learner_that_forgets_from_one_that_does_not():
    X = np.random.default_rng(0).random((12_000, 2))
    y = (X[:, 0] > 0.5) != (np.arange(12_000) >= 10_000)
    smote, vfdt = compare(["smote(ensemble_size=1)", "vfdt"], X, y, chunk_size=200, drifts=[10_000])
    assert 0 < smote["recovery"]["accuracy"][0] <= 600
    assert vfdt["recovery"]["accuracy"] == [None]


def test_runs_average_successive_seeds():
    first, second = (compare(["bagging"], X, Y, seed=seed)[0]["f1"] for seed in (3, 4))
    (both,) = compare(["bagging"], X, Y, seed=3, runs=2)
    assert first != second
    assert both["f1"] == pytest.approx((first + second) / 2)
    assert both["sd"]["f1"] == pytest.approx(np.std([first, second], ddof=1))


def test_size_and_ram_hours_follow_the_model():
    tree, ensemble = compare(["vfdt", "oob"], X, Y)
    assert ensemble["model_bytes"] > 5 * tree["model_bytes"]
    ceiling = ensemble["model_bytes"] / 1e9 * ensemble["cpu_seconds"] / 3600
    assert 0.5 < ensemble["ram_hours"] / ceiling < 1.001  # It was smaller at first.


@pytest.mark.parametrize(
    "learner", [*SHORTHANDS, "sklearn.linear_model:SGDClassifier()", GaussianNB()]
)
def test_other_libraries_learn_from_categories_and_gaps(learner):
    colours = np.where(Y[:900] != (X[:900, 2] < 0.05), "red", "blue")
    frame = pd.DataFrame(
        {"colour": colours, "size": np.where(X[:900, 2] < 0.3, np.nan, X[:900, 0])}
    )
    (result,) = compare([learner], frame, np.where(Y[:900], "yes", "no"), chunk_size=100)
    assert result["curves"]["chunk"]["auc"][-1] > 0.75


@pytest.mark.parametrize(
    ("learner", "hint"),
    [
        ("obb", "one of sre, awe"),
        ("oob(", "cannot read"),
        ("oob(trees=3)", "ensemble_size"),
        ("oob(ensemble_size=0)", "from 1 to 200"),
        ("oob(ensemble_size=1+2)", "not a literal"),
        ("oob(seed=open('FILE', 'w'))", "not a literal"),
        ("oob(seed=builtins:open('FILE', 'w'))", "not a learner"),
        ("io:FileIO('FILE', 'w')", "not a learner"),
        ("no_such_module:Tree", "cannot import"),
        ("sklearn.svm:SVC()", "not incremental"),
        ("sklearn.naive_bayes:GaussianNB(depth=1)", "depth"),
        ("sklearn.linear_model:SGDClassifier(loss='?')", "failed"),
    ],
)
def test_a_wrong_learner_is_explained_and_nothing_is_evaluated(
    learner, hint, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=hint):
        compare([learner], X, Y)
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "river", None)
    with pytest.raises(UserError, match=r"sre-stream\[river\]"):
        compare(["ddm"], X, Y)


@needs_data
def test_the_last_label_is_as_accurate_on_electricity_as_is_known():
    source = opened(DATA / "electricity.csv.gz")
    model = Entrant("last_label", LearnerSettings(), source.fields)
    assert evaluate(model, source.tables(source.fields))["accuracy"] == pytest.approx(
        0.853, abs=2e-3
    )
