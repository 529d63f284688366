"""Kinds of input that broke other learners, through the estimator, `sre evaluate` and the worker.

ARFF and the place of the label column are in test_files.py.
"""

import json
import math

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from producers.formats import MSGPACK
from sre import SREClassifier
from sre.fields import spelling
from sre.metrics import Tally
from sre.model_file import Snapshot, read_model_file
from sre.records import read_records
from sre.scored import Scored
from sre.snapshot import pack
from sre.table import Column
from tests.core.test_engine import new_engine, run
from tests.inputs.helpers import evaluated, write_json_lines


def stream(rows, seed=0, share=0.08):
    """Positive where `a` is high. `b` is noise."""
    pairs = np.random.default_rng(seed).random((rows, 2)).tolist()
    return [{"a": a, "b": b, "label": int(a > 1 - share)} for a, b in pairs]


def without(records, name):
    return [{key: value for key, value in r.items() if key != name} for r in records]


def scores(model, records):
    tables = read_records(records, model.fields).tables
    found = Scored.join([model.score(table) for table in tables]).scores
    assert ((found >= 0) & (found <= 1)).all()
    return found


def auc(model, records):
    return roc_auc_score([record["label"] for record in records], scores(model, records))


def through_worker(records, **options):
    engine = new_engine(**options)
    outbox = run(engine, list(map(MSGPACK.encode, records)))
    predictions = list(map(MSGPACK.decode, outbox.predictions))
    assert len(predictions) == len(records)
    assert all(0 <= prediction["score"] <= 1 for prediction in predictions)
    return engine.trainer.model, predictions, list(map(json.loads, outbox.metrics))


PROBES = stream(1000, seed=1)


@pytest.fixture(params=["estimator", "evaluate", "worker"])
def train(request, tmp_path):
    """Gives the model that has learned some records."""

    def estimator(records, **options):
        labels = [int(spelling(record["label"])) for record in records]
        return SREClassifier(**options).partial_fit(records, labels).model_

    def evaluate(records, **options):
        flags = [
            f"--{name.replace('_', '-')}={','.join(value) if isinstance(value, tuple) else value}"
            for name, value in options.items()
        ]
        path, saved = write_json_lines(tmp_path / "rows.jsonl", records), tmp_path / "model.sre"
        assert evaluated(path, "--save", saved, *flags)["rows"] == len(records)
        return read_model_file(saved, Snapshot)[0]

    def worker(records, **options):
        return through_worker(records, **options)[0]

    return {"estimator": estimator, "evaluate": evaluate, "worker": worker}[request.param]


def test_a_start_with_no_positives(train):
    quiet = [record for record in stream(4000, seed=2) if not record["label"]][:3000]
    assert scores(train(quiet), PROBES).max() < 0.1
    assert auc(train(quiet + stream(4000)), PROBES) > 0.97


