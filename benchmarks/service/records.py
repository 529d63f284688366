"""What records cost the worker: text beside numbers, and JSON beside msgpack."""

import tempfile
from collections.abc import Iterator
from functools import partial

from pyarrow import csv

from benchmarks.harness import SRE, Comparison, run
from benchmarks.library.inputs import sample
from benchmarks.service.worker import TINY_ROWS, Events, cpu_seconds, rate, read_keys
from tests.broker import Broker

WORKER_ROWS = 200_000


def comparisons() -> Iterator[Comparison]:
    with Broker() as broker:
        numbers = _worker(broker, 20, 0, "msgpack")
        mixed, as_json = _worker(broker, 10, 10, "msgpack"), _worker(broker, 20, 0, "json")
        yield Comparison("fields", {"10 numbers, 10 strings": mixed, "20 numbers": numbers})
        yield Comparison("20 numbers", {"JSON": as_json, "msgpack": numbers})


def _worker(broker: Broker, numbers: int, strings: int, format: str) -> partial[float]:
    where = ("--bootstrap-servers", broker.address, "--format", format)

    def fill(rows: int) -> Events:
        topic = f"{format}-{numbers}-{strings}-{rows}"
        with tempfile.NamedTemporaryFile() as file:
            csv.write_csv(sample(rows, numbers, strings), file.name)
            run(SRE, "produce", file.name, *where, "--topic", topic, "--create-topic")
        return Events(broker.address, topic, read_keys(broker.address, topic))

    def application(events: Events, name: str) -> None:
        options = ("--topic", events.topic, "--name", name, "--metrics-port", 0, "--until-end")
        run(SRE, "worker", *where, *options)

    tiny = fill(TINY_ROWS)
    cpu_seconds(application, tiny)  # fills the cache of compiled code
    return partial(rate, application, tiny, fill(WORKER_ROWS))
