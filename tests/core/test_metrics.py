import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle

from sre.metrics import MAX_DISTINCT_SCORES, Tally, pool

bits = st.integers(0, 1)
outcomes = st.lists(
    st.tuples(bits, bits, st.sampled_from([0, 1e-9, 0.25, 0.5, 0.7, 1])), max_size=40
)


def tally(rows, classes=2):
    labels, predictions, scores = np.array(rows, float).reshape(-1, 3).T
    return Tally.of(labels.astype(np.int64), predictions.astype(np.int64), scores, classes)


@given(outcomes)
def test_metrics_match_scikit_learn(rows):
    rows = [(0, 1, 0.5), (1, 0, 0.5), *rows]
    labels, predictions, scores = zip(*rows, strict=True)
    majority, minority = oracle.recall_score(labels, predictions, average=None)
    assert tally(rows).metrics() == pytest.approx(
        {
            "accuracy": oracle.accuracy_score(labels, predictions),
            "precision": oracle.precision_score(labels, predictions),
            "f1": oracle.f1_score(labels, predictions),
            "g_mean": (majority * minority) ** 0.5,
            "auc": oracle.roc_auc_score(labels, scores),
            "average_precision": oracle.average_precision_score(labels, scores),
            "recall_minority": minority,
            "recall_majority": majority,
        }
    )


@given(outcomes, outcomes)
def test_pooling_equals_tallying_together(first, second):
    assert pool([tally(first), tally(second)]).metrics() == pytest.approx(
        tally(first + second).metrics()
    )


def test_undefined_metrics_are_none():
    assert set(tally([]).metrics().values()) == {None}
    defined = {k: v for k, v in tally([(0, 0, 0.1)]).metrics().items() if v is not None}
    assert defined == {"accuracy": 1, "recall_majority": 1}


def test_a_large_pool_is_bounded_and_keeps_tiny_scores_apart():
    random = np.random.default_rng(0)
    scores = random.random(400_000) * 1e-4
    labels = (random.random(len(scores)) < scores * 2000).astype(np.int64)
    pooled = pool([Tally.of(labels, labels, scores, 2)])
    assert len(pooled.negative_scores.values) <= MAX_DISTINCT_SCORES
    assert pooled.metrics()["auc"] == pytest.approx(oracle.roc_auc_score(labels, scores), abs=1e-5)


def test_each_class_has_its_recall():
    rows = [
        (0, 0, 0.1),
        (0, 2, 0.6),
        (1, 1, 0.9),
        (2, 1, 0.8),
        (2, 2, 0.7),
        (2, 2, 0.7),
        (2, 0, 0.2),
    ]
    metrics = tally(rows, 4).metrics(("ok", "theft", "fault", "absent"))
    assert metrics["recall"] == {"ok": 0.5, "theft": 1, "fault": 0.5, "absent": None}
    assert metrics["g_mean"] == pytest.approx(0.25 ** (1 / 3))
    assert metrics["recall_minority"] == 4 / 5
