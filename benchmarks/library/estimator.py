"""`SREClassifier`'s own costs: one dict at a time, each kind of input, and model files."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import sre
from benchmarks.harness import (
    PEER_SOURCES,
    ROUNDS,
    BenchmarkError,
    Comparison,
    Figure,
    peer_file,
)
from benchmarks.library import data
from benchmarks.library.timing import beside, in_batches, prequential, rate, seconds
from sre.learners import compile_kernels
from sre.settings import PRESETS

PROBES = 1000
SCORING_SECONDS = 0.2  # Both sides go over the probes again until they have taken this long.
SHAPES = {
    "3 numbers": (3, 0),
    "50 numbers": (50, 0),
    "500 numbers": (500, 0),
    "10 numbers, 10 texts": (10, 10),
}

Pairs = list[tuple[dict[str, Any], int]]


def one_dict() -> Iterator[Figure]:
    """Both sides learn the same rows, and then meet others one at a time."""
    compile_kernels()
    for shape, (features, texts) in SHAPES.items():
        rows = 20_000 if features < 100 and not texts else 4000  # River is slow to learn others.
        table, y = data.table(rows + PROBES, features, texts)
        pairs = list(zip(table.to_pylist(), y.tolist(), strict=True))
        training, probes = pairs[:rows], pairs[rows:]
        with tempfile.TemporaryDirectory() as folder, _river(training, probes) as river:
            for preset in PRESETS:
                model = sre.SREClassifier(preset=preset).fit(*zip(*training, strict=True))
                model.save(Path(folder, preset))
            for task in "score", "learn":
                ours = partial(_one_at_a_time, folder, probes, task == "learn")
                yield from beside(f"{task} {shape}", ours, {"River ARF": partial(river, task)})


def _one_at_a_time(folder: str, probes: Pairs, learns: bool, preset: str) -> float:
    model = sre.SREClassifier.load(Path(folder, preset))

    def work() -> None:
        for row, label in probes:
            model.predict_proba([row])
            if learns:
                model.partial_fit([row], [label])

    taken = [seconds(work)]
    while not learns and sum(taken) < SCORING_SECONDS:
        taken.append(seconds(work))
    return len(probes) * len(taken) / sum(taken)


@contextmanager
def _river(training: Pairs, probes: Pairs) -> Iterator[Callable[[str], float]]:
    """River is slow to train, so one process of it serves every round."""

    def ask(task: str) -> float:
        print(task, file=process.stdin, flush=True)
        if not (answer := process.stdout.readline()):
            raise BenchmarkError("River failed")
        return float(answer)

    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_text(json.dumps([training, probes]))
        command = peer_file("bin/python"), PEER_SOURCES / "river_scoring.py", file.name
        command += (str(SCORING_SECONDS),)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as process:
            ask("score")  # Or our first round would share the machine with its training.
            yield ask


def inputs() -> Iterator[Comparison]:
    """The default preset, test-then-train. Each ratio is what a form costs beside the first."""
    compile_kernels()
    for shape, (features, texts) in SHAPES.items():
        table, y = data.table(min(60_000, 5_000_000 // features), features, texts)
        frame = table.to_pandas()
        if texts:
            categories = dict.fromkeys(table.column_names[features:], "category")
            forms = {"frame, categorical": frame.astype(categories), "frame, text": frame}
        else:
            forms = {"array": frame.to_numpy().copy(order="C"), "frame": frame}
        forms["list of dicts"] = table.to_pylist()
        runs = {form: partial(rate, in_batches(X, y), "default") for form, X in forms.items()}
        yield Comparison(shape, runs)


def save_and_load() -> Iterator[Figure]:
    for shape, columns in SHAPES.items():
        table, y = data.table(min(50_000, 10_000_000 // columns[0]), *columns)
        for preset in PRESETS:
            model = prequential(in_batches(table.to_pandas(), y), preset=preset)
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "model.sre")
                for name, step in ("save", model.save), ("load", model.load):
                    taken = median(seconds(partial(step, path)) for _ in range(ROUNDS))
                    yield Figure(f"{shape}: {preset}, {name}", 1000 * taken, "CPU ms")
                yield Figure(f"{shape}: {preset}, file", path.stat().st_size / 1e6, "MB")
