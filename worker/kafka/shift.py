"""A worker's work on one assignment of partitions.

A shift starts from what is committed, and whatever it has not committed dies with it. So a
rebalance, an abort and a crash all come to the same thing.
"""

import logging
import time
from operator import itemgetter
from typing import Any

import msgspec
from confluent_kafka import Consumer, Message, TopicPartition

from sre.errors import SnapshotError, UserError
from sre.snapshot import unpack
from worker.core.decoding import Events
from worker.core.engine import Engine, Outbox, Role
from worker.core.journal import unpack_entry
from worker.core.notices import Notices
from worker.core.trainer import Checkpoint, Trainer
from worker.kafka.checkpoints import Checkpointer
from worker.kafka.cluster import Retry
from worker.kafka.positions import choose_first_positions, readable_positions
from worker.kafka.recovery import Marks, adopt, read_committed, restore
from worker.kafka.store import Shelf, Store, Stored, is_end, offset_of
from worker.kafka.topics import require_topic
from worker.kafka.transaction import Writer
from worker.monitoring import Monitor
from worker.settings import WorkerSettings

log = logging.getLogger("sre")


class Shift:
    def __init__(
        self,
        consumer: Consumer,
        assigned: list[TopicPartition],
        store: Store,
        settings: WorkerSettings,
        monitor: Monitor,
    ) -> None:
        self._store, self._settings, self._monitor = store, settings, monitor
        cluster, application, topic = store.cluster, settings.application, settings.topic
        # Taken now: an expelled consumer reports no generation, and a broker accepts that.
        self._membership = consumer.consumer_group_metadata()
        partitions = range(require_topic(cluster, topic))
        self._prediction_partitions = require_topic(cluster, application.predictions)
        owned = sorted(place.partition for place in assigned if place.topic == topic)
        trains = any((p.topic, p.partition) == (application.journal, 0) for p in assigned)
        alone = len(owned) == len(partitions)
        role = Role.FOLLOWER if not trains else Role.ALONE if alone else Role.TRAINER

        # Named after a partition, so that its next owner ends a dead worker's transaction at once.
        idle = not owned and not trains
        self._writer = (
            None if idle else Writer(cluster, f"{application.name}.{min(owned, default=0)}")
        )
        started = time.monotonic()
        committed = read_committed(consumer, settings, len(partitions))
        trainer, origin = restore(store, settings, committed, trains)
        self.engine = Engine(settings, trainer, role)
        self._checkpointer = Checkpointer(store, trainer, origin, shared=role is Role.TRAINER)
        self._must_commit = role is Role.TRAINER or trainer.ledger.events > 0
        ledger = trainer.ledger
        if trains:
            if imported := store.latest(Shelf.IMPORTS, ledger.imports_offset):
                self._adopt(imported)
            if not ledger.events and not committed.inputs:
                self._must_commit |= choose_first_positions(cluster, settings, trainer, partitions)
            store.follow(Shelf.IMPORTS, ledger.imports_offset)
        else:
            store.follow(Shelf.CURRENT, origin.state_end if origin else 0)
        if not settings.learn and not trainer.model.ensemble.ready:
            raise UserError("--no-learn needs a trained model; `sre model import` one first")

        ledger.positions |= committed.inputs
        self.positions, skipped = readable_positions(cluster, settings, ledger.positions, owned)
        places = [TopicPartition(topic, *position) for position in self.positions.items()]
        if role is Role.TRAINER:
            places.append(TopicPartition(application.journal, 0, ledger.journal_offset))
        consumer.assign(places)
        trainer.windower.timer = monitor.time_learning
        self._notices = Notices()
        self._version = trainer.model.version
        seconds = time.monotonic() - started
        monitor.restored(self.engine, seconds, skipped)
        log.info(
            "reading %d of %d partitions of %s with model version %d, restored in %.2f s",
            *(len(owned), len(partitions), topic, trainer.model.version, seconds),
        )

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def lags(self, consumer: Consumer) -> dict[tuple[str, int], int]:
        """Records not read yet, by topic and partition, as of the last fetch."""
        positions = {(self._settings.topic, n): offset for n, offset in self.positions.items()}
        if self.engine.role is Role.TRAINER:
            journal = self._settings.application.journal
            positions[journal, 0] = self.engine.trainer.ledger.journal_offset
        ends = {
            p: consumer.get_watermark_offsets(TopicPartition(*p), cached=True)[1] for p in positions
        }
        return {p: max(0, end - positions[p]) for p, end in ends.items() if end >= 0}

    def reached(self, ends: dict[int, int]) -> bool:
        """Whether the group has read every partition up to the given offsets."""
        positions = self.engine.trainer.ledger.positions
        # A trainer goes by the journal alone, so that it has learned all that was read.
        if self.engine.role is not Role.TRAINER or self.engine.holding:
            positions = positions | self.positions
        return all(positions.get(number, 0) >= end for number, end in ends.items())

    def handle(self, messages: list[Message]) -> None:
        started = time.monotonic()
        if arrived := self._store.arrived():
            (self._follow if self.engine.role is Role.FOLLOWER else self._adopt)(arrived)
        if self.engine.role is Role.TRAINER:
            journal = self._settings.application.journal
            self._learn([message for message in messages if message.topic() == journal])
            messages = [message for message in messages if message.topic() != journal]
        if messages:
            self._score(messages)
        self._checkpointer.work_seconds += time.monotonic() - started

    def _score(self, messages: list[Message]) -> None:
        outbox = self.engine.outbox
        ends = []
        if any(map(Message.error, messages)):
            ends = [message for message in messages if is_end(message)]
            messages = [message for message in messages if message.error() is None]
        getters = Message.key, Message.value, Message.partition, Message.offset, Message.timestamp
        columns: list[Any] = [list(map(getter, messages)) for getter in getters]
        events = Events(*columns)._replace(timestamps=list(map(itemgetter(1), columns[-1])))
        last = dict(zip(events.partitions, events.offsets, strict=True))
        self._move({number: offset + 1 for number, offset in last.items()})
        # Transaction markers take offsets too, and only an end event steps over the last one.
        for end in ends:
            self._move({end.partition() or 0: offset_of(end)})
        if None in events.values:
            events = events.pick([i for i, value in enumerate(events.values) if value is not None])
            outbox.tombstones += len(messages) - len(events.values)
        self.engine.process(events)

    def _move(self, positions: dict[int, int]) -> None:
        for number, position in positions.items():
            if position > self.positions[number]:
                self.positions[number] = self.engine.outbox.positions[number] = position

    def _learn(self, messages: list[Message]) -> None:
        trainer = self.engine.trainer
        for message in messages:
            if not is_end(message):
                try:
                    trainer.apply(unpack_entry(message.value() or b""))
                except SnapshotError as error:
                    raise Retry(f"cannot use the journal: {error}") from error
                trainer.ledger.journal_offset = offset_of(message) + 1

    def _follow(self, stored: Stored) -> None:
        try:
            trainer = Trainer.from_checkpoint(unpack(stored.data, Checkpoint))
        except SnapshotError as error:
            raise Retry(f"cannot use the trainer's snapshot: {error}") from error
        trainer.reconfigure(self._settings.model_options, quiet=True)
        self.engine.trainer = trainer

    def _adopt(self, imported: Stored) -> None:
        self._checkpointer.archive()
        adopt(self.engine.trainer, imported, self._settings.model_options)
        self.engine.restart_probation()
        self._checkpointer.requested = self._must_commit = True

    def finish(self, at_end: bool) -> None:
        """The last commit, with a checkpoint so that the next start has nothing to replay."""
        if at_end:
            self.engine.end_probation()
        checkpointer = self._checkpointer
        trains = self.engine.role is not Role.FOLLOWER
        if trains and (checkpointer.archive() or self.engine.has_output or checkpointer.behind):
            checkpointer.requested = self._must_commit = True
        self.commit()

    def commit(self) -> None:
        """Commit what there is: predictions, dead letters, metrics, state and offsets together."""
        engine, writer, checkpointer = self.engine, self._writer, self._checkpointer
        trains = engine.role is not Role.FOLLOWER
        wanted = engine.has_output or (trains and (self._must_commit or checkpointer.due))
        if writer is None or engine.holding or not wanted:
            return
        application, trainer = self._settings.application, engine.trainer
        outbox = engine.take_outbox()
        if trainer.model.version != self._version:
            self._version, trainer.ledger.learned_at = trainer.model.version, time.time()

        # The transaction opens only now, so that no learning, however slow, can time it out.
        writer.begin()
        partitions = [number % self._prediction_partitions for number in outbox.partitions]
        writer.send(application.predictions, outbox.predictions, outbox.keys, partitions)
        writer.send(application.dead_letter, outbox.dead_letters)
        writer.send(application.metrics, outbox.metrics)
        journalled = writer.send_tracked(application.journal, outbox.journal)
        if trains and (checkpointer.requested or checkpointer.due):
            writer.flush()
            self._note_journalled(journalled.offsets)
            checkpointer.write(writer)
        # Offsets go with every transaction: only they tell the broker to refuse a replaced worker.
        writer.send_offsets(self._offsets(outbox), self._membership)
        writer.commit()

        self._must_commit = False
        self._note_journalled(journalled.offsets)
        checkpointer.trim()
        self._monitor.committed(engine, outbox)
        self._notices.review(trainer.model)

    def _note_journalled(self, offsets: list[int]) -> None:
        if offsets and self.engine.role is Role.ALONE:
            self.engine.trainer.ledger.journal_offset = offsets[-1] + 1

    def _offsets(self, outbox: Outbox) -> list[TopicPartition]:
        offsets = [
            TopicPartition(self._settings.topic, *moved) for moved in outbox.positions.items()
        ]
        if self.engine.role is not Role.FOLLOWER:
            model, ledger = self.engine.trainer.model, self.engine.trainer.ledger
            marks = msgspec.json.encode(
                Marks(model.version, ledger.reported, ledger.imports_offset)
            )
            journal = self._settings.application.journal
            offsets.append(TopicPartition(journal, 0, ledger.journal_offset, marks.decode()))
        return offsets
