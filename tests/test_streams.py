import numpy as np
import pytest

from producers.streams import STREAMS, Block
from sre.errors import UserError

# G-mean, F1 and AUC of predicting the noise-free label, from independent prototypes.
CEILINGS = {
    "sea_s": (87.6, 65.5, 88.0),
    "sea_g": (90.1, 58.7, 90.1),
    "sea_sr": (87.8, 65.7, 88.2),
    "hyper": (95.1, 75.2, 95.1),
    "rbf_gr": (100, 100, 100),
    "domain1": (100, 100, 100),
    "domain2": (100, 100, 100),
}

every_stream = pytest.mark.parametrize("name", STREAMS)


def whole(name, **options):
    return Block(*map(np.concatenate, zip(*STREAMS[name].blocks(**options), strict=True)))


@every_stream
def test_ceiling_under_the_papers_holdout(name):
    labels = np.concatenate([(block.y, block.ideal) for block in STREAMS[name].blocks()], axis=1)
    y, ideal = labels.reshape(2, -1, 1000)[:, :, 700:]
    hits = (y & ideal).sum(axis=1)
    recall = hits / y.sum(axis=1)
    specificity = ((1 - y) & (1 - ideal)).sum(axis=1) / (1 - y).sum(axis=1)
    f1 = 2 * hits / (y + ideal).sum(axis=1)
    ceiling = np.mean([np.sqrt(recall * specificity), f1, (recall + specificity) / 2], axis=1)
    assert 100 * ceiling == pytest.approx(CEILINGS[name], abs=1)


@every_stream
@pytest.mark.parametrize("rows", [1, 9001])
def test_blocks_are_ready_for_kernels(name, rows):
    blocks = list(STREAMS[name].blocks(rows))
    assert sum(len(block.y) for block in blocks) == rows
    for X, y, ideal in blocks:
        assert X.shape == (len(y), len(STREAMS[name].features))
        assert (X.dtype, y.dtype, ideal.dtype) == (np.float64, np.int64, np.int64)
        assert X.flags.c_contiguous


@every_stream
def test_the_seed_decides_the_rows(name):
    first, again, other = (whole(name, rows=9000, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first.X, other.X)


@every_stream
@pytest.mark.parametrize("share", [0.005, 0.08, 0.5])
def test_minority_share(name, share):
    rows = 40_000
    y = whole(name, rows=rows, minority_share=share).y
    assert y.mean() == pytest.approx(share, abs=4 * np.sqrt(share / rows))


@every_stream
def test_an_endless_stream_starts_at_once(name):
    assert len(next(STREAMS[name].blocks(rows=10**15)).y) < 10_000


def test_sea_changes_threshold_exactly_at_its_drifts():
    X, _, ideal = whole("sea_sr", rows=50_000)
    assert STREAMS["sea_sr"].drifts(50_000) == [10_000, 20_000, 30_000, 40_000]
    thresholds = np.repeat([8, 9, 7, 9.5, 8], 10_000)
    np.testing.assert_array_equal(ideal, X[:, 0] + X[:, 1] <= thresholds)


def test_gradual_drift_follows_a_sigmoid_that_scales_with_the_length():
    rows, width = 2 * STREAMS["sea_g"].rows, 2 * 20_000
    X, _, ideal = whole("sea_g", rows=rows, minority_share=0.5)
    drift = STREAMS["sea_g"].drifts(rows)[0]
    total = X[:, 0] + X[:, 1]
    # Between the first two thresholds, a row's label tells which concept drew it.
    odds_ratio = (1 / 0.405) / (1 / 0.68)
    for offset in (-width // 2, 0, width // 2):
        near = (abs(np.arange(rows) - drift - offset) < 3000) & (total > 8) & (total <= 9)
        odds = np.exp(4 * offset / width) * odds_ratio
        assert ideal[near].mean() == pytest.approx(odds / (1 + odds), abs=0.05)


@pytest.mark.parametrize(("name", "cells"), [("domain1", 3), ("domain2", 5)])
def test_checkerboards_flip_then_grow_then_return(name, cells):
    X, y, _ = whole(name, rows=8000)
    side = np.repeat([1, 1, cells, 1], 2000)
    flipped = np.repeat([False, True, False, False], 2000)
    cell = np.floor(X / side[:, None] * cells)
    np.testing.assert_array_equal(y, (cell.sum(axis=1) % 2 == 0) != flipped)
    assert len(np.unique(cell, axis=0)) == cells**2 - 1
    assert not (cell == cells // 2).all(axis=1).any()


def test_only_ten_of_the_hyperplanes_weights_move():
    X, _, ideal = whole("hyper", rows=200_000, minority_share=0.5)
    early, late = (
        np.linalg.lstsq(X[rows] - 0.5, ideal[rows] - 0.5)[0]
        for rows in (slice(20_000), slice(-20_000, None))
    )
    assert np.corrcoef(early[10:], late[10:])[0, 1] > 0.9
    assert np.corrcoef(early[:10], late[:10])[0, 1] < 0.9


def test_rbf_concepts_recur():
    X = whole("rbf_gr", rows=50_000).X
    means = X.reshape(5, 10_000, -1)[:, 3000:7000].mean(axis=1)
    same_as_first = np.linalg.norm(means - means[0], axis=1) < 0.15
    assert same_as_first.tolist() == [True, False, True, False, True]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rows": 0}, "rows"),
        ({"rows": 2.5}, "rows"),
        ({"seed": -1}, "seed"),
        ({"minority_share": 0}, "minority share"),
        ({"minority_share": 8}, "minority share"),
        ({"minority_share": float("nan")}, "minority share"),
    ],
)
def test_bad_arguments_are_refused_before_iteration(options, cause):
    with pytest.raises(UserError, match=cause):
        STREAMS["sea_s"].blocks(**options)
