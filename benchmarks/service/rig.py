"""Fills topics, and measures how many of their events a contestant answers in a CPU second.

Each is charged for its whole process, less what a run on a hundredth of the events costs.
"""

import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from confluent_kafka import Producer

from benchmarks.harness import PEER_SOURCES, SRE, BenchmarkError, children_seconds, peer_file, run
from producers.formats import MSGPACK, Format
from producers.late import Outlet, replay_late
from producers.replay import replay
from producers.sources import open_source
from sre.fields import Fields
from sre.late.schedule import Reporting
from tests.app import App
from tests.broker import Broker

BATCH_ROWS = 4000
CATEGORIES = 50
TRAINING_ROWS = 100_000  # of the model that scores events without labels
LABEL_DELAY, LABEL_TIMEOUT = 5000, 20_000  # in rows, which are a millisecond apart
DAY = 86_400_000

Batch = list[dict[str, Any]]
Contestant = Callable[[], float]


class Load(NamedTuple):
    """What a topic holds: a named stream, or else random numbers and strings under text ids."""

    rows: int
    stream: str | None = None
    numbers: int = 0
    strings: int = 0
    positives: float = 0.08
    labels: Literal["inline", "late", "late positives", "none"] = "inline"
    text_ids: bool = False
    format: Format = MSGPACK
    partitions: int = 1

    def events(self) -> Iterator[Batch]:
        if self.stream is None:
            yield from self._random_events()
            return
        source = open_source(self.stream, self.rows, minority_share=self.positives)
        for batch in map(msgspec.to_builtins, source.events(Fields())):
            yield [e | {"id": f"payment-{e['id']}"} for e in batch] if self.text_ids else batch

    def _random_events(self) -> Iterator[Batch]:
        """The rare class is a corner of the first two numbers."""
        random = np.random.default_rng(0)
        words = [f"value-{number}" for number in range(CATEGORIES)]
        names = [f"n{n}" for n in range(self.numbers)] + [f"s{n}" for n in range(self.strings)]
        for start in range(0, self.rows, BATCH_ROWS):
            ids = [f"payment-{row}" for row in range(start, min(start + BATCH_ROWS, self.rows))]
            numbers = random.random((self.numbers, len(ids))).round(6)
            strings = random.choice(words, (self.strings, len(ids)))
            labels = 1 * (numbers[0] + numbers[1] < (2 * self.positives) ** 0.5)
            rows = zip(ids, *numbers.tolist(), *strings.tolist(), labels.tolist(), strict=True)
            yield [dict(zip(("id", *names, "label"), row, strict=True)) for row in rows]


class Rig:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._topic_of = cache(self._fill)
        self._model_for = cache(self._train)

    def worker(self, load: Load, workers: int = 1, *options: object) -> Contestant:
        """`sre worker` with its defaults. For events without labels, it imports a trained model."""

        def seconds(load: Load) -> float:
            app, more = self._new_app(load), ["--format", load.format.name, *options]
            if load.labels == "none":
                model = self._model_for(load._replace(rows=TRAINING_ROWS, labels="inline"))
                run(SRE, "model", "import", model.name, *app.where)
                more += "--start-from", "earliest"
            elif load.labels != "inline":
                more += "--labels-topic", f"{app.topic}-labels"
                more += "--label-timeout", f"{LABEL_TIMEOUT}ms"
                more += "--on-timeout", "drop" if load.labels == "late" else "negative"
            spent = children_seconds(partial(work_to_the_end, app, workers, *more))
            require_one_each(app, load.rows)
            if load.labels != "none":
                require_learned(app, load.rows - 2 * LABEL_TIMEOUT)  # the last may still be waiting
            return spent

        return rate_of(seconds, load)

    def quix(self, load: Load, job: str) -> Contestant:
        def seconds(load: Load) -> float:
            app, script = (
                self._new_app(load),
                (peer_file("bin/python"), PEER_SOURCES / "quix_app.py"),
            )
            where = self._broker.address, app.topic, app.name
            spent = children_seconds(lambda: run(*script, job, *where, load.rows))
            require_one_each(app, load.rows)
            return spent

        return rate_of(seconds, load)

    def _new_app(self, load: Load) -> App:
        return App(self._broker, self._topic_of(load), 0, uuid.uuid4().hex)

    def _fill(self, load: Load) -> str:
        app = App(self._broker, uuid.uuid4().hex, load.partitions)
        producer = Producer(app.client | {"enable.idempotence": True})
        if load.labels in ("inline", "none"):
            batches = load.events() if load.labels == "inline" else map(unlabelled, load.events())
            replay(producer, app.topic, load.format, batches)
        else:
            outlets = [Outlet(topic, load.format) for topic in (app.topic, f"{app.topic}-labels")]
            self._broker.create_topic(outlets[1].topic)
            reporting = Reporting(LABEL_DELAY, positives_only=load.labels != "late", interval=1)
            start = int(time.time() * 1000) - DAY
            replay_late(producer, *outlets, load.events(), reporting, start=start)
        return app.topic

    def _train(self, load: Load) -> Any:
        app, file = self._new_app(load), tempfile.NamedTemporaryFile()  # noqa: SIM115
        work_to_the_end(app, 1, "--format", load.format.name)
        run(SRE, "model", "export", file.name, *app.where)
        return file


def rate_of(seconds: Callable[[Load], float], load: Load) -> Contestant:
    """`seconds` does a load's work, and says how much CPU that took."""
    tiny = load._replace(rows=load.rows // 100)
    start_up = min(seconds(tiny), seconds(tiny))  # the first may have to compile
    return lambda: (load.rows - tiny.rows) / (seconds(load) - start_up)


def unlabelled(batch: Batch) -> Batch:
    for event in batch:
        del event["label"]
    return batch


def work_to_the_end(app: App, workers: int, *options: object) -> None:
    command = SRE, "worker", *app.where, "--metrics-port", 0, "--state-dir", app.disk, "--until-end"
    with ThreadPoolExecutor(workers) as threads:
        list(threads.map(lambda _: run(*command, *options), range(workers)))


def require_one_each(app: App, rows: int) -> None:
    keys = [message.key() for message in app.messages("predictions")]
    if not len(keys) == len(set(keys)) == rows:
        raise BenchmarkError(f"{len(keys):,} outputs do not match the {rows:,} events")


def require_learned(app: App, rows: int) -> None:
    learned = sum(chunk["rows"] for chunk in app.metrics())
    if learned < rows:
        raise BenchmarkError(f"only {learned:,} of {rows:,} events were learned")
