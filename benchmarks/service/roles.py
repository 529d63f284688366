"""What each role costs, in CPU and in traffic: the inputs of the sizing table."""

import tempfile
import time
from collections.abc import Iterator

from benchmarks.harness import SRE, Figure, children_seconds, run
from producers.sources import open_source
from sre.fields import Fields
from sre.model import Model
from sre.paper.ensemble import compile_kernels
from sre.snapshot import pack
from tests.app import App
from tests.broker import Broker
from worker.core.journal import Examples, batched, pack_entry, unpack_entry
from worker.core.trainer import Ledger, Trainer

ROWS, TINY_ROWS = 500_000, 3000


def figures() -> Iterator[Figure]:
    with Broker() as broker:
        for stream in "sea_s", "hyper":
            seconds = [scoring_seconds(broker, stream, rows) for rows in (TINY_ROWS, ROWS)]
            each = 1e6 * (seconds[1] - seconds[0]) / (ROWS - TINY_ROWS)
            yield Figure(f"{stream}: scoring an event, on real Kafka", each, "µs of CPU")
            yield from training(stream)


def scoring_seconds(broker: Broker, stream: str, rows: int) -> float:
    app = App(broker, f"{stream}-{rows}")
    with tempfile.TemporaryDirectory() as folder:
        run(SRE, "evaluate", stream, "--rows", 100_000, "--save", f"{folder}/model")
        run(SRE, "model", "import", f"{folder}/model", *app.where)
    run(SRE, "produce", stream, *app.where[:4], "--rows", rows)
    options = "--metrics-port", 0, "--until-end", "--no-learn", "--start-from", "earliest"
    return children_seconds(lambda: run(SRE, "worker", *app.where, *options))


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
