"""What a worker hears while it works: a trainer the journal and imports, a follower the model."""

import time

from confluent_kafka import KafkaError, Message, TopicPartition

from sre.errors import SnapshotError
from sre.snapshot import unpack
from worker.core.engine import Engine, Role
from worker.core.trainer import SharedModel, Trainer
from worker.kafka.cluster import Retry
from worker.kafka.handover import Handover, adopt
from worker.kafka.recovery import entry_of
from worker.kafka.store import HORIZON_KEY, Assembler, Shelf, Store, Stored, is_end, offset_of
from worker.monitoring import Monitor

NEWS_SECONDS = 0.05  # the longest wait for news, when there is nothing else to do
FRESH_MODEL_SECONDS = 5.0
_BYTES_AT_ONCE = 1 << 20  # of the journal, so that scoring gets its turn


class Listener:
    def __init__(self, store: Store, engine: Engine, handover: Handover, monitor: Monitor) -> None:
        self._store, self._engine, self._monitor = store, engine, monitor
        self._checkpointer = handover.checkpointer
        self._horizon = 0  # as a follower last heard
        if engine.role.trains:
            self._follow(Shelf.IMPORTS, engine.trainer.ledger.imports_offset)
            return
        self._follow(Shelf.CURRENT, handover.checkpoint_end)
        # The trainer writes a checkpoint as its shift starts, and the one before may be old.
        deadline = time.monotonic() + FRESH_MODEL_SECONDS
        while engine.trainer.model.version < handover.version and time.monotonic() < deadline:
            self.hear(wait=True)

    @property
    def horizon(self) -> int:
        """The record time up to which the model has heard from every worker."""
        return self._engine.trainer.horizon if self._engine.role.trains else self._horizon

    @property
    def journal_lag(self) -> int:
        """As of the last fetch."""
        journal = TopicPartition(self._store.application.journal, 0)
        end: int = self._store.reader.get_watermark_offsets(journal, cached=True)[1]
        return max(0, end - self._engine.trainer.cursor)

    def hear(self, wait: bool) -> None:
        """Act on what has come. Of several snapshots, only the newest counts."""
        reader, journal = self._store.reader, self._store.application.journal
        snapshots: list[Stored] = []
        messages, size = reader.consume(1, NEWS_SECONDS if wait else 0), 0
        try:
            while messages:
                for message in messages:
                    if message.topic() == journal:
                        self._read_journal(message)
                        size += len(message)
                    else:
                        snapshots = self._read_state(message) or snapshots
                messages = reader.consume(16, 0) if size < _BYTES_AT_ONCE else []
            if snapshots:
                self._take(snapshots[-1])
        except SnapshotError as error:
            raise Retry(f"cannot use the state: {error}") from error

    def _follow(self, shelf: Shelf, start: int) -> None:
        store, application = self._store, self._store.application
        first = store.bounds(application.state, shelf)[0]
        places = [TopicPartition(application.state, shelf, max(first, start))]
        if self._engine.role is Role.TRAINER:
            places.append(TopicPartition(application.journal, 0, self._engine.trainer.cursor))
        store.assign(places)
        self._assembler = Assembler()

    def _read_journal(self, message: Message) -> None:
        if is_end(message):
            self._engine.trainer.move_to(offset_of(message))
        else:
            self._engine.trainer.read(entry_of(message), offset_of(message))

    def _read_state(self, message: Message) -> list[Stored]:
        """Returns the snapshots that it completes."""
        error = message.error()
        if error and error.code() == KafkaError._AUTO_OFFSET_RESET and not self._engine.role.trains:
            self._follow(Shelf.CURRENT, 0)  # newer checkpoints have replaced the unread ones
        elif message.key() == HORIZON_KEY:
            self._horizon = int(message.value() or 0) or self._horizon
        elif not is_end(message):
            return list(self._assembler.add(message))
        return []

    def _take(self, snapshot: Stored) -> None:
        engine, options = self._engine, self._engine.settings.model_options
        if engine.role.trains:
            adopt(engine.trainer, self._checkpointer, snapshot, options)
            engine.restart_probation()
            engine.trainer.ledger.start_from = engine.trainer.ledger.start_from or "earliest"
        else:
            engine.trainer = Trainer.from_checkpoint(unpack(snapshot.data, SharedModel))
            engine.trainer.reconfigure(options, quiet=True)
            self._monitor.followed(engine)
