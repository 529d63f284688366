import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sre import SREClassifier
from sre.errors import UserError
from sre.table import Column


def not_the_likeliest_class(estimator):
    reason = "predict serves the objective; only at a cost of 1 is it the most probable class"
    return {} if estimator.objective == 1 else {"check_classifiers_train": reason}


@parametrize_with_checks(
    [SREClassifier(), SREClassifier(objective=1)], expected_failed_checks=not_the_likeliest_class
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    shop, amount = random.integers(0, 12, 6000), random.random(6000)
    frame = pd.DataFrame(
        {
            "amount": amount,
            "shop": pd.Categorical(shop),
            "country": random.choice(np.array(["PT", "DE", None]), 6000),
            "count": pd.array(random.choice(np.array([1, 2, None]), 6000), "Int64"),
            "at": pd.date_range("2024-01-01", periods=6000, freq="h", tz="Europe/Lisbon"),
            "id": np.arange(6000),
        }
    )
    return frame, np.where((shop % 4 == 1) & (amount > 0.6), "fraud", "ok")


def test_a_data_frame_in_a_pipeline(data):
    scale = make_column_transformer(
        (StandardScaler(), ["amount"]), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(scale.set_output(transform="pandas"), SREClassifier())
    assert cross_val_score(pipeline, *data, cv=2, scoring="roc_auc").min() > 0.95
    columns = pipeline.fit(*data)[-1].model_.columns
    numbers = map(Column, ("amount", "count", "at.hour", "at.weekday"))
    assert set(columns) == {*numbers, Column("shop", True), Column("country", True)}


def test_frames_and_dicts_in_any_batches_give_the_same_scores(data):
    frame, y = data
    whole = SREClassifier().partial_fit(frame, y)
    records, pieces = frame.to_dict("records"), SREClassifier(nominal=["shop"])
    for start in range(0, len(y), 377):
        pieces.partial_fit(records[start : start + 377], y[start : start + 377])
    expected = whole.predict_proba(frame[:50])
    assert np.array_equal(expected, [pieces.predict_proba([row])[0] for row in records[:50]])
    assert np.array_equal(expected, whole.predict_proba(frame[frame.columns[::-1]][:50]))


@pytest.mark.parametrize("texts", [{}, {"country": ["PT", "de ", None], "shop": [1, 2.0, "x"]}])
def test_one_dict_is_read_as_it_is_in_a_batch(texts):
    random = np.random.default_rng(0)
    X = random.random((2500, 3))
    records = [
        dict(zip("cab", row, strict=True))
        | {name: random.choice(np.array(texts[name], object)) for name in texts}
        for row in X.tolist()
    ]
    y = [r["c"] > 0.9 or (r.get("country"), r.get("shop")) == ("PT", 2) for r in records]
    oddities = "0.95", None, True, 10**400, "x", "2024-01-31", "?", [1], ("PT",), np.nan
    odd = [records[0] | {name: value} for name in ("c", "new", *texts) for value in oddities]
    probes = [*records[:50], *odd, {"c": 0.95}]
    together, singly = (SREClassifier(nominal=["shop"]).partial_fit(records, y) for _ in range(2))
    scores = [singly.predict_proba([probe])[0] for probe in probes]
    assert np.array_equal(scores, together.predict_proba(probes))

    later, labels = probes * 2 + records[:1000], [False] * 2 * len(probes) + y[:1000]
    together.partial_fit(later, labels)
    for record, label in zip(later, labels, strict=True):
        singly.partial_fit([record], [label])
    assert singly.model_.columns == together.model_.columns
    assert np.array_equal(singly.predict_proba(probes), together.predict_proba(probes))


def test_one_dict_may_have_numbers_for_keys():
    X = np.random.default_rng(0).random((1000, 2))
    records = [dict(enumerate(row)) for row in X.tolist()]
    model = SREClassifier().fit(records, X[:, 0] > 0.9)
    scores = [model.predict_proba([record])[0] for record in records[:50]]
    assert np.array_equal(scores, model.predict_proba(records[:50]))


def test_scoring_one_dict_keeps_no_long_text():
    model = SREClassifier().fit([{"note": "a"}, {"note": "b"}], [0, 1])
    note = "word " * 1000
    references = sys.getrefcount(note)
    model.predict([{"note": note}])
    assert sys.getrefcount(note) == references


def test_a_saved_or_pickled_estimator_goes_on_alike(data, tmp_path):
    frame, y = data
    model = SREClassifier(chunk_size=700, drop=["country"]).partial_fit(frame[:2500], y[:2500])
    model.set_params(grace_period=50).save(tmp_path / "model.sre")
    copies = SREClassifier.load(tmp_path / "model.sre"), pickle.loads(pickle.dumps(model))
    expected = model.partial_fit(frame[2500:], y[2500:]).predict_proba(frame)
    for copy in copies:
        assert (copy.chunk_size, copy.grace_period, *copy.classes_) == (700, 50, "fraud", "ok")
        assert np.array_equal(
            copy.partial_fit(frame[2500:], y[2500:]).predict_proba(frame), expected
        )


def test_it_answers_only_after_its_first_partial_fit():
    with pytest.raises(NotFittedError):
        SREClassifier().predict([[1.0]])
    assert SREClassifier().partial_fit([[1.0]], [1]).predict_proba([[1.0]]).tolist() == [[1, 0]]


def test_several_classes():
    X = np.random.default_rng(0).random((6000, 2))
    y = np.select([X[:, 0] > 0.93, X[:, 1] > 0.93], ["b", "a"], "normal")
    model = SREClassifier().fit(X, y)
    probes = [[0.5, 0.99], [0.99, 0.5], [0.3, 0.3]]
    assert model.predict(probes).tolist() == model.classes_.tolist() == ["a", "b", "normal"]
    assert model.predict_proba(probes).argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ({"a": 1}, [0], "put it in a list"),
        ([{"a": 1}, [1]], [0, 1], "make every row a dict"),
        ([{"a": 1}], [0, 1], "1 rows and y has 2"),
        ([{"a": 1}], [2], "pass every class"),
        (pd.DataFrame({"b": [1]}), [0], "none of the model's features"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], "same name"),
    ],
)
def test_a_mistake_names_its_cause(X, y, cause):
    model = SREClassifier().fit([{"a": 1}, {"a": 2}], [0, 1])
    with pytest.raises(UserError, match=cause):
        model.partial_fit(X, y)


def test_the_manuals_examples(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    first, second = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(first + second, {})
