"""Late labels on real Kafka: what they cost in quality, processor time, memory and disk."""

import random
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from confluent_kafka import Producer

from benchmarks.harness import SRE, BenchmarkError, Comparison, Figure, run
from benchmarks.service.scale import g_mean, one_partition, published
from producers.formats import MSGPACK
from producers.late import Outlet, replay_late
from producers.replay import replay
from producers.sources import open_source
from sre.fields import Fields
from sre.late.schedule import Reporting
from tests.app import App
from tests.broker import Broker
from tests.faults import LABEL_DELAY, scattered_labels

COST_ROWS, TINY_ROWS = 600_000, 3000
WAITING_ROWS, FEATURES, BATCH_ROWS = 10_000_000, 20, 10_000
DAY = 86_400_000


class Usage(NamedTuple):
    cpu_seconds: float
    peak_megabytes: float
    seconds: float


def quality() -> Iterator[Figure]:
    """G-mean of every published prediction, with labels shuffled, early and repeated."""
    events = [event for batch in open_source("sea_s").events(Fields()) for event in batch]
    truth, start = np.array([event.label for event in events]), int(time.time() * 1000) - DAY
    labels = sorted(scattered_labels(events, random.Random(0)), key=lambda pair: pair[0])
    records = msgspec.to_builtins(events)
    for record in records:
        del record["label"]
    with Broker() as broker:
        app = App(broker, "events")
        broker.create_topic("labels", 3)
        app.send(records, times=list(range(start, start + len(records))))
        app.send([label for _, label in labels], "labels", times=[start + at for at, _ in labels])
        work(app, "--labels-topic", "labels")
        require_learned(app, len(events))
        late = g_mean(truth, published(app, len(events)))
    yield Figure("sea_s, inline labels", g_mean(truth, one_partition("sea_s")), "% G-mean")
    yield Figure(f"sea_s, labels {LABEL_DELAY:,} rows late", late, "% G-mean")


def comparisons() -> Iterator[Comparison]:
    """sea_s with text ids. It has three features, so little else hides the cost of the join."""
    cases = {"every event labelled": (0.08, "drop"), "0.2% positives": (0.002, "negative")}
    with Broker() as broker:
        for case, (share, mode) in cases.items():
            late = "--label-timeout", "20s", "--on-timeout", mode
            contestants = {}
            for name, options in ("late labels", late), ("inline labels", ()):
                apps = [fill(broker, rows, share, options) for rows in (TINY_ROWS, COST_ROWS)]
                contestants[name] = partial(rate, apps[0], apps[1], options)
            yield Comparison(case, contestants)


def memory(rows: int = WAITING_ROWS) -> Iterator[Figure]:
    """A trained worker whose events all wait, and one that rebuilds them after losing its disk."""
    millions = rows / 1e6
    with Broker() as broker:
        app, options = App(broker, "events"), ("--labels-topic", "labels")
        broker.create_topic("labels", 1)
        replay(Producer(app.client), app.topic, MSGPACK, wide_events(rows))
        filling = work(app, *options)
        require_learned(app, BATCH_ROWS)
        yield Figure(f"{rows:,} waiting, peak memory", filling.peak_megabytes, "MB")
        on_disk = megabytes(Path(app.disk), "*/*")
        yield Figure("disk", on_disk / millions, "MB a million")
        journal = megabytes(broker.data, f"{app.name}.examples-0/*.log")
        yield Figure("Kafka, one replica", journal / millions, "MB a million")

        yield Figure("restart with the disk", work(app, *options).seconds, "s")
        shutil.rmtree(app.disk)
        rebuilding = work(app, *options)
        if megabytes(Path(app.disk), "*/*") < 0.9 * on_disk:
            raise BenchmarkError("the waiting events were not rebuilt")
        yield Figure("restart without it", rebuilding.seconds / millions, "s a million")
        yield Figure("  processor time", rebuilding.cpu_seconds / millions, "s a million")
        yield Figure("  peak memory", rebuilding.peak_megabytes, "MB")


def wide_events(rows: int) -> Iterator[list[Any]]:
    """A labelled batch to train on, and then `rows` without labels."""
    names = [f"x{number}" for number in range(FEATURES)]
    event = msgspec.defstruct("Event", ["id", *names, "label"], gc=False)
    generator = np.random.default_rng(0)
    for start in range(-BATCH_ROWS, rows, BATCH_ROWS):
        features = generator.normal(size=(FEATURES, BATCH_ROWS))
        labels = (features[0] > 1.5).tolist() if start < 0 else [None] * BATCH_ROWS
        ids = map("payment-{}".format, range(start, start + BATCH_ROWS))
        yield list(map(event, ids, *features.tolist(), labels))


def fill(broker: Broker, rows: int, share: float, late: tuple[str, ...]) -> App:
    """Events a millisecond apart. Where timeouts make negatives, only positives are reported."""
    app = App(broker, uuid.uuid4().hex)
    batches = (
        [msgspec.structs.replace(event, id=f"payment-{event.id}") for event in batch]
        for batch in open_source("sea_s", rows, minority_share=share).events(Fields())
    )
    if late:
        events, labels = Outlet(app.topic, MSGPACK), Outlet(f"{app.topic}-labels", MSGPACK)
        broker.create_topic(labels.topic, 1)
        reporting = Reporting(LABEL_DELAY, positives_only="negative" in late, interval=1)
        start = int(time.time() * 1000) - DAY
        replay_late(Producer(app.client), events, labels, batches, reporting, start=start)
    else:
        replay(Producer(app.client), app.topic, MSGPACK, batches)
    return app


def rate(tiny: App, full: App, late: tuple[str, ...]) -> float:
    seconds = []
    for filled in tiny, full:
        app = App(filled.broker, filled.topic, 0, uuid.uuid4().hex)
        where = ("--labels-topic", f"{app.topic}-labels") if late else ()
        seconds.append(work(app, *where, *late).cpu_seconds)
    require_learned(app, int(0.95 * COST_ROWS))  # the last have not timed out
    return (COST_ROWS - TINY_ROWS) / (seconds[1] - seconds[0])


def work(app: App, *options: object) -> Usage:
    command = SRE, "worker", *app.where, "--metrics-port", 0, "--state-dir", app.disk, "--until-end"
    started = time.monotonic()
    cpu, kilobytes = run(sys.executable, "-m", "benchmarks.meter", *command, *options).split()
    return Usage(float(cpu), int(kilobytes) * 1024 / 1e6, time.monotonic() - started)


def require_learned(app: App, rows: int) -> None:
    learned = sum(chunk["rows"] for chunk in app.metrics())
    if learned < rows:
        raise BenchmarkError(f"only {learned:,} of {rows:,} events were learned")


def megabytes(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern)) / 1e6
