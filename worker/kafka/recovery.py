"""Rebuilding the trainer from what is committed. Starting and recovering are the same path."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import msgspec
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from sre.errors import SnapshotError, UserError
from sre.model import Model
from sre.snapshot import unpack
from worker.core.engine import Role
from worker.core.journal import Entry, Place, Progress, unpack_entry
from worker.core.trainer import Checkpoint, Ledger, Trainer
from worker.kafka.cluster import REQUEST_SECONDS, Retry
from worker.kafka.store import Shelf, Store, Stored, offset_of
from worker.settings import WorkerSettings

# A longer replay goes on while the worker scores.
MAX_REPLAY_SECONDS = 10.0


class Marks(msgspec.Struct):
    """Kept beside the journal's committed offset, to outlive a damaged state topic."""

    version: int = 0
    reported: int = 0
    imports_offset: int = 0


class Committed(NamedTuple):
    """The consumer group's offsets."""

    inputs: dict[Place, int]
    journal: int | None
    marks: Marks


class Origin(NamedTuple):
    """Where a checkpoint lies in the state topic, and the first journal offset that it needs."""

    state_start: int
    state_end: int
    journal: int


class Loaded(NamedTuple):
    trainer: Trainer
    origin: Origin | None
    caught_up: bool = True


# Readies a trainer that has just been read, and says whether it can learn from the journal.
Equip = Callable[[Trainer], bool]
# Says whether a trainer has replayed enough of the journal, given the seconds that took.
Enough = Callable[[Trainer, float], bool]


def read_committed(consumer: Consumer, journal: str, inputs: list[Place]) -> Committed:
    """This waits for any transaction that has sent offsets, so call it before reading the state."""
    asked = [TopicPartition(*place) for place in (*inputs, (journal, 0))]
    offsets, marks = {}, Marks()
    for found in consumer.committed(asked, 3 * REQUEST_SECONDS):
        if found.error:
            raise KafkaException(found.error)
        if found.offset >= 0:
            offsets[found.topic, found.partition] = found.offset
        if found.topic == journal:
            with suppress(msgspec.DecodeError):  # an offset reset by hand has none
                marks = msgspec.json.decode(found.metadata or "", type=Marks)
    return Committed(offsets, offsets.pop((journal, 0), None), marks)


def entry_of(message: Message) -> Entry:
    try:
        return unpack_entry(message.value() or b"")
    except SnapshotError as error:
        raise SnapshotError(
            f"at offset {message.offset()} of {message.topic()}, {error}"
        ) from error


def load(store: Store, equip: Equip, enough: Enough = lambda *_: False) -> Loaded | None:
    """The latest checkpoint, brought up to the journal's end, or far enough."""
    for _ in range(5):
        try:
            stored = store.latest(Shelf.CURRENT)
            if stored is None:
                return None
            if loaded := _replay(store, stored, equip, enough):
                return loaded
        except KafkaException as fault:
            if fault.args[0].code() != KafkaError._AUTO_OFFSET_RESET:
                raise
    raise Retry("the state is being trimmed faster than it can be read")


def _replay(store: Store, stored: Stored, equip: Equip, enough: Enough) -> Loaded | None:
    """None if a running trainer has trimmed this checkpoint away meanwhile."""
    trainer = Trainer.from_checkpoint(unpack(stored.data, Checkpoint))
    journal, ledger = store.application.journal, trainer.ledger
    origin = Origin(stored.start, stored.end, ledger.journal_needed_from)
    first, end = store.bounds(journal)
    if origin.journal < first or end < ledger.journal_offset:
        if store.bounds(store.application.state, Shelf.CURRENT)[0] > stored.start:
            return None
        raise SnapshotError(f"records that it needs are gone from {journal}")
    learns, started = equip(trainer), time.monotonic()
    if trainer.cursor < end and enough(trainer, 0):
        return Loaded(trainer, origin, caught_up=False)
    for message in store.read(journal, 0, trainer.cursor, end):
        entry = entry_of(message)
        if learns:
            version = trainer.model.version
            trainer.read(entry, offset_of(message))
            if trainer.model.version != version:
                ledger.learned_at = message.timestamp()[1] / 1000
        elif isinstance(entry, Progress):
            trainer.note(entry)
        if enough(trainer, time.monotonic() - started):
            return Loaded(trainer, origin, caught_up=False)
    trainer.move_to(end)
    return Loaded(trainer, origin)


def restore(
    store: Store, settings: WorkerSettings, committed: Committed, equip: Equip, role: Role
) -> Loaded:
    """The application's trainer. It never starts over unless it is new or a model was imported."""
    application, marks, trains = settings.application, committed.marks, role.trains
    try:
        loaded = _load_checked(store, committed, equip, role)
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

    if loaded is None:
        journal_end = store.bounds(application.journal)[1]
        ledger = Ledger(
            settings.topic,
            journal_offset=journal_end,
            imports_offset=marks.imports_offset,
            reported=marks.reported,
        )
        loaded = Loaded(Trainer(Model.from_options({}), ledger), None)
        equip(loaded.trainer)
    trainer = loaded.trainer
    ledger = trainer.ledger
    trainer.note_reported(marks.reported)
    if trainer.is_new:
        # Nothing has run, so the options of a failed first start must not stick.
        trainer.windower.model = Model.from_options(settings.model_options)
        trainer.model.version = marks.version
        ledger.labels_topic = None
    check_topic_stays(ledger, settings)
    trainer.reconfigure(settings.model_options, quiet=not trains)
    return loaded


def check_topic_stays(ledger: Ledger, settings: WorkerSettings) -> None:
    if ledger.topic != settings.topic and ledger.events:
        raise UserError(
            f"{settings.application.name} reads {ledger.topic}, and --topic cannot change; use "
            "another --name, and `sre model export` and `import` to carry the model over"
        )


def _load_checked(store: Store, committed: Committed, equip: Equip, role: Role) -> Loaded | None:
    def enough(trainer: Trainer, seconds: float) -> bool:
        if committed.journal is None or not trainer.ledger.events:
            return False  # then only the whole journal can say where the inputs stand
        # Short of its end, the journal cannot be blocked by a dead worker's open transaction.
        as_before = role is Role.TRAINER and trainer.model.version >= committed.marks.version
        return role is Role.FOLLOWER or as_before or seconds > MAX_REPLAY_SECONDS

    loaded = load(store, equip, enough)
    if loaded is None and (committed.inputs or committed.journal is not None):
        raise SnapshotError("it is missing, though the consumer group has committed offsets")
    deadline = time.monotonic() + REQUEST_SECONDS
    while loaded is None and role is Role.FOLLOWER and time.monotonic() < deadline:
        time.sleep(0.05)  # the trainer is about to write a new application's first snapshot
        loaded = load(store, equip, enough)
    journal = store.application.journal
    if loaded and (committed.journal or 0) > store.bounds(journal)[1]:
        raise SnapshotError(f"records that it needs are gone from {journal}")
    return loaded
