"""Runs contestants in turn and reports their medians."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rich import box
from rich.table import Column, Table

SRE = Path(sys.executable).with_name("sre")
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


class Figure(NamedTuple):
    """A measurement that has no peer."""

    name: str
    value: float
    unit: str


class Started(NamedTuple):
    pid: int
    log: str
    """Up to the line that showed it to be ready."""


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


def figure_table(title: str, figures: list[Figure]) -> Table:
    report = Table("", Column("value", justify="right"), "unit", title=title, box=box.SIMPLE_HEAD)
    for name, value, unit in figures:
        report.add_row(name, f"{value:,.0f}" if value >= 100 else f"{value:.3g}", unit)
    return report


@contextmanager
def background(*arguments: object, ready: str = "") -> Iterator[Started]:
    """Run `sre` during a block, which starts once it logs `ready`, and then SIGKILL it."""
    with (
        tempfile.NamedTemporaryFile() as file,
        subprocess.Popen([SRE, *map(str, arguments)], stderr=file) as process,
    ):
        try:
            while ready not in (log := Path(file.name).read_text()):
                if process.poll() is not None:
                    raise BenchmarkError(f"sre {arguments[0]} failed:\n{log}")
                time.sleep(0.02)
            yield Started(process.pid, log)
        finally:
            process.kill()


def children_seconds(work: Callable[[], object]) -> float:
    """The CPU time of the processes that `work` runs to their end."""
    before = os.times()
    work()
    after = os.times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def resident_megabytes(pid: int) -> float:
    return int(run("ps", "-o", "rss=", "-p", pid)) * 1024 / 1e6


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
