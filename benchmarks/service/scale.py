"""Several workers on twelve partitions, on real Kafka: their quality, and what sharing costs."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import numpy as np

from benchmarks.harness import (
    SRE,
    BenchmarkError,
    Comparison,
    Figure,
    background,
    run,
)
from benchmarks.service.rig import Load, Rig, work_to_the_end
from producers.sources import open_source
from producers.streams import STREAMS
from sre.fields import Fields
from sre.metrics import Tally
from sre.model import Model
from sre.scored import Scored
from sre.windower import Windower
from tests.app import App
from tests.broker import Broker
from tests.processes import wait_until

PARTITIONS = 12
LIVE_RATE = 20_000
QUALITY_STREAMS = ("sea_s", "domain1", "domain2")
COST_ROWS = 2_000_000
# Kafka's own default, under which workers that start together also join together.
TOGETHER = {"group.initial.rebalance.delay.ms": 3000}


def figures() -> Iterator[Figure]:
    """G-mean of every published prediction, less that of the run on one partition."""
    with Broker(TOGETHER) as broker:
        for stream in QUALITY_STREAMS:
            labels = np.concatenate([block.y for block in STREAMS[stream].blocks()])
            reference = g_mean(labels, one_partition(stream))
            yield Figure(f"{stream}, one partition", reference, "% G-mean")
            for workers in 1, 2:
                for mode, score in ("backlog", on_backlog), ("live", live):
                    app = App(broker, f"{stream}-{workers}-{mode}", PARTITIONS)
                    score(app, stream, workers)
                    change = g_mean(labels, published(app, len(labels))) - reference
                    yield Figure(
                        f"  {workers} on {PARTITIONS} partitions, {mode}", change, "points"
                    )


def comparisons() -> Iterator[Comparison]:
    """The ratios are how many times the CPU of one worker each group takes."""
    with Broker(TOGETHER) as broker:
        rig, load = Rig(broker), Load(COST_ROWS, "sea_s", partitions=PARTITIONS)
        groups = {f"{count} of them": rig.worker(load, count) for count in (1, 2, 4)}
        yield Comparison("workers on a sea_s backlog", groups)


def one_partition(stream: str) -> np.ndarray:
    """The worker's predictions on one partition are the backtest's."""
    windower = Windower(Model.from_options({}))
    tables = open_source(stream).tables(Fields())
    return Scored.join([windower.feed(table)[0] for table in tables]).predictions


def on_backlog(app: App, stream: str, workers: int) -> None:
    produce(app, stream)
    work_to_the_end(app, workers)


def live(app: App, stream: str, workers: int) -> None:
    with ExitStack() as running:
        start = partial(background, "worker", *app.where, "--metrics-port", 0)
        for _ in range(workers - 1):
            running.enter_context(start())
        running.enter_context(start(ready=f"{PARTITIONS // workers} of {PARTITIONS}"))
        produce(app, stream, "--rate", LIVE_RATE)
        rows = STREAMS[stream].rows
        wait_until(lambda: sum(app.committed(partition=n) or 0 for n in range(PARTITIONS)) == rows)


def produce(app: App, stream: str, *options: object) -> None:
    run(SRE, "produce", stream, *app.where[:4], *options)


def published(app: App, rows: int) -> np.ndarray:
    answers = np.array(sorted((p["id"], p["prediction"]) for p in app.predictions()))
    if not np.array_equal(answers[:, 0], np.arange(rows)):
        raise BenchmarkError(f"{len(answers):,} predictions do not match the {rows:,} events")
    return answers[:, 1]


def g_mean(labels: np.ndarray, predictions: np.ndarray) -> float:
    return 100 * Tally.of(labels, predictions, predictions * 1.0, 2).metrics()["g_mean"]
