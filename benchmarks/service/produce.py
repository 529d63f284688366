"""`sre produce` beside a bare confluent-kafka loop, with the same settings, keys and values.

`sre produce` also generates or reads its rows and encodes them. The loop's bytes are ready-made.
"""

import tempfile
import time
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import SRE, BenchmarkError, Comparison, children_seconds, run
from benchmarks.service.rig import Load, rate_of
from tests.broker import Broker
from worker.kafka.cluster import Cluster

CASES = {
    "sea_s, 3 features": Load(1_000_000, "sea_s"),
    "hyper, 50 features": Load(400_000, "hyper"),
    "CSV, 10 numbers and 10 strings": Load(200_000, numbers=10, strings=10),
}


def comparisons() -> Iterator[Comparison]:
    with Broker() as broker, tempfile.TemporaryDirectory() as folder:
        for case, load in CASES.items():
            batches = [
                [(str(event["id"]).encode(), load.format.encode(event)) for event in batch]
                for batch in load.events()
            ]
            contestants = {
                "sre produce": rate_of(partial(our_seconds, broker, Path(folder)), load),
                "a bare loop": partial(bare_rate, broker, batches),
            }
            yield Comparison(case, contestants)


def our_seconds(broker: Broker, folder: Path, load: Load) -> float:
    file = folder / f"{load.rows}.csv"
    if not load.stream and not file.exists():
        csv.write_csv(pa.concat_tables(map(pa.Table.from_pylist, load.events())), file)
    broker.create_topic(topic := uuid.uuid4().hex)
    options = "--bootstrap-servers", broker.address, "--topic", topic, "--rows", load.rows
    seconds = children_seconds(lambda: run(SRE, "produce", load.stream or file, *options))
    require_sent(broker, topic, load.rows)
    return seconds


def bare_rate(broker: Broker, batches: list[list[tuple[bytes, bytes]]]) -> float:
    broker.create_topic(topic := uuid.uuid4().hex)
    producer = Cluster(broker.address).producer()
    producer.list_topics(topic, timeout=10)
    started, produce = time.process_time(), producer.produce
    for batch in batches:
        for key, value in batch:
            try:
                produce(topic, value, key)
            except BufferError:
                producer.flush()
                produce(topic, value, key)
        producer.poll(0)
    producer.flush()
    seconds = time.process_time() - started
    require_sent(broker, topic, rows := sum(map(len, batches)))
    return rows / seconds


def require_sent(broker: Broker, topic: str, rows: int) -> None:
    if (sent := Cluster(broker.address).end_offsets(topic, [0])[0]) != rows:
        raise BenchmarkError(f"{sent:,} of {rows:,} events were sent")
