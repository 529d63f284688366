"""How well the default preset learns, on seeds that it was not tuned on."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from benchmarks.quality.replay import Replay, replay, stream, table_of
from benchmarks.quality.shapes import CHECKING
from producers.streams import STREAMS
from sre.arrays import Floats, Ints
from sre.settings import PRESETS

SEEDS = (101, 102, 103)
WINDOW, STRIDE = 2000, 100  # Of the G-mean that must recover.
CONCEPT_ROWS = 60_000
ALERTS = 1000


def streams() -> Iterator[Figure]:
    """The paper's streams at full length, under its holdout."""
    for name in (*STREAMS, "elec"):
        runs = (replay(stream(name, seed), seed=seed) for seed in SEEDS)
        g_mean, f1 = np.mean([(run.holdout("g_mean"), run.holdout("f1")) for run in runs], axis=0)
        yield Figure(f"{name}, G-mean {g_mean:.2f}, F1 {f1:.2f}", (g_mean + f1) / 2, "% their mean")


def shapes() -> Iterator[Figure]:
    """The checking streams, test-then-train."""
    for name, recipe in CHECKING.items():
        tables = [table_of(*recipe.draw(seed)) for seed in SEEDS]
        for preset in PRESETS:
            merit = np.mean([pooled_merit(replay(table, preset=preset)) for table in tables])
            yield Figure(f"{name}, {preset}", float(merit), "% mean of G-mean and F1")


def pooled_merit(run: Replay) -> float:
    metrics = run.pooled(start=1000)
    return 50 * float(metrics["g_mean"] + metrics["f1"])


def promises() -> Iterator[Figure]:
    """Recovery from sudden drifts, calibration, and the alert rate."""
    for name in "sea_s", "domain1", "domain2":
        rows = np.mean([_recoveries(name, seed) for seed in SEEDS], axis=0)
        for drift, by_preset in enumerate(rows, 1):
            for preset, needed in zip(PRESETS, by_preset, strict=True):
                yield Figure(f"{name}, drift {drift}, {preset}", needed, "rows to recover")
    for name in STREAMS:
        for share in 0.08, 0.005:
            run = replay(stream(name, SEEDS[0], 400_000, share))
            scores, y = run.scored.scores[1000:], run.labels[1000:]
            case = f"{name}, {share:.1%} positives"
            yield Figure(f"{case}, calibration error", calibration_error(scores, y), "base rates")
            yield Figure(f"{case}, sum of scores", scores.sum() / y.sum(), "x the positives")
    for name in "sea_s", "rbf_gr", "domain1":
        for rate in 0.01, 0.1:
            run = replay(stream(name, SEEDS[0], 400_000), alert_rate=rate)
            miss = worst_miss(run.scored.predictions[~run.scored.warming_up], rate)
            yield Figure(f"{name}, alert rate {rate}, worst window", 100 * miss, "% off")


def calibration_error(scores: Floats, y: Ints, bins: int = 10) -> float:
    """Over bins of equal count, as a share of the base rate."""
    parts = np.array_split((scores - y)[scores.argsort(kind="stable")], bins)
    return float(sum(abs(part.sum()) for part in parts) / y.sum())


def worst_miss(flags: Ints, rate: float) -> float:
    """The largest relative miss of any window that expects 1,000 alerts."""
    running, rows = np.concatenate(([0], flags.cumsum())), round(ALERTS / rate)
    return float(np.abs((running[rows:] - running[:-rows]) / ALERTS - 1).max())


def _recoveries(name: str, seed: int) -> list[list[int]]:
    """For each drift and preset, the rows until a window starts whose G-mean is near the plateau.

    The plateau is the paper preset's G-mean over the last third of the new concept.
    """
    rows = CONCEPT_ROWS * (STREAMS[name].drift_count + 1)
    table = stream(name, seed, rows)
    runs = {preset: replay(table, preset=preset) for preset in PRESETS}
    needed = []
    for drift in STREAMS[name].drifts(rows):
        end = drift + CONCEPT_ROWS
        goal = runs["paper"].pooled(end - CONCEPT_ROWS // 3, end)["g_mean"] - 0.03
        starts = range(drift, end - WINDOW, STRIDE)
        reached = (
            next((at for at in starts if run.pooled(at, at + WINDOW)["g_mean"] >= goal), end)
            for run in runs.values()
        )
        needed.append([at - drift for at in reached])
    return needed
