"""Rows in memory, and what a model says about each as the worker would score and learn them."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import BenchmarkError
from producers.files import Dialect
from producers.sources import open_source
from sre.arrays import Floats, Ints
from sre.fields import Fields
from sre.metrics import Metrics, Tally
from sre.model import Model
from sre.scored import Scored
from sre.table import Column, Table
from sre.windower import Chunk, Windower

DATA = Path(os.environ.get("PUBLIC_DATA", "data"))


class Replay(NamedTuple):
    labels: Ints
    scored: Scored
    chunks: list[Chunk]

    def pooled(self, start: int = 0, stop: int | None = None) -> Metrics:
        scored = self.scored[start:stop]
        return Tally.of(self.labels[start:stop], scored.predictions, scored.scores, 2).metrics()

    def holdout(self, metric: str) -> float:
        """The mean over chunks, in percent."""
        values = (chunk.holdout.metrics()[metric] for chunk in self.chunks)
        return 100 * float(np.mean([value for value in values if value is not None]))


def replay(table: Table, **options: Any) -> Replay:
    return Replay(table.labels, *Windower(Model.from_options(options)).feed(table))


def table_of(X: Floats, y: Ints) -> Table:
    return Table(tuple(Column(f"x{place:04}") for place in range(X.shape[1])), X, y)


def stream(name: str, seed: int, rows: int | None = None, share: float | None = None) -> Table:
    elec_file = public_file("electricity.csv.gz") if name == "elec" else None
    return _whole(open_source(name, rows, seed, share, elec_file=elec_file))


def file_table(name: str, drop: tuple[str, ...] = (), header: bool | None = None) -> Table:
    path = str(public_file(name))
    return _whole(open_source(path, fields=Fields(drop=drop), dialect=Dialect(header)))


def public_file(name: str) -> Path:
    if not (DATA / name).exists():
        raise BenchmarkError(f"this benchmark needs {name}; name its folder in PUBLIC_DATA")
    return DATA / name


def _whole(source: Any) -> Table:
    tables = list(source.tables(source.fields))
    columns = tuple(sorted({column for table in tables for column in table.columns}))
    values = np.concatenate([table.select(columns) for table in tables])
    return Table(columns, values, np.concatenate([table.labels for table in tables]))
