"""Small streams, and a way to run the learner over them."""

import numpy as np

from sre.paper.ensemble import Ensemble
from sre.settings import LearnerSettings

PAPER = LearnerSettings(preset="paper")


def corner(rows, features=3, seed=0):
    """Positive, at 8%, where the first two features are both small."""
    X = np.random.default_rng(seed).random((rows, features))
    return X, (X[:, 0] + X[:, 1] < 0.4).astype(np.int64)


def run(X, y, nominal=(), classes=2, ensemble=None, block=1000):
    """Test, then train. Returns the ensemble and its predictions."""
    ensemble = ensemble or Ensemble(PAPER, classes)
    flags = np.isin(np.arange(X.shape[1]), nominal)
    predictions = np.zeros(len(y), np.int64)
    for start in range(0, len(y), block):
        rows = slice(start, start + block)
        if start:
            probabilities, predictions[rows] = ensemble.score(X[rows])
            assert np.all((probabilities >= 0) & (probabilities <= 1))
            assert np.allclose(probabilities.sum(axis=1), 1)
        ensemble.learn(X[rows], y[rows], flags)
    return ensemble, predictions


def g_mean(X, y, last=10_000, **options):
    """The geometric mean of the classes' recalls, over the last rows."""
    predictions, y = run(X, y, **options)[1][-last:], y[-last:]
    recalls = [np.mean(predictions[y == label] == label) for label in np.unique(y)]
    return np.prod(recalls) ** (1 / len(recalls))


def state_bytes(ensemble):
    return sum(array.nbytes for array in ensemble.state().values())
