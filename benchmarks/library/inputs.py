"""What users' records and files cost: text beside numbers, JSON beside msgpack, and file size."""

import gzip
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.harness import (
    PEER_SOURCES,
    SRE,
    Comparison,
    Figure,
    peer_file,
    run,
)
from sre import SREClassifier

TINY_ROWS = 3000
SMALL_FILE_ROWS = 50_000
TRAINING_ROWS, SCORED_ROWS = 20_000, 20_000
CATEGORIES = 50


def sample(rows: int, numbers: int, strings: int = 0) -> Any:
    """A table whose rare class, about 8% of it, depends on two of its numbers."""
    random = np.random.default_rng(0)
    words = np.array([f"value-{number}" for number in range(CATEGORIES)])
    columns = {f"n{place}": random.random(rows).round(6) for place in range(numbers)}
    columns |= {f"s{place}": random.choice(words, rows) for place in range(strings)}
    return pa.table(columns | {"label": (columns["n0"] + columns["n1"] < 0.4).astype(int)})


def one_dict() -> Iterator[Comparison]:
    for numbers in 3, 50:
        rows = sample(TRAINING_ROWS + SCORED_ROWS, numbers).to_pylist()
        labels = [row.pop("label") for row in rows]
        data = rows[:TRAINING_ROWS], labels[:TRAINING_ROWS], rows[TRAINING_ROWS:]
        contestants = {"SREClassifier": _our_scoring, "River ARF, ten trees": _river_scoring}
        yield Comparison(
            f"{numbers} features",
            {name: partial(each, *data) for name, each in contestants.items()},
        )


def _our_scoring(rows: list[Any], labels: list[int], probes: list[Any]) -> float:
    model = SREClassifier().fit(rows, labels)
    model.predict_proba(probes[:1])
    start = time.process_time()
    for row in probes:
        model.predict_proba([row])
    return len(probes) / (time.process_time() - start)


def _river_scoring(*data: list[Any]) -> float:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_text(json.dumps(data))
        return float(run(peer_file("bin/python"), PEER_SOURCES / "river_scoring.py", file.name))


def files() -> Iterator[Figure]:
    """`sre evaluate` on 10 numbers and 10 strings, less the time that a tiny file takes."""
    for suffix in "csv", "csv.gz", "arff", "jsonl", "parquet":
        sizes = TINY_ROWS, SMALL_FILE_ROWS + TINY_ROWS, 10 * SMALL_FILE_ROWS + TINY_ROWS
        (base, _), (small, small_peak), (large, large_peak) = (_evaluate(suffix, n) for n in sizes)
        yield Figure(f"{suffix}, large file", 10 * SMALL_FILE_ROWS / (large - base), "rows/CPU s")
        yield Figure(f"{suffix}, time for 10x the rows", (large - base) / (small - base), "x")
        yield Figure(f"{suffix}, memory for 10x the rows", large_peak / small_peak, "x")


def _evaluate(suffix: str, rows: int) -> tuple[float, int]:
    """CPU seconds and peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        _write(sample(rows, 10, 10), path := Path(folder, f"rows.{suffix}"))
        # A child's peak counts that of the process it was forked from, so a small one starts it.
        meter = Path(__file__).parents[1] / "meter.py"
        seconds, peak = run(sys.executable, meter, SRE, "evaluate", path).split()[-2:]
    return float(seconds), int(peak)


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
            csv.write_csv(table, file, csv.WriteOptions(include_header=False, quoting_style="none"))
        else:
            csv.write_csv(table, file)
