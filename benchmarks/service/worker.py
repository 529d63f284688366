"""The worker beside Quix Streams, on one partition of labelled sea_s events on real Kafka.

Each is charged for its whole process, less what a run on a tiny topic costs. Quix Streams keeps its
default, at-least-once delivery.
"""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from benchmarks.harness import (
    PEER_SOURCES,
    SRE,
    TIMEOUT_SECONDS,
    BenchmarkError,
    Comparison,
    children_seconds,
    peer_file,
    run,
)
from producers.streams import STREAMS
from tests.broker import Broker

STREAM = STREAMS["sea_s"]
TINY_ROWS = 3000


class Events(NamedTuple):
    address: str
    topic: str
    keys: list[bytes | None]


# Processes all the events as the application of that name, writing to NAME.predictions.
Application = Callable[[Events, str], None]


def comparisons() -> Iterator[Comparison]:
    applications: dict[str, Application] = {
        "sre worker, paper preset": partial(ours, "paper"),
        "sre worker, default preset": partial(ours, "default"),
        "Quix Streams, one River tree": partial(quix, "tree"),
        "Quix Streams, copying bytes": partial(quix, "copy"),
    }
    with Broker() as broker:
        tiny, full = fill(broker, TINY_ROWS), fill(broker, STREAM.rows)
        # The first run of each fills the caches of compiled code.
        for application in applications.values():
            cpu_seconds(application, tiny)
        yield Comparison(
            STREAM.name,
            {name: partial(rate, each, tiny, full) for name, each in applications.items()},
        )


def ours(preset: str, events: Events, name: str) -> None:
    source = ("--bootstrap-servers", events.address, "--topic", events.topic, "--name", name)
    run(SRE, "worker", *source, "--preset", preset, "--metrics-port", 0, "--until-end")


def quix(job: str, events: Events, name: str) -> None:
    script = (peer_file("bin/python"), PEER_SOURCES / "quix_app.py")
    run(*script, job, events.address, events.topic, name, len(events.keys))


def fill(broker: Broker, rows: int) -> Events:
    topic = f"events-{rows}"
    broker.create_topic(topic)
    target = ("--bootstrap-servers", broker.address, "--topic", topic)
    run(SRE, "produce", STREAM.name, *target, "--rows", rows)
    return Events(broker.address, topic, read_keys(broker.address, topic))


def rate(application: Application, tiny: Events, full: Events) -> float:
    seconds = cpu_seconds(application, full) - cpu_seconds(application, tiny)
    return (len(full.keys) - len(tiny.keys)) / seconds


def cpu_seconds(application: Application, events: Events) -> float:
    """Run a new application over the events, and check that it answered each exactly once."""
    name = f"bench-{uuid.uuid4().hex[:12]}"
    seconds = children_seconds(partial(application, events, name))
    keys = read_keys(events.address, f"{name}.predictions")
    if keys != events.keys:
        raise BenchmarkError(f"{len(keys):,} outputs do not match the {len(events.keys):,} events")
    return seconds


def read_keys(address: str, topic: str) -> list[bytes | None]:
    """The keys of the committed records on a topic's first partition."""
    settings = {"bootstrap.servers": address, "group.id": "bench", "enable.partition.eof": True}
    keys: list[bytes | None] = []
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with closing(Consumer({**settings, "fetch.queue.backoff.ms": 10})) as consumer:
        consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
        while time.monotonic() < deadline:
            for message in consumer.consume(10_000, 0.05):
                if (error := message.error()) is None:
                    keys.append(message.key())
                elif error.code() == KafkaError._PARTITION_EOF:
                    return keys
                else:
                    raise BenchmarkError(f"cannot read {topic}: {error.str()}")
    raise BenchmarkError(f"timed out reading {topic}")
