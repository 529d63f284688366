"""Average precision on public files, test-then-train, beside boosting and a random forest.

Each learner is measured from row 1,000. Using a label at once is an advantage, so the default and
the forest run both that way and as boosting does, learning once in 1,000 rows.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from benchmarks.harness import Figure
from benchmarks.library.learner import run_moa
from benchmarks.quality.replay import file_table, replay
from sre.arrays import Floats
from sre.default import drift
from sre.default.corrector import Corrector
from sre.model import Model
from sre.table import Table

BLOCK = 1000
WINDOW = 20_000


def figures() -> Iterator[Figure]:
    tables = {
        "electricity": file_table("electricity.csv.gz"),
        "bank": file_table("bank-additional-full.csv.gz", drop=("duration",)),
        "smtp": file_table("smtp.csv.gz"),
        "ozone": file_table("onehr.data.gz", drop=("x1",), header=False),
    }
    results = defaultdict(list)
    for name, table in tables.items():
        for learner, scores in contestants(table):
            precision = 100 * average_precision_score(table.labels[BLOCK:], scores[BLOCK:])
            results[learner].append(precision)
            yield Figure(f"{name}, {learner}", precision, "%")
    for learner, precisions in results.items():
        yield Figure(f"mean, {learner}", float(np.mean(precisions)), "%")


def contestants(table: Table) -> Iterator[tuple[str, Floats]]:
    yield "default preset", replay(table).scored.scores
    with (
        patch.object(Model, "early_rows", None),
        patch.object(drift, "SURPRISE", np.inf),
        patch.object(Corrector, "correct", return_value=[]),
    ):
        unhurried = replay(table).scored.scores
    yield "default preset, once a chunk", unhurried
    yield "paper preset", replay(table, preset="paper").scored.scores
    yield "refitted boosting", _boosting(table)
    yield "MOA adaptive random forest", _forest(table, BLOCK)
    yield "the forest, with each label at once", _forest(table, 1)
    yield "the previous label", np.roll(table.labels, 1) * 1.0


def _one_hot(table: Table) -> Floats:
    pairs = zip(table.columns, table.values.T[:, :, None], strict=True)
    return np.hstack([x == np.unique(x) if column.nominal else x for column, x in pairs]) * 1.0


def _boosting(table: Table) -> Floats:
    X, y, scores = _one_hot(table), table.labels, np.zeros(len(table))
    for start in range(BLOCK, len(y), BLOCK):
        past, block = slice(max(0, start - WINDOW), start), slice(start, start + BLOCK)
        if y[past].any():
            model = HistGradientBoostingClassifier(
                max_iter=60, class_weight="balanced", early_stopping=False, random_state=0
            )
            with threadpool_limits(1):
                scores[block] = model.fit(X[past], y[past]).predict_proba(X[block])[:, 1]
    return scores


def _forest(table: Table, block: int) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        scores = Path(folder, "scores")
        run_moa(_one_hot(table), table.labels, "meta.AdaptiveRandomForest -s 10", scores, block)
        return np.nan_to_num(np.fromfile(scores, ">f8").astype(np.float64))
