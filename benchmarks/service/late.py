"""Late labels on real Kafka: what they cost in quality, processor time, memory and disk."""

import random
import shutil
import sys
import time
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from confluent_kafka import Producer

from benchmarks.harness import SRE, BenchmarkError, Comparison, Figure, run
from benchmarks.service.rig import BATCH_ROWS, DAY, Load, Rig, require_learned, unlabelled
from benchmarks.service.scale import g_mean, one_partition, published
from producers.formats import MSGPACK
from producers.replay import replay
from producers.sources import open_source
from sre.fields import Fields
from tests.app import App
from tests.broker import Broker
from tests.faults import LABEL_DELAY, scattered_labels

COST_ROWS = 600_000
WAITING_ROWS, FEATURES = 10_000_000, 20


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
    with Broker() as broker:
        rig, inline = Rig(broker), Load(COST_ROWS, "sea_s", text_ids=True)
        for case, late in (
            ("every event labelled", inline._replace(labels="late")),
            ("0.2% positives", inline._replace(labels="late positives", positives=0.002)),
        ):
            loads = {"late labels": late, "inline labels": late._replace(labels="inline")}
            yield Comparison(case, {name: rig.worker(load) for name, load in loads.items()})


def memory(rows: int = WAITING_ROWS) -> Iterator[Figure]:
    """A trained worker whose events all wait, and one that rebuilds them after losing its disk."""
    millions = rows / 1e6
    with Broker() as broker:
        app, options = App(broker, "events"), ("--labels-topic", "labels")
        broker.create_topic("labels", 1)
        events = Load(BATCH_ROWS + rows, numbers=FEATURES).events()
        labelled = islice(events, 1)  # to train on
        replay(Producer(app.client), app.topic, MSGPACK, chain(labelled, map(unlabelled, events)))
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


def work(app: App, *options: object) -> Usage:
    command = SRE, "worker", *app.where, "--metrics-port", 0, "--state-dir", app.disk, "--until-end"
    started = time.monotonic()
    cpu, kilobytes = run(sys.executable, "-m", "benchmarks.meter", *command, *options).split()
    return Usage(float(cpu), int(kilobytes) * 1024 / 1e6, time.monotonic() - started)


def megabytes(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern)) / 1e6
