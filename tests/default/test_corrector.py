"""The correction of scores by the labels just before them."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from benchmarks.quality.replay import replay, stream, table_of
from sre.default import corrector
from sre.default.corrector import Corrector
from sre.errors import SnapshotError
from sre.evaluation import evaluate
from sre.evaluation.entrants import Entrant
from sre.fields import Fields
from sre.late.entries import Rules
from sre.late.schedule import Reporting
from sre.model import Model
from sre.scored import Scored
from sre.settings import LearnerSettings
from sre.snapshot import pack, unpack
from sre.table import UNLABELLED
from sre.windower import Windower
from tests.core.test_engine import new_engine, new_trainer, run
from tests.default.test_default_promises import answers, events
from worker.core.engine import Engine, Role
from worker.core.journal import unpack_entry
from worker.settings import Application, WorkerSettings


def in_runs(rows, seed=0):
    """Positives come twenty in a row, and the features say little about them."""
    random = np.random.default_rng(seed)
    y = np.repeat(random.random(rows // 20) < 0.1, 20).astype(np.int64)
    return random.normal(size=(rows, 2)) + y[:, None] / 2, y


def corrected(chances, labels):
    probabilities = np.column_stack((1 - chances, chances))
    Corrector().correct(probabilities, labels)
    return probabilities[:, 1]


def naive(chances, labels):
    def odds(positives, rows):
        return np.log((positives + corrector.SMOOTHING) / (rows - positives + corrector.SMOOTHING))

    weights, doubt, gained, past, said = np.zeros(7), corrector.DOUBT * np.eye(7), 0.0, [], []
    for chance, label in zip(chances, labels, strict=True):
        own, inputs = np.log(chance / (1 - chance)), []
        seen, expected, earlier = np.reshape(past[::-1], (-1, 3)).T
        for kept in corrector.SPANS:
            fading = kept ** np.arange(len(past))
            inputs.append(odds(fading @ seen, fading.sum()) - odds(fading @ expected, fading.sum()))
            inputs.append(corrector.SCALE * (1 - kept) * fading @ (own - earlier))
        inputs = np.array([*inputs, corrector.SCALE * own * bool(past)])
        new = 1 / (1 + np.exp(-own - weights @ inputs))
        said.append(new if gained > corrector.NEEDED else chance)
        if label == UNLABELLED:
            past = []
            continue
        gained += np.log(abs(1 - label - new) / abs(1 - label - chance))
        gained = np.clip(gained - corrector.UPKEEP * min(chance, 1 - chance), 0, corrector.ENOUGH)
        doubt = np.linalg.inv(np.linalg.inv(doubt) + new * (1 - new) * np.outer(inputs, inputs))
        weights = weights + doubt @ inputs * (label - new)
        doubt += corrector.WANDER * np.diag(doubt.diagonal() < corrector.DOUBT - 1e-15)
        past.append((label, chance, own))
    return said


def test_the_kernel_agrees_with_a_naive_version():
    X, labels = in_runs(1200)
    labels[[300, 301, 777]] = UNLABELLED
    chances = 1 / (1 + np.exp(2 - X[:, 0]))
    found = corrected(chances, labels)
    assert np.mean(found != chances) > 0.5
    assert found == pytest.approx(naive(chances, labels), abs=1e-4)


def test_scores_that_are_right_are_left_alone():
    random = np.random.default_rng(0)
    chances = random.beta(0.2, 3, 50_000).clip(1e-9)
    assert np.array_equal(corrected(chances, (random.random(50_000) < chances) * 1), chances)


def test_a_score_never_depends_on_its_own_label_or_a_later_one():
    _, labels = in_runs(2000)
    chances = np.full(2000, 0.1)
    for other in 1 - labels[1500:], np.full(500, UNLABELLED):
        changed = corrected(chances, np.r_[labels[:1500], other])
        assert np.array_equal(changed[:1501], corrected(chances, labels)[:1501])


def test_a_burst_of_reports_does_not_raise_the_unlabelled_events_after_it():
    labels = np.r_[in_runs(2000)[1], np.ones(30, np.int64), np.full(100, UNLABELLED)]
    found = corrected(np.full(len(labels), 0.1), labels)
    assert found[-101] > 0.5
    assert np.all(found[-99:] == 0.1)


def test_runs_are_caught_but_not_in_the_holdout_nor_with_late_labels():
    table = table_of(*in_runs(12_000))
    found = replay(table)
    assert average_precision_score(table.labels[1000:], found.scored.scores[1000:]) > 0.8
    assert found.pooled(1000)["f1"] > 0.85
    assert found.holdout("f1") < 45
    delays = Reporting(500), Rules(10**9, False)
    assert evaluate(Model.from_options({}), [table], delays=delays)["f1"] < 0.45


def test_a_tuned_threshold_also_decides_the_corrected_rows():
    entrant = Entrant("sre", LearnerSettings(objective="1e9"), Fields(), tuned=True)
    scored, _ = Windower(entrant).feed(table_of(*in_runs(6000)))
    assert scored.predictions[2000:].mean() < 0.5  # The objective alone would flag every row.


def test_scores_stay_calibrated_when_the_labels_flip():
    found = replay(stream("domain1", 7, 120_000, 0.005))
    assert found.scored.scores[1000:].sum() == pytest.approx(found.labels[1000:].sum(), rel=0.1)


def test_several_rare_classes_keep_their_proportions():
    probabilities = np.tile([0.9, 0.08, 0.02], (1000, 1))
    assert len(Corrector().correct(probabilities, 2 * in_runs(1000)[1]))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities[:, 1] == pytest.approx(4 * probabilities[:, 2])


def test_batching_changes_no_score_of_several_classes():
    X, y = in_runs(4000)
    table, options = table_of(X, y * (1 + (X[:, 1] > 0))), {"classes": ("a", "b", "c")}
    windower = Windower(Model.from_options(options))
    parts = Scored.join([windower.feed(table[at : at + 7])[0] for at in range(0, 4000, 7)])
    assert pack(parts) == pack(replay(table, **options).scored)


def test_corrected_scores_are_the_same_after_a_restart():
    batch = events(*in_runs(4000))
    first, trainer = run(new_engine(), batch[:2345]), new_trainer()
    for entry in first.journal:
        trainer.apply(unpack_entry(entry))
    second = run(
        Engine(WorkerSettings("events", Application("app")), trainer, Role.ALONE), batch[2345:]
    )
    whole = run(new_engine(), batch)
    parts = answers(first) + answers(second)
    assert [each["score"] for each in parts] == [each["score"] for each in answers(whole)]
    assert first.metrics + second.metrics == whole.metrics


def test_an_imported_model_is_not_corrected_for_the_old_ones_errors():
    X, y = in_runs(4020)
    run(engine := new_engine(), events(X[:4000], y[:4000]))
    differs = []
    for rows in slice(4000, 4010), slice(4010, 4020):
        own = engine.trainer.model.ensemble.score(X[rows])[0][:, 1].tolist()
        said = answers(run(engine, events(X[rows], y[rows])))
        differs.append([each["score"] for each in said] != own)
        engine.trainer.ledger.imports_offset += 1
    assert differs == [True, False]


@pytest.mark.parametrize("state", [np.zeros((3, 8)), np.full(corrector.SHAPE, np.nan)])
def test_a_damaged_state_is_refused(state):
    with pytest.raises(SnapshotError):
        unpack(pack({"state": state.tobytes()}), Corrector)
