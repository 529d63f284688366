"""Rebuilding the trainer from what is committed. Starting and recovering are the same path."""

import logging
import time
from contextlib import suppress
from typing import NamedTuple

import msgspec
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from sre.errors import SnapshotError, UserError
from sre.model import Model, Snapshot
from sre.options import Options
from sre.snapshot import unpack
from worker.core.journal import unpack_entry
from worker.core.reconfigure import options_for_import, reconfigure
from worker.core.trainer import Checkpoint, Ledger, Trainer
from worker.kafka.cluster import REQUEST_SECONDS, Retry
from worker.kafka.store import Shelf, Store, Stored
from worker.settings import WorkerSettings

log = logging.getLogger("sre")


class Marks(msgspec.Struct):
    """Kept beside the journal's committed offset, to outlive a damaged state topic."""

    version: int = 0
    reported: int = 0
    imports_offset: int = 0


class Committed(NamedTuple):
    """The consumer group's offsets."""

    inputs: dict[int, int]
    journal: int | None
    marks: Marks


class Origin(NamedTuple):
    """Where a checkpoint lies in the state topic, and where its journal starts."""

    state_start: int
    state_end: int
    journal: int


def read_committed(consumer: Consumer, settings: WorkerSettings, partitions: int) -> Committed:
    """This waits for any transaction that has sent offsets, so call it before reading the state."""
    asked = [TopicPartition(settings.topic, number) for number in range(partitions)]
    asked.append(TopicPartition(settings.application.journal, 0))
    inputs, journal, marks = {}, None, Marks()
    for found in consumer.committed(asked, 3 * REQUEST_SECONDS):
        if found.error:
            raise KafkaException(found.error)
        if found.offset >= 0 and found.topic == settings.topic:
            inputs[found.partition] = found.offset
        elif found.offset >= 0:
            journal = found.offset
            with suppress(msgspec.DecodeError):  # an offset reset by hand has none
                marks = msgspec.json.decode(found.metadata or "", type=Marks)
    return Committed(inputs, journal, marks)


def load(store: Store) -> tuple[Trainer, Origin] | None:
    """The latest checkpoint, brought up to the journal's end."""
    for _ in range(5):
        try:
            stored = store.latest(Shelf.CURRENT)
            if stored is None:
                return None
            if loaded := _replay(store, stored):
                return loaded
        except KafkaException as fault:
            if fault.args[0].code() != KafkaError._AUTO_OFFSET_RESET:
                raise
    raise Retry("the state is being trimmed faster than it can be read")


def _replay(store: Store, stored: Stored) -> tuple[Trainer, Origin] | None:
    """None if a running trainer has trimmed this checkpoint away meanwhile."""
    trainer = Trainer.from_checkpoint(unpack(stored.data, Checkpoint))
    journal, start = store.application.journal, trainer.ledger.journal_offset
    first, end = store.bounds(journal)
    if not first <= start <= end:
        if store.bounds(store.application.state, Shelf.CURRENT)[0] > stored.start:
            return None
        raise SnapshotError(f"records that it needs are gone from {journal}")
    for message in store.read(journal, 0, start, end):
        try:
            trainer.apply(unpack_entry(message.value() or b""))
        except SnapshotError as error:
            raise SnapshotError(f"at offset {message.offset()} of {journal}, {error}") from error
    trainer.ledger.journal_offset = end
    return trainer, Origin(stored.start, stored.end, start)


def restore(
    store: Store, settings: WorkerSettings, committed: Committed, trains: bool
) -> tuple[Trainer, Origin | None]:
    """The application's trainer. It never starts over unless it is new or a model was imported."""
    application, marks = settings.application, committed.marks
    try:
        loaded = load(store)
        if loaded is None and (committed.inputs or committed.journal is not None):
            raise SnapshotError("it is missing, though the consumer group has committed offsets")
        deadline = time.monotonic() + REQUEST_SECONDS
        while loaded is None and not trains and time.monotonic() < deadline:
            time.sleep(0.05)  # the trainer is about to write a new application's first snapshot
            loaded = load(store)
        if loaded and (committed.journal or 0) > store.bounds(application.journal)[1]:
            raise SnapshotError(f"records that it needs are gone from {application.journal}")
    except SnapshotError as error:
        if not store.latest(Shelf.IMPORTS, marks.imports_offset):
            raise UserError(
                f"cannot restore the model from {application.state}: {error}. To go on from the "
                "same offsets, `sre model import --replace` a file or a version that "
                "`sre model list` shows; to start over, use another --name"
            ) from error
        loaded = None

    if loaded is None and not trains:
        raise Retry("waiting for the trainer's first snapshot")
    if loaded is None or _never_ran(loaded[0]):
        model = Model.from_options(settings.model_options)
        ledger = loaded[0].ledger if loaded else _blank_ledger(store, settings, marks)
        model.version = marks.version
        return Trainer(model, ledger), loaded and loaded[1]
    trainer, origin = loaded
    if trainer.ledger.topic != settings.topic and trainer.ledger.events:
        raise UserError(
            f"{application.name} reads {trainer.ledger.topic}, and --topic cannot change; use "
            "another --name, and `sre model export` and `import` to carry the model over"
        )
    trainer.reconfigure(settings.model_options, quiet=not trains)
    return trainer, origin


def adopt(trainer: Trainer, stored: Stored, options: Options) -> None:
    """Replace the trainer's model with an imported one."""
    try:
        model = Model.from_state(unpack(stored.data, Snapshot).model)
    except SnapshotError as error:
        raise UserError(f"cannot open the imported model: {error}; import it again") from error
    if trainer.model.learned.any():
        options = options_for_import(model, trainer.model) | options
    trainer.replace_model(reconfigure(model, options, labels_seen=False))
    trainer.ledger.imports_offset = stored.end
    log.info("took the imported model as version %d", trainer.model.version)


def _never_ran(trainer: Trainer) -> bool:
    """Then the options of a failed first start must not stick."""
    return not trainer.ledger.events and not trainer.model.learned.any()


def _blank_ledger(store: Store, settings: WorkerSettings, marks: Marks) -> Ledger:
    return Ledger(
        settings.topic,
        journal_offset=store.bounds(settings.application.journal)[1],
        imports_offset=marks.imports_offset,
        reported=marks.reported,
    )
