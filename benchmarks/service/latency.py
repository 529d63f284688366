"""The time from producing an event to reading its committed prediction, on real Kafka.

The worker has its default settings, and learns from every event.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np
import pyarrow as pa
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from pyarrow import parquet

from benchmarks.harness import TIMEOUT_SECONDS, BenchmarkError, Figure, background
from benchmarks.service.rig import Load
from tests.app import App
from tests.broker import Broker

SECONDS = 24
WARM_UP_SHARE = 0.25  # the broker's JVM is still compiling
WIDE_FEATURES, WIDE_RATE = 500, 1000


def figures() -> Iterator[Figure]:
    with Broker() as broker, tempfile.NamedTemporaryFile(suffix=".parquet") as wide:
        batches = Load(WIDE_RATE * SECONDS, numbers=WIDE_FEATURES).events()
        parquet.write_table(pa.concat_tables(map(pa.Table.from_pylist, batches)), wide.name)
        for case, source, rate in (
            ("sea_s", "sea_s", 10_000),
            ("sea_s", "sea_s", 2),
            (f"{WIDE_FEATURES} features", wide.name, WIDE_RATE),
        ):
            delays = latencies(App(broker, f"events-{rate}"), source, rate, rate * SECONDS)
            for name, share in ("median", 50), ("p99", 99):
                yield Figure(
                    f"{case}, {rate:,} a second: {name}", np.percentile(delays, share), "ms"
                )


def latencies(app: App, source: str, rate: int, rows: int) -> np.ndarray:
    options = "--rows", rows, "--rate", rate, "-X", "linger.ms=1"
    with (
        background("worker", *app.where, "--metrics-port", 0, ready="reading"),
        background("produce", source, *options, *app.where[:4]),
    ):
        received = [moment for moment, _ in read(app, f"{app.name}.predictions", rows)]
    produced = [stamp for _, stamp in read(app, app.topic, rows)]
    return (np.array(received) - produced)[int(rows * WARM_UP_SHARE) :]


def read(app: App, topic: str, rows: int) -> list[tuple[float, int]]:
    """When each committed record was read and when it was produced, in milliseconds."""
    settings = {"group.id": "bench", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    times: list[tuple[float, int]] = []
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with closing(Consumer(app.client | settings)) as consumer:
        consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
        while len(times) < rows:
            if time.monotonic() > deadline:
                raise BenchmarkError(f"timed out reading {topic}")
            messages = consumer.consume(10_000, 0.002)
            now = time.time() * 1000
            times += [(now, message.timestamp()[1]) for message in messages]
    return times
