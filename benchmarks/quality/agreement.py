"""Our VFDT and online bagging beside MOA's, test-then-train row by row on the same rows."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure
from benchmarks.library.learner import run_moa
from producers.streams import STREAMS
from sre.arrays import Floats, Ints
from sre.baselines.bagging import OnlineBagging
from sre.baselines.learner import OnlineLearner
from sre.baselines.vfdt import VFDT
from sre.metrics import Tally
from sre.settings import LearnerSettings

PAIRS = {VFDT: "trees.HoeffdingTree", OnlineBagging: "meta.OzaBag -s 10"}


def figures() -> Iterator[Figure]:
    for name, stream in STREAMS.items():
        X, y, _ = map(np.concatenate, zip(*stream.blocks(), strict=True))
        for kind, command in PAIRS.items():
            scores = _ours(kind(LearnerSettings()), X, y), _moa(command, X, y)
            ours, moa = (Tally.of(y, (each > 0.5) * 1, each, 2).metrics() for each in scores)
            for metric in ("accuracy", "auc"):
                case = f"{name}, {kind.__name__}, {metric}"
                lead = 100 * (ours[metric] - moa[metric])
                yield Figure(case, lead, f"points above MOA's {100 * moa[metric]:.2f}")


def _ours(learner: OnlineLearner, X: Floats, y: Ints) -> Floats:
    nominal = np.zeros(X.shape[1], np.bool_)
    chunks = zip(np.split(X, len(y) // 1000), np.split(y, len(y) // 1000), strict=True)
    return np.concatenate([learner.test_then_train(*chunk, nominal)[0][:, 1] for chunk in chunks])


def _moa(command: str, X: Floats, y: Ints) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        run_moa(X, y, command, scores := Path(folder, "scores"))
        return np.fromfile(scores, ">f8").astype(np.float64)
