"""Runs contestants in turn and reports their medians."""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from rich import box
from rich.table import Column, Table

ROUNDS = 3
TIMEOUT_SECONDS = 900
PEER_SOURCES = Path(__file__).parent / "peers"
PEER_ENVIRONMENT = Path(__file__).parent / ".venv"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class BenchmarkError(RuntimeError):
    """A contestant is missing, failed, or did not do the whole job."""


class Comparison(NamedTuple):
    case: str
    contestants: Mapping[str, Callable[[], float]]
    """Each runs once and returns its figure. Ours comes first."""
    unit: str = "rows/CPU s"


class Result(NamedTuple):
    comparison: Comparison
    contestant: str
    figures: list[float]
    ratio: float | None
    """Our median over this peer's."""


def measure(comparison: Comparison) -> list[Result]:
    """Interleave the contestants, so that a busy spell on the machine slows them all."""
    figures: dict[str, list[float]] = {name: [] for name in comparison.contestants}
    for _ in range(ROUNDS):
        for name, contestant in comparison.contestants.items():
            figures[name].append(figure := contestant())
            print(f"{comparison.case}, {name}: {figure:,.0f} {comparison.unit}", file=sys.stderr)
    ours = next(iter(figures.values()))
    median = statistics.median
    return [
        Result(comparison, name, own, None if own is ours else median(ours) / median(own))
        for name, own in figures.items()
    ]


def table(title: str, results: list[Result]) -> Table:
    numbers = (Column(name, justify="right") for name in ("median", "spread", "ours / peer"))
    report = Table("case", "contestant", "unit", *numbers, title=title, box=box.SIMPLE_HEAD)
    for comparison, contestant, figures, ratio in results:
        median = statistics.median(figures)
        report.add_row(
            comparison.case,
            contestant,
            comparison.unit,
            f"{median:,.0f}",
            f"{(max(figures) - min(figures)) / median:.0%}",
            "" if ratio is None else f"{ratio:.2f}x",
        )
    return report


def peer_file(pattern: str) -> Path:
    """A file in the peers' own environment."""
    for path in PEER_ENVIRONMENT.glob(pattern):
        return path
    raise BenchmarkError("the peers are not installed: run `make bench`")


def run(*command: object) -> str:
    """Run a command to its end, with BLAS on one thread, and return its standard output."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            capture_output=True,
            text=True,
            env=os.environ | ONE_THREAD,
            timeout=TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BenchmarkError(str(error)) from error
    if done.returncode:
        raise BenchmarkError(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout
