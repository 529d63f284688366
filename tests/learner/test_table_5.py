import numpy as np
import pytest

from producers.streams import STREAMS
from sre.paper.ensemble import Ensemble
from tests.learner.streams import PAPER

TABLE_5 = {
    "sea_s": (84.4, 62.2),
    "sea_g": (85.1, 56.5),
    "sea_sr": (84.3, 63.0),
    "hyper": (73.5, 39.8),
    "rbf_gr": (98.7, 98.4),
    "domain1": (99.0, 98.1),
    "domain2": (96.0, 94.2),
}


@pytest.mark.parametrize("name", TABLE_5)
def test_g_mean_and_f1_are_near_the_papers(name):
    blocks = list(STREAMS[name].blocks(seed=3))
    X, y = np.vstack([b.X for b in blocks]), np.hstack([b.y for b in blocks]).astype(np.int64)
    model, scores = Ensemble(PAPER), []
    for chunk, labels in zip(np.split(X, len(y) // 1000), y.reshape(-1, 1000), strict=True):
        model.learn(chunk[:700], labels[:700], np.zeros(X.shape[1], np.bool_))
        predicted, truth = model.score(chunk[700:])[1] == 1, labels[700:] == 1
        g_mean = np.sqrt(predicted[truth].mean() * (~predicted[~truth]).mean())
        scores.append((g_mean, 2 * predicted[truth].sum() / (predicted.sum() + truth.sum())))
    lead = 100 * np.mean(scores, axis=0) - TABLE_5[name]
    assert (lead.mean() if name == "hyper" else lead.min()) > -2.5
