"""Calibration, objectives, the alert rate, drift events and reasons."""

import json

import msgspec
import numpy as np
import pytest

from benchmarks.quality.default import calibration_error, worst_miss
from benchmarks.quality.replay import replay, stream, table_of
from sre import SREClassifier
from sre.errors import UserError
from sre.explanations import importance
from sre.gate import AlertGate
from sre.model import Model
from sre.scored import Scored
from sre.settings import LearnerSettings
from sre.windower import Windower
from tests.core.test_engine import encode, new_engine, new_trainer, run
from tests.learner.streams import corner
from worker.core.engine import Engine, Role
from worker.core.journal import unpack_entry
from worker.settings import Application, WorkerSettings


def events(X, y=None):
    labels = [{}] * len(X) if y is None else [{"label": label} for label in y.tolist()]
    rows = zip(X.tolist(), labels, strict=True)
    return [encode(dict(zip("abcdefgh", row, strict=False)) | label) for row, label in rows]


def answers(outbox):
    return list(map(msgspec.msgpack.decode, outbox.predictions))


def flags(outbox):
    return np.array([answer["prediction"] for answer in answers(outbox)])


@pytest.mark.parametrize("share", [0.08, 0.005])
def test_scores_are_calibrated(share):
    found = replay(stream("sea_s", 7, 120_000, share))
    scores, y = found.scored.scores[1000:], found.labels[1000:]
    assert calibration_error(scores, y) < 0.25
    assert scores.sum() == pytest.approx(y.sum(), rel=0.1)


def test_each_objective_wins_on_its_own_measure():
    random = np.random.default_rng(0)
    X = random.normal(size=(30_000, 2))
    table = table_of(X, (X[:, 0] + random.normal(size=len(X)) > 2.6).astype(np.int64))
    g_mean, f1, costly = (replay(table, objective=name) for name in ("g-mean", "f1", 9))
    assert g_mean.pooled()["g_mean"] > f1.pooled()["g_mean"] + 0.1
    assert f1.pooled()["f1"] > g_mean.pooled()["f1"] + 0.1
    assert np.array_equal(costly.scored.predictions, costly.scored.scores > 0.1)


@pytest.mark.parametrize("wrong", [{"objective": "auc"}, {"objective": -1}, {"objective": "nan"}])
def test_a_wrong_objective_is_refused(wrong):
    with pytest.raises(UserError, match="objective"):
        LearnerSettings(**wrong)


@pytest.mark.parametrize("rate", [0.002, 0.05, 0.5])
def test_the_gate_holds_its_rate_through_jumps_and_ties(rate):
    random, rows = np.random.default_rng(0), round(1200 / rate)
    spread = random.random(rows)
    scores = np.concatenate((spread, spread * 1e-7, np.ones(rows), np.zeros(rows), spread))
    flagged = AlertGate().flags(scores, rate)
    assert worst_miss(flagged, rate) < 0.1
    assert np.mean(spread[flagged[:rows]] > 1 - 1.5 * rate) > 0.95


def test_the_alert_rate_holds_after_labels_stop_and_the_scores_move():
    engine, (X, y) = new_engine(alert_rate=0.05), corner(50_000)
    run(engine, events(X[:3000], y[:3000]))
    X[25_000:] /= 3
    assert worst_miss(flags(run(engine, events(X[3000:]))), 0.05) < 0.1


def test_alerts_are_the_same_after_a_restart():
    batch = events(*corner(4000))
    first = run(new_engine(alert_rate=0.03), batch[:2345])
    trainer = new_trainer(alert_rate=0.03)
    for entry in first.journal:
        trainer.apply(unpack_entry(entry))
    second = run(
        Engine(WorkerSettings("events", Application("app")), trainer, Role.ALONE), batch[2345:]
    )
    whole = run(new_engine(alert_rate=0.03), batch)
    assert np.array_equal(np.r_[flags(first), flags(second)], flags(whole))


def test_the_estimator_holds_the_alert_rate_in_the_long_run():
    table, model = stream("sea_s", 7, 70_000), SREClassifier(alert_rate=0.03)
    flagged = []
    for start in range(0, len(table), 1000):
        block = table[start : start + 1000]
        flagged += model.predict(block.values).tolist() if start else []
        model.partial_fit(block.values, block.labels)
    assert np.mean(flagged) == pytest.approx(0.03, rel=0.05)


def test_a_drift_is_reported_once_in_its_chunk_and_the_old_concept_is_recalled():
    X, y = corner(26_000)
    X[12_300:22_500] = 1 - X[12_300:22_500]
    outbox = run(engine := new_engine(), events(X, y))
    reports = list(map(json.loads, outbox.metrics))
    assert [report["chunk"] for report in reports if report["drift"]] == [13, 23]
    assert engine.trainer.model.ensemble.member_ages.min() > 15


@pytest.mark.parametrize("batch", [16_000, 97])
def test_a_sudden_drift_is_learned_before_the_block_is_full(batch):
    X, y = corner(16_000)
    X[15_050:] = 1 - X[15_050:]
    table, windower = table_of(X, y), Windower(Model.from_options({}))
    parts = [windower.feed(table[at : at + batch])[0] for at in range(0, 16_000, batch)]
    scored = Scored.join(parts)
    assert (np.flatnonzero(np.diff(scored.versions[14_000:])) + 14_001)[:2].tolist() == [
        14_700,
        15_368,
    ]
    assert np.mean(scored.predictions[15_368:15_700] == y[15_368:15_700]) > 0.97


def test_a_burst_of_positives_does_not_start_a_concept_of_its_own():
    X, y = corner(11_000)
    y[9670:9700] = 1
    assert replay(table_of(X, y)).scored.predictions[9700:10_000].mean() < 0.2


def test_reasons_name_the_features_that_flagged_each_row():
    X = np.random.default_rng(0).random((12_000, 8))
    by_c, by_f_and_h = X[:, 2] > 0.96, (X[:, 5] < 0.2) & (X[:, 7] < 0.2)
    settings = WorkerSettings("events", Application("app"), reasons=True)
    engine = Engine(settings, new_trainer(), Role.ALONE)
    found = answers(run(engine, events(X, (by_c | by_f_and_h).astype(int))))
    assert all(("reasons" in answer) == answer["prediction"] for answer in found)
    for rows, names in (by_c & ~by_f_and_h, {"c"}), (by_f_and_h & ~by_c, {"f", "h"}):
        reasons = [found[row].get("reasons", []) for row in np.flatnonzero(rows) if row > 6000]
        assert max(map(len, reasons)) == 3
        assert np.mean([set(each[: len(names)]) == names for each in reasons]) > 0.9
    shares = importance(engine.trainer.model)
    assert sum(shares[name] for name in "cfh") > 0.9


def test_the_first_hundred_rows_are_learned_however_they_come():
    table, model = table_of(*corner(2000)), Model.from_options({})
    versions = []
    for start in range(0, 2000, 50):
        model.take(table[start : start + 50])
        versions.append(model.version)
    assert (50 * np.searchsorted(versions, range(1, 7)) + 50).tolist() == [
        100,
        200,
        400,
        800,
        1000,
        2000,
    ]
