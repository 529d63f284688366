"""Each preset beside MOA's ensembles of ten Hoeffding trees, test-then-train on the same rows.

MOA is charged for its learning thread alone, not for its garbage collector or compiler.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.harness import PEER_SOURCES, Figure, peer_file, run
from benchmarks.library import data
from benchmarks.library.timing import beside, in_batches, rate
from producers.streams import BLOCK_ROWS, STREAMS
from sre.arrays import Floats, Ints
from sre.learners import compile_kernels

PAPER_ROWS = {"sea_s": 400_000, "hyper": 100_000}
UNSEEN_ROWS = {3: 200_000, 50: 50_000, 500: 10_000}  # By features. MOA takes seconds for each.
SMALL_ROWS = 5000


def beside_moa() -> Iterator[Figure]:
    compile_kernels()
    for case, X, y in _cases():
        peers = {"MOA OzaBag": partial(_moa_rate, X, y, "meta.OzaBag")}
        if case in PAPER_ROWS:  # The forest is slow, and slower as it grows, so it gets a tenth.
            first = X[: len(y) // 10], y[: len(y) // 10]
            peers["MOA ARF"] = partial(_moa_rate, *first, "meta.AdaptiveRandomForest")
        yield from beside(f"{case}, {len(y):,} rows", partial(rate, in_batches(X, y)), peers)


def _cases() -> Iterator[tuple[str, Floats, Ints]]:
    for name, rows in PAPER_ROWS.items():
        X, y, _ = zip(*islice(STREAMS[name].blocks(), rows // BLOCK_ROWS), strict=True)
        yield name, np.concatenate(X), np.concatenate(y)
    for features, rows in UNSEEN_ROWS.items():
        for share in 0.08, 0.001:
            yield f"{features} features, {share:.1%}", *data.numbers(rows, features, share)
    yield f"3 features, {data.SHARE:.1%}", *data.numbers(SMALL_ROWS, 3)


def _moa_rate(X: Floats, y: Ints, learner: str) -> float:
    seconds, _accuracy = run_moa(X, y, f"{learner} -s 10").splitlines()[-1].split()
    return len(y) / float(seconds)


def run_moa(X: Floats, y: Ints, *arguments: object) -> str:
    """What TimeMoa prints, given these rows and the rest of its arguments."""
    jar = peer_file("lib/*/site-packages/capymoa/jar/moa.jar")
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows")
        np.column_stack([X, y]).astype(">f8").tofile(rows)
        java = ("java", "-Xmx3g", "-cp", jar)
        return run(*java, PEER_SOURCES / "TimeMoa.java", rows, X.shape[1], *arguments)
