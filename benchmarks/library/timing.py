"""What the library's benchmarks share: the loop that is timed, and ratios for both presets."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from statistics import median
from typing import Any

from threadpoolctl import threadpool_limits

import sre
from benchmarks.harness import Comparison, Figure, measure
from sre.settings import PRESETS

BATCH_ROWS = 1000

Batches = list[tuple[Any, Any]]


def in_batches(X: Any, y: Any, rows: int = BATCH_ROWS) -> Batches:
    return [(X[at : at + rows], y[at : at + rows]) for at in range(0, len(y), rows)]


def seconds(work: Callable[[], object]) -> float:
    """Of CPU, with BLAS on one thread."""
    with threadpool_limits(1):
        start = time.process_time()
        work()
        return time.process_time() - start


def prequential(batches: Iterable[tuple[Any, Any]], **parameters: Any) -> Any:
    """A new model, which has scored each batch but the first, and then learned it."""
    model = sre.SREClassifier(**parameters)
    for number, (X, y) in enumerate(batches):
        if number:
            model.predict_proba(X)
        model.partial_fit(X, y)
    return model


def rate(batches: Batches, preset: str) -> float:
    rows = sum(len(y) for _, y in batches)
    return rows / seconds(lambda: prequential(batches, preset=preset))


def beside(
    case: str, ours: Callable[[str], float], peers: Mapping[str, Callable[[], float]]
) -> Iterator[Figure]:
    """Each preset's rate and each peer's, taken in turns, and their ratios."""
    presets = {preset: lambda preset=preset: ours(preset) for preset in PRESETS}
    results = measure(Comparison(case, {**presets, **peers}))
    rates = {result.contestant: median(result.figures) for result in results}
    for name, value in rates.items():
        yield Figure(f"{case}: {name}", value, "rows/CPU s")
    for peer in peers:
        for preset in PRESETS:
            yield Figure(f"{case}: {preset} / {peer}", rates[preset] / rates[peer], "x")
