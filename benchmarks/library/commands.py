"""Whole processes: `sre evaluate` on each file format, and how long things take to start."""

import gzip
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.harness import ROUNDS, SRE, Figure, run
from benchmarks.library import data
from producers.file_source import HEAD_ROWS
from sre.learners import compile_kernels
from sre.settings import PRESETS

FORMATS = "csv", "csv.gz", "arff", "jsonl", "parquet"
SHAPES = {"50 numbers": (50, 0), "10 numbers, 10 texts": (10, 10)}
TINY_ROWS = 2000
FIRST_PREDICTION = """
import numpy, sre
X = numpy.random.default_rng(0).random((2000, 3))
sre.SREClassifier(preset="{}").fit(X, X[:, 0] > 0.9).predict(X[:1])
"""


class Cost(NamedTuple):
    seconds: float
    kilobytes: int
    output: str


def files() -> Iterator[Figure]:
    """Each is charged for what a long file costs beyond its first rows alone."""
    compile_kernels()
    rows = 9 * HEAD_ROWS
    for shape, columns in SHAPES.items():
        table = _labelled(HEAD_ROWS + rows, *columns)
        for suffix in FORMATS:
            short, long = _evaluate(table[:HEAD_ROWS], suffix), _evaluate(table, suffix)
            seconds = long.seconds - short.seconds
            learning = json.loads(long.output)["cpu_seconds"] * rows / len(table)
            yield Figure(f"{shape}: {suffix}", rows / seconds, "rows/CPU s")
            yield Figure(f"{shape}: {suffix} / the learner alone", learning / seconds, "x")
            more = f"{shape}: {suffix}, memory for ten times the rows"
            yield Figure(more, long.kilobytes / short.kilobytes, "x")


def start_up() -> Iterator[Figure]:
    compile_kernels()
    python = sys.executable, "-c"
    predictions = {preset: (*python, FIRST_PREDICTION.format(preset)) for preset in PRESETS}
    with tempfile.TemporaryDirectory() as folder:
        _write(_labelled(TINY_ROWS, 3), tiny := Path(folder, "tiny.csv"))
        commands = {
            "Python alone": (*python, "pass"),
            "import sre": (*python, "import sre"),
            "sre --help": (SRE, "--help"),
            f"sre evaluate, {TINY_ROWS:,} rows": (SRE, "evaluate", tiny),
            "importing numba and scikit-learn alone": (*python, "import numba, sklearn.base"),
        } | {f"first prediction, {preset}": command for preset, command in predictions.items()}
        for name, command in commands.items():
            yield Figure(name, median(_cost(*command).seconds for _ in range(ROUNDS)), "CPU s")
        for preset, command in predictions.items():
            cold = _cost("env", f"NUMBA_CACHE_DIR={folder}/{preset}", *command)
            yield Figure(f"first prediction, {preset}, nothing compiled", cold.seconds, "CPU s")


def _cost(*command: object) -> Cost:
    # A child's peak counts that of the process it was forked from, so a small one starts it.
    output = run(sys.executable, "-m", "benchmarks.meter", *command)
    *lines, last = output.splitlines()
    seconds, kilobytes = last.split()
    return Cost(float(seconds), int(kilobytes), "\n".join(lines))


def _labelled(rows: int, *columns: int) -> Any:
    table, y = data.table(rows, *columns)
    return table.append_column("label", pa.array(y))


def _evaluate(table: Any, suffix: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        _write(table, path := Path(folder, f"rows.{suffix}"))
        return _cost(SRE, "evaluate", path, "--json")


def _write(table: Any, path: Path) -> None:
    if path.suffix == ".parquet":
        parquet.write_table(table, path)
        return
    with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
        if path.suffix == ".jsonl":
            for batch in table.to_batches(10_000):
                file.write(msgspec.json.Encoder().encode_lines(batch.to_pylist()))
        elif path.suffix == ".arff":
            kinds = ((n, "string" if n[0] == "s" else "numeric") for n in table.column_names)
            header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds)
            file.write(f"@relation rows\n{header}@data\n".encode())
            marked = [column.cast(pa.string()).fill_null("?") for column in table.columns]
            options = csv.WriteOptions(include_header=False, quoting_style="none")
            csv.write_csv(pa.table(marked, table.column_names), file, options)
        else:
            csv.write_csv(table, file)
