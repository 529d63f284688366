"""Each preset beside MOA's ensembles of ten Hoeffding trees, test-then-train on the same rows.

MOA is charged for its learning thread alone, not for its garbage collector or compiler.
"""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import sre
from benchmarks.harness import PEER_SOURCES, Comparison, peer_file, run
from producers.streams import STREAMS
from sre.arrays import Floats, Ints

BATCH_ROWS = 1000
WARM_UP_ROWS = 30_000
FOREST_ROWS = 60_000  # It is slow, and only gets slower as its trees grow.


def comparisons() -> Iterator[Comparison]:
    for name in ("sea_s", "hyper"):
        blocks = list(STREAMS[name].blocks())
        X = np.concatenate([block.X for block in blocks])
        y = np.concatenate([block.y for block in blocks])
        bagging = {"MOA OzaBag, ten trees": partial(moa, X, y, "meta.OzaBag -s 10")}
        yield Comparison(name, {"SRE, paper preset": partial(ours, X, y, "paper")} | bagging)
        first = X[:FOREST_ROWS], y[:FOREST_ROWS]
        forest = {"MOA ARF, ten trees": partial(moa, *first, "meta.AdaptiveRandomForest -s 10")}
        default = {"SRE, default preset": partial(ours, X, y, "default")}
        yield Comparison(name, default | bagging | forest)


def ours(X: Floats, y: Ints, preset: str) -> float:
    with threadpool_limits(1):
        _test_then_train(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS], preset)
        start = time.process_time()
        _test_then_train(X, y, preset)
        return len(y) / (time.process_time() - start)


def _test_then_train(X: Floats, y: Ints, preset: str) -> None:
    model = sre.SREClassifier(preset=preset, random_state=0)
    for start in range(0, len(y), BATCH_ROWS):
        batch = slice(start, start + BATCH_ROWS)
        if start:
            model.predict_proba(X[batch])
        model.partial_fit(X[batch], y[batch])


def moa(X: Floats, y: Ints, learner: str) -> float:
    seconds, _accuracy = run_moa(X, y, learner).splitlines()[-1].split()
    return len(y) / float(seconds)


def run_moa(X: Floats, y: Ints, *arguments: object) -> str:
    """What TimeMoa prints, given these rows and the rest of its arguments."""
    jar = peer_file("lib/*/site-packages/capymoa/jar/moa.jar")
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows")
        np.column_stack([X, y]).astype(">f8").tofile(rows)
        java = ("java", "-Xmx3g", "-cp", jar)
        return run(*java, PEER_SOURCES / "TimeMoa.java", rows, X.shape[1], *arguments)
