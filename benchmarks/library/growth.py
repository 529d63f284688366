"""What ten times as much of one thing costs, all else being the same.

More rows or features should take ten times as long at most, and the rest should take no longer.
Memory is the peak of what Python and NumPy allocate, apart from the rows themselves.
"""

import tracemalloc
from collections.abc import Iterator
from typing import Any

from benchmarks.harness import Figure
from benchmarks.library import data
from benchmarks.library.timing import Batches, in_batches, prequential, seconds
from sre.learners import compile_kernels
from sre.settings import PRESETS

# What grows, and where it starts from.
CASES: list[tuple[str, dict[str, int]]] = [
    ("rows", {"rows": 50_000, "features": 3}),
    ("features", {"rows": 50_000, "features": 5}),
    ("features", {"rows": 15_000, "features": 50}),
    ("categories", {"rows": 50_000, "features": 3, "categories": 100}),
    ("categories", {"rows": 50_000, "features": 3, "categories": 10_000}),
    ("chunk_size", {"rows": 400_000, "features": 3, "chunk_size": 1000}),
    ("chunk_size", {"rows": 1_500_000, "features": 3, "chunk_size": 10_000}),
    ("chunk_size", {"rows": 100_000, "features": 50, "chunk_size": 1000}),
    ("memory_blocks", {"rows": 500_000, "features": 3, "memory_blocks": 30}),
]


def tenfold() -> Iterator[Figure]:
    compile_kernels()
    for grows, small in CASES:
        large = small | {grows: 10 * small[grows]}
        case = f"{grows} from {small[grows]:,}"
        case += "" if grows == "features" else f", {small['features']} features"
        jobs = _job(**small), _job(**large)
        for preset in ("paper",) if grows == "memory_blocks" else PRESETS:
            (time, memory), (more_time, more_memory) = (_cost(*job, preset) for job in jobs)
            yield Figure(f"{case}: {preset}, time", more_time / time, "x")
            yield Figure(f"{case}: {preset}, memory", more_memory / memory, "x")


def _job(rows: int, features: int, categories: int = 0, **parameters: int) -> tuple[Batches, Any]:
    if not categories:
        return in_batches(*data.numbers(rows, features)), parameters
    table, y = data.table(rows, features, features, categories)
    return in_batches(table.to_pandas(), y), parameters


def _cost(batches: Batches, parameters: dict[str, int], preset: str) -> tuple[float, int]:
    taken = seconds(lambda: prequential(batches, preset=preset, **parameters))
    tracemalloc.start()  # It slows everything, so it gets a run of its own.
    try:
        prequential(batches, preset=preset, **parameters)
        return taken, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
