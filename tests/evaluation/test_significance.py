"""The statistics give the paper's Tables 6 to 8 from its Table 5."""

import numpy as np
import pytest
from scipy import stats

from sre.evaluation import significance
from worker.reproduce.experiments import METHODS, SYNTHETIC
from worker.reproduce.sheets import published

STREAMS = (*SYNTHETIC, "elec")
TABLE_6 = {
    "accuracy": [3.000, 4.875, 4.125, 6.125, 6.125, 1.625, 2.125],
    "f1": [5.750, 3.375, 5.000, 4.500, 4.875, 3.500, 1.000],
    "g_mean": [6.125, 3.875, 5.625, 3.250, 3.875, 4.125, 1.125],
    # The paper prints 2.375 for SMOTE, but seven ranks must add up to 28.
    "recall_minority": [6.125, 4.375, 5.875, 3.375, 1.500, 4.625, 2.125],
    "auc": [2.625, 5.125, 5.750, 6.750, 3.875, 2.625, 1.250],
    "recall_majority": [1.750, 4.500, 4.250, 6.000, 6.375, 2.625, 2.500],
}
TABLE_7 = {
    "f1": [4.750, 2.375, 4.000, 3.500, 3.875, 2.500],
    "g_mean": [5.000, 2.750, 4.500, 2.125, 2.750, 3.000],
    "auc": [1.375, 3.875, 4.500, 5.500, 2.625, 1.375],
}


def table_5_ranks(metric):
    return significance.ranks(-published(5, metric, STREAMS, "ranks"))


@pytest.mark.parametrize("metric", TABLE_6)
def test_table_6(metric):
    assert table_5_ranks(metric).mean(axis=0).tolist() == TABLE_6[metric]


@pytest.mark.parametrize("metric", TABLE_7)
def test_table_7(metric):
    *rivals, sre = table_5_ranks(metric).mean(axis=0)
    assert (rivals - sre).tolist() == TABLE_7[metric]
    assert significance.friedman(table_5_ranks(metric)) < 0.05
    assert significance.critical_difference(8, 7) == pytest.approx(2.849, abs=0.001)


def test_the_papers_chunk_sizes_do_not_differ():
    assert significance.friedman(published(3, "auc", STREAMS, "ranks")) > 0.05


@pytest.mark.parametrize(
    ("metric", "rival", "p"),
    [("f1", "OOB", 0.0039), ("g_mean", "SMOTE", 0.0078), ("auc", "UB", 0.0039)],
)
def test_table_8(metric, rival, p):
    scores = dict(zip(METHODS, published(5, metric, STREAMS).T, strict=True))
    assert significance.wilcoxon(scores["SRE"], scores[rival]) == pytest.approx(p, abs=5e-5)


def test_ties_share_ranks_and_an_undefined_score_is_last():
    assert significance.ranks(np.array([[5, np.nan, 7, 5]])).tolist() == [[2.5, 4, 1, 2.5]]


def test_anova_agrees_with_the_simpler_tests_that_it_contains():
    random = np.random.default_rng(0)
    one_stream, two_levels = random.random((1, 4, 6)), random.random((8, 2, 1))
    assert significance.anova(one_stream)[:2] == pytest.approx(stats.f_oneway(*one_stream[0])[:2])
    t, p = stats.ttest_rel(*two_levels[..., 0].T)
    assert significance.anova(two_levels) == pytest.approx((t**2, p, t**2 / (t**2 + 7)))
