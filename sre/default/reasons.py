"""Why a row scored high: how far its log-odds fall when a column takes ordinary values."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.default.detector import Detector

ORDINARY_ROWS = 6
CANDIDATES = 20  # Only the columns that matter most to the model are tried.
EXAMPLES = 200  # That importance is averaged over.
VALUES_AT_ONCE = 200_000


def contributions(detector: Detector, X: Floats, owners: Ints) -> Floats:
    """[row, raw column], for encoded rows. `owners` gives each encoded column's raw one."""
    concept, width = detector.concepts[0], len(owners)
    promise = np.bincount(owners, concept.promise())
    raised = np.zeros((len(X), len(promise)))
    ordinary = concept.examples.typical_negatives(ORDINARY_ROWS)
    if not (width and len(ordinary)):
        return raised
    tried = np.argsort(-promise, kind="stable")[:CANDIDATES]
    swapped = (owners == tried[:, None])[:, None, :]
    step = 1 + VALUES_AT_ONCE // (swapped.size * ORDINARY_ROWS)
    for start in range(0, len(X), step):
        rows = X[start : start + step, :width].copy()
        variants = np.where(swapped, ordinary, rows[:, None, None, :])
        margins = detector.margins(variants.reshape(-1, width)).reshape(variants.shape[:-1])
        falls = detector.margins(rows)[:, None, None] - margins
        raised[start : start + step, tried] = falls.mean(axis=2)
    return raised


def importance(detector: Detector, owners: Ints) -> Floats:
    examples = detector.concepts[0].examples
    raised = contributions(detector, examples.X[examples.y][-EXAMPLES:], owners)
    sums: Floats = np.maximum(raised, 0).sum(axis=0)
    return sums
