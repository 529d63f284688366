"""What each role costs, in CPU and in traffic: the inputs of the sizing table."""

import time
from collections.abc import Iterator

from benchmarks.harness import Figure
from benchmarks.service.rig import Load, Rig
from producers.sources import open_source
from sre.fields import Fields
from sre.learners import compile_kernels
from sre.model import Model
from sre.snapshot import pack
from tests.broker import Broker
from worker.core.journal import Examples, batched, pack_entry, unpack_entry
from worker.core.trainer import Ledger, Trainer

ROWS = 500_000


def figures() -> Iterator[Figure]:
    with Broker() as broker:
        for stream in "sea_s", "hyper":
            rate = Rig(broker).worker(Load(ROWS, stream, labels="none"))()
            yield Figure(f"{stream}: scoring an event, on real Kafka", 1e6 / rate, "µs of CPU")
            yield from training(stream)


def training(stream: str) -> Iterator[Figure]:
    """The trainer's own work on the journal, without fetching it."""
    compile_kernels()
    trainer = Trainer(Model.from_options({}), Ledger(stream))
    seconds, size = 0.0, 0
    for table in open_source(stream, ROWS).tables(Fields()):
        entries = list(map(pack_entry, batched([Examples(table, trainer.model.score(table))])))
        size += sum(map(len, entries))
        started = time.process_time()
        for entry in entries:
            trainer.apply(unpack_entry(entry))
        for chunk in trainer.take_reports():
            chunk.report(())
        seconds += time.process_time() - started
    yield Figure(f"{stream}: learning an example", 1e6 * seconds / ROWS, "µs of CPU")
    yield Figure(f"{stream}: an example in the journal", size / ROWS, "bytes")
    yield Figure(f"{stream}: a checkpoint", len(pack(trainer.checkpoint())) / 1e6, "MB")
