"""Runs the demo: a feeder, a worker, and a watcher that reads what the worker publishes."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import msgspec
import numpy as np
from confluent_kafka import Consumer, Producer, TopicPartition
from rich.console import Console
from rich.live import Live

from producers.late import Outlet, replay_late
from producers.replay import paced, replay
from producers.sources import open_source
from producers.streams import STREAMS
from sre.errors import UserError
from sre.fields import Fields
from sre.late.schedule import Reporting
from worker.demo.view import Board
from worker.kafka.cluster import REQUEST_SECONDS, Cluster
from worker.kafka.service import Service
from worker.kafka.store import is_end
from worker.monitoring import Monitor
from worker.settings import Application, LabelSettings, WorkerSettings

TOPIC, LABELS_TOPIC = "events", "labels"
RATE = 25_000  # slow enough to watch
# The embedded broker silently drops all but the last 5 MiB of a partition.
MAX_UNANSWERED = 4000
STALL_SECONDS = 300  # the first run compiles kernels


def run_demo(stream: str, rows: int, label_delay: int | None = None) -> None:
    with TemporaryDirectory() as folder:
        labels = None if label_delay is None else LabelSettings(LABELS_TOPIC)
        settings = WorkerSettings(TOPIC, Application("demo"), labels=labels, state_dir=Path(folder))
        _run(stream, rows, settings, Reporting(delay=label_delay or 0))


def _run(stream: str, rows: int, settings: WorkerSettings, reporting: Reporting) -> None:
    source = open_source(stream, rows)
    board = Board(STREAMS[stream], rows)
    stop = Event()
    host = Producer({"test.mock.num.brokers": 1, "log_level": 0})  # it holds all the data
    (broker,) = host.list_topics(timeout=REQUEST_SECONDS).brokers.values()
    for topic in *settings.inputs, *settings.application.topics:
        host.list_topics(topic, timeout=REQUEST_SECONDS)  # asking for a topic creates it
    # This broker waits out every fetch, even when records have arrived.
    cluster = Cluster(f"{broker.host}:{broker.port}", {"fetch.wait.max.ms": "10"})

    with (
        Live(board, console=Console(stderr=True), transient=True),
        ThreadPoolExecutor(1) as executor,
        closing(cluster.consumer("watcher")) as consumer,
    ):
        working = executor.submit(Service(cluster, settings, Monitor()).run, stop)
        try:
            watcher = _Watcher(cluster, consumer, settings.application, board, working)
            events = watcher.throttle(paced(source.events(Fields()), RATE))
            if settings.labels:
                to_events, to_labels = (Outlet(t, settings.format) for t in settings.inputs)
                replay_late(cluster.producer(), to_events, to_labels, events, reporting)
            else:
                replay(cluster.producer(), TOPIC, settings.format, events)
            watcher.wait_for(rows, chunks=rows // board.chunk_size)
        finally:
            stop.set()
    Console().print(board)
    missing, repeated = np.count_nonzero(board.answers == 0), np.count_nonzero(board.answers > 1)
    if missing or repeated:
        raise UserError(f"{missing:,} events got no prediction and {repeated:,} got several")
    print(f"\nEvery one of the {rows:,} events got exactly one prediction.")


class _Watcher:
    def __init__(
        self,
        cluster: Cluster,
        consumer: Consumer,
        application: Application,
        board: Board,
        working: Future[None],
    ) -> None:
        self._consumer, self._board, self._working = consumer, board, working
        self._metrics = application.metrics
        partitions = range(cluster.partition_count(application.predictions))
        places = [TopicPartition(application.predictions, number, 0) for number in partitions]
        consumer.assign([*places, TopicPartition(application.metrics, 0, 0)])

    def throttle(self, batches: Iterable[list[Any]]) -> Iterator[list[Any]]:
        for batch in batches:
            self._read(0)
            # The first events wait until the worker has joined its group, and the rest for them.
            self.wait_for(
                self._board.sent - MAX_UNANSWERED if self._board.scored else self._board.sent
            )
            self._board.sent += len(batch)
            yield batch

    def wait_for(self, predictions: int, chunks: int = 0) -> None:
        deadline = time.monotonic() + STALL_SECONDS
        while self._board.scored < predictions or len(self._board.reports) < chunks:
            if self._working.done():
                self._working.result()
            if time.monotonic() > deadline:
                raise UserError("the demo's worker has stalled")
            self._read(0.01)

    def _read(self, wait: float) -> None:
        ids = []
        for message in self._consumer.consume(10_000, wait):
            if is_end(message):
                continue
            if message.topic() == self._metrics:
                self._board.reports.append(msgspec.json.decode(message.value() or b""))
            else:
                ids.append(msgspec.msgpack.decode(message.value() or b"")["id"])
        np.add.at(self._board.answers, np.array(ids, np.int64), 1)
        self._board.scored += len(ids)
