"""The report's tables: each of our figures, with the paper's beside it."""

import math
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from sre.arrays import Floats
from sre.evaluation import significance as tests
from sre.metrics import PAPER_METRICS, TITLES
from worker.reproduce.experiments import CHUNK_SIZES, METHODS, SHARES, WITH_DEFAULT, Study, Variants

TESTED = ("f1", "g_mean", "auc")
RIVALS = list(METHODS)[:-1]


class Cell(NamedTuple):
    ours: float
    published: float = math.nan
    sd: float = math.nan
    marked: bool = False


class Row(NamedTuple):
    labels: tuple[str, ...]
    cells: list[Cell]


class Sheet(NamedTuple):
    name: str  # of its CSV file
    title: str
    note: str
    keys: Sequence[str]
    columns: Sequence[str]
    rows: list[Row]
    decimals: int = 2


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "published.toml").read_text("utf-8"))


def published(table: int, metric: str, streams: Sequence[str], part: str = "values") -> Floats:
    """[stream, column] of one of the paper's tables: its `values`, or its `ranks`."""
    return np.array([_tables()[f"table{table}"][metric][s][part] for s in streams], np.float64)


def mean_ranks(study: Study) -> Sheet:
    rows = [Row((TITLES[m],), _rank_cells(study, METHODS, 5, m)) for m in PAPER_METRICS]
    note = "The paper's Table 6: the seven methods are ranked from 1, and the best mean is bold."
    title = f"Mean ranks over {len(study.streams)} streams"
    return Sheet("mean_ranks", title, note, ["Metric"], list(METHODS), rows)


def bonferroni_dunn(study: Study) -> Sheet:
    least = tests.critical_difference(len(study.streams), len(METHODS))
    rows = []
    for metric in TESTED:
        *rivals, sre = _rank_cells(study, METHODS, 5, metric)
        gaps = ((rival.ours - sre.ours, rival.published - sre.published) for rival in rivals)
        rows.append(Row((TITLES[metric],), [Cell(*g, marked=abs(g[0]) > least) for g in gaps]))
    note = (
        "The paper's Table 7: each method's mean rank less SRE's. "
        f"Bold gaps exceed the critical difference at the 5% level, {least:.3f}."
    )
    return Sheet("bonferroni_dunn", "Bonferroni-Dunn test", note, ["Metric"], RIVALS, rows)


def wilcoxon(study: Study) -> Sheet:
    rows = []
    for metric in TESTED:
        both = study.scores(METHODS, metric).mean(axis=2), published(5, metric, study.streams)
        ours, theirs = ([tests.wilcoxon(s[:, -1], rival) for rival in s.T[:-1]] for s in both)
        rows.append(Row((TITLES[metric],), list(map(_p_value, ours, theirs))))
    note = (
        "One-sided p-values for SRE's lead, bold below 0.05. The paper's Table 8 prints only "
        "some, so the published ones are worked out from its Table 5."
    )
    return Sheet("wilcoxon", "Wilcoxon signed-rank test", note, ["Metric"], RIVALS, rows, 4)


def friedman(study: Study) -> Sheet:
    cases = [("Methods", METHODS, 5, metric) for metric in TESTED]
    cases += [("Chunk sizes", CHUNK_SIZES, 3, "auc"), ("Minority shares", SHARES, 4, "auc")]
    rows = [
        Row((name, TITLES[m]), [_p_value(*map(tests.friedman, _ranks(study, variants, table, m)))])
        for name, variants, table, m in cases
    ]
    note = (
        "Bold p-values, below 0.05, say that what is compared does differ. "
        "The published ones are worked out from the paper's ranks."
    )
    return Sheet("friedman", "Friedman test", note, ["Compared", "Metric"], ["p"], rows, 4)


def comparison(study: Study) -> Sheet:
    columns = [_cells(study, WITH_DEFAULT, 5, metric) for metric in PAPER_METRICS]
    rows = [
        Row((stream, method), [column[down][across] for column in columns])
        for down, stream in enumerate(study.streams)
        for across, method in enumerate(WITH_DEFAULT)
    ]
    note = (
        "The paper's Table 5, in percent. The best of its seven methods is bold. The default "
        "preset is not ranked: as in the worker, it learns the held-out rows after their test."
    )
    titles = [TITLES[metric] for metric in PAPER_METRICS]
    return Sheet(
        "comparison", "Every method on every stream", note, ["Stream", "Method"], titles, rows
    )


def times(study: Study) -> Sheet:
    rows = _by_stream(study, WITH_DEFAULT, 9, "cpu_seconds")
    note = "The paper's Table 9, whose times are from Java on another machine."
    return Sheet("times", "CPU seconds for a run", note, ["Stream"], list(WITH_DEFAULT), rows, 1)


def chunk_sizes(study: Study) -> Sheet:
    return _sweep(study, "chunk_sizes", "AUC by chunk size", CHUNK_SIZES, 3)


def minority_shares(study: Study) -> Sheet:
    return _sweep(study, "minority_shares", "AUC by minority share", SHARES, 4)


def anova(study: Study) -> Sheet:
    f, p, eta = tests.anova(study.scores(SHARES, "auc"))
    rows = [Row(("Minority share",), [Cell(f), _p_value(p, 0), Cell(eta, 0.99)])]
    note = "Two-way, by stream and share. With one run, their interaction is taken as the error."
    return Sheet("anova", "ANOVA", note, ["Factor"], ["F", "p", "Partial eta squared"], rows, 3)


def _sweep(study: Study, name: str, title: str, variants: Variants, table: int) -> Sheet:
    rows = _by_stream(study, variants, table, "auc")
    rows.append(Row(("Mean rank",), _rank_cells(study, variants, table, "auc")))
    note = f"The paper's Table {table}: the paper preset, in percent. A row's best is bold."
    return Sheet(name, title, note, ["Stream"], list(variants), rows)


def _by_stream(study: Study, variants: Variants, table: int, metric: str) -> list[Row]:
    cells = _cells(study, variants, table, metric)
    return [Row((stream,), row) for stream, row in zip(study.streams, cells, strict=True)]


def _cells(study: Study, variants: Variants, table: int, metric: str) -> list[list[Cell]]:
    """[stream][variant]. Variants past the paper's own are never marked as the best."""
    scores, theirs = study.scores(variants, metric), published(table, metric, study.streams)
    means, known = scores.mean(axis=2), theirs.shape[1]
    sds = scores.std(axis=2, ddof=1) if study.runs > 1 else np.full_like(means, np.nan)
    best = means == means[:, :known].max(axis=1, keepdims=True)
    best[:, known if metric in TITLES else 0 :] = False
    theirs = np.pad(theirs, ((0, 0), (0, len(variants) - known)), constant_values=np.nan)
    parts = (part.tolist() for part in (means, theirs, sds, best))
    return [list(map(Cell, *row)) for row in zip(*parts, strict=True)]


def _ranks(study: Study, variants: Variants, table: int, metric: str) -> tuple[Floats, Floats]:
    ours = tests.ranks(study.scores(variants, metric).mean(axis=2))
    return ours, published(table, metric, study.streams, "ranks")


def _rank_cells(study: Study, variants: Variants, table: int, metric: str) -> list[Cell]:
    ours, theirs = (r.mean(axis=0).tolist() for r in _ranks(study, variants, table, metric))
    return [Cell(*pair, marked=pair[0] == min(ours)) for pair in zip(ours, theirs, strict=True)]


def _p_value(ours: float, theirs: float) -> Cell:
    return Cell(ours, theirs, marked=ours < tests.ALPHA)