@pytest.mark.parametrize("positives", [1, 2])
def test_chunks_with_one_or_two_positives(train, positives):
    records = [r | {"a": r["a"] * 0.8, "label": 0} for r in stream(12_000)]
    for record in records[100 :: 1000 // positives]:
        record.update(a=0.92 + 0.08 * record["b"], label=1)
    assert auc(train(records), PROBES) > 0.85


def test_the_worker_answers_before_any_training():
    (first,) = through_worker(stream(1))[1]
    assert (first["prediction"], first["warming_up"]) == (0, True)


def test_a_feature_is_ignored_while_absent_and_used_once_it_has_values(train):
    early = [r | {"a": None, "never": None} for r in stream(5000, seed=2)]
    model = train(early + [r | {"never": None} for r in stream(6000)])
    assert set(model.columns) == {Column("a"), Column("b")}
    assert auc(model, PROBES) > 0.97


def test_almost_constant_features_and_wild_values(train):
    def widened(records):
        still = dict.fromkeys((f"c{n}" for n in range(128)), 1.0)
        return [r | still | {f"c{i % 128}": 1 + 1e-12 * (i % 3)} for i, r in enumerate(records)]

    records = widened(stream(3000))
    for place, wild in enumerate([1e200, 1e308, -1e308, math.inf, -math.inf]):
        records[100 + 400 * place].update(a=wild, b=wild, c5=wild)
    model = train(records)
    assert np.isfinite(scores(model, records)).all()
    assert auc(model, widened(PROBES)) > 0.97


@pytest.mark.parametrize(("scale", "shift"), [(1e9, 0), (1, 1e12)])
def test_units_do_not_matter(train, scale, shift):
    def moved(records):
        return [record | {"a": record["a"] * scale + shift} for record in records]

    assert auc(train(moved(stream(4000))), moved(PROBES)) > 0.98


def test_features_that_vanish_or_appear_and_keys_in_another_order(train):
    records = without(stream(3000, seed=2), "a") + without(stream(6000), "b")
    model = train(records)
    assert auc(model, without(PROBES, "b")) > 0.97
    backwards = train([dict(reversed(r.items())) if i % 2 else r for i, r in enumerate(records)])
    assert np.array_equal(scores(backwards, PROBES), scores(model, PROBES))


@pytest.mark.parametrize("nominal", [(), ("code",)])
def test_category_codes(train, nominal):
    def coded(records):
        rare, common = (4_000_000_000, "a"), (7, 4_000_000_001, 3_999_999_999, "b")
        if not nominal:
            rare, common = ("a",), common
        choices = [rare if record["label"] else common for record in records]
        pairs = zip(without(records, "a"), choices, strict=True)
        return [r | {"code": codes[i % len(codes)]} for i, (r, codes) in enumerate(pairs)]

    model = train(coded(stream(4000)), **({"nominal": nominal} if nominal else {}))
    assert (Column("code") in model.columns) == (not nominal)
    assert auc(model, coded(PROBES)) > 0.99


def test_text_that_is_unique_in_every_row(train):
    def size(model):
        return len(pack(Snapshot(model=model.state())))

    records = [record | {"note": f"note {i}"} for i, record in enumerate(stream(24_000))]
    short, long = (train(records[:rows], memory_blocks=5) for rows in (12_000, 24_000))
    assert size(long) < 1.3 * size(short)
    assert auc(long, [r | {"note": f"new {i}"} for i, r in enumerate(PROBES)]) > 0.97


def test_a_model_saved_with_changed_settings(train, tmp_path):
    model = train(stream(3000), chunk_size=400, ensemble_size=3, tie_threshold=0.2, drop=("b",))
    (path := tmp_path / "again.sre").write_bytes(pack(Snapshot(model=model.state())))
    loaded = SREClassifier.load(path)
    assert (loaded.chunk_size, loaded.ensemble_size, loaded.tie_threshold) == (400, 3, 0.2)
    assert loaded.drop == ("b",)
    assert np.array_equal(loaded.predict_proba(PROBES)[:, 1], scores(model, PROBES))


def test_a_window_without_positives_has_undefined_metrics(tmp_path):
    records = stream(100) + [record for record in stream(2600, seed=2) if not record["label"]]
    backtest = evaluated(write_json_lines(tmp_path / "rows.jsonl", records))
    for metrics in backtest, through_worker(records)[2][-1]["prequential"]:
        assert [metrics[name] for name in ("recall_minority", "g_mean", "auc")] == [None] * 3
        assert metrics["recall_majority"] > 0.9


def test_tiny_scores_that_are_perfectly_ranked_have_an_auc_of_1():
    labels = (np.arange(1000) >= 990).astype(np.int64)
    tally = Tally.of(labels, np.zeros(1000, np.int64), np.linspace(1e-6, 9e-4, 1000), 2)
    assert tally.metrics()["auc"] == 1


def test_labels_and_numbers_in_any_spelling(train):
    records = stream(3000)
    spelt = [
        {"a": repr(r["a"]), "b": r["b"], "label": (int, str, float, bool)[i % 4](r["label"])}
        for i, r in enumerate(records)
    ]
    assert np.array_equal(scores(train(spelt), PROBES), scores(train(records), PROBES))


@pytest.mark.parametrize("shares", [(0.92, 0.08), (0.08, 0.92)])
def test_the_score_stays_with_the_positive_class_when_the_classes_swap_sizes(train, shares):
    def skewed(rows, share, seed):
        random = np.random.default_rng(seed)
        labels = (random.random(rows) < share).astype(int).tolist()
        return [{"a": random.normal(3 * y), "b": random.random(), "label": y} for y in labels]

    model = train(skewed(3000, shares[0], 0) + skewed(5000, shares[1], 1))
    assert auc(model, skewed(1000, 0.5, 2)) > 0.93
    assert model.ensemble.reused > 0
