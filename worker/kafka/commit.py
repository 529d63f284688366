"""The one transaction: predictions, dead letters, metrics, state and offsets together."""

import time
from typing import Any

import msgspec
from confluent_kafka import TopicPartition

from worker.core.engine import Engine, Role
from worker.core.outbox import Outbox
from worker.kafka.handover import Handover
from worker.kafka.positions import Offsets
from worker.kafka.recovery import Marks
from worker.kafka.store import HORIZON_KEY, Shelf


class Committer:
    def __init__(self, engine: Engine, handover: Handover, generation: Any) -> None:
        self._engine, self._handover, self._generation = engine, handover, generation
        self._version = engine.trainer.model.version
        self._horizon = 0  # as last published

    def commit(self, positions: Offsets) -> Outbox | None:
        """`positions` are all of this worker's. Returns what it committed, if anything."""
        engine, handover = self._engine, self._handover
        writer, checkpointer = handover.writer, handover.checkpointer
        application, trainer = engine.settings.application, engine.trainer
        pacing = (
            engine.role is Role.TRAINER and trainer.lagging and trainer.horizon != self._horizon
        )
        if writer is None or engine.doubt or not (engine.has_output or checkpointer.due or pacing):
            return None
        outbox = engine.take_outbox()
        if engine.role.trains and trainer.model.version != self._version:
            self._version, trainer.ledger.learned_at = trainer.model.version, time.time()

        # The transaction opens only now, so that no learning, however slow, can time it out.
        writer.begin()
        partitions, room = outbox.partitions, handover.prediction_partitions
        if any(number >= room for _, number in positions):  # partitions were added to the input
            partitions = [number % room for number in partitions]
        writer.send(application.predictions, outbox.predictions, outbox.keys, partitions)
        writer.send(application.dead_letter, outbox.dead_letters)
        writer.send(application.metrics, outbox.metrics)
        journalled = writer.send_tracked(application.journal, outbox.journal)
        if checkpointer.wanted:
            writer.flush()
            self._note_journalled(journalled.offsets)
            checkpointer.write(writer)
        if pacing:
            self._horizon = trainer.horizon
            writer.send(application.state, [b"%d" % self._horizon], [HORIZON_KEY], [Shelf.CURRENT])
        # Offsets go with every transaction: only they tell the broker to refuse a replaced worker.
        writer.send_offsets(self._offsets(outbox, positions), self._generation)
        writer.commit()

        self._note_journalled(journalled.offsets)
        checkpointer.committed()
        return outbox

    def _note_journalled(self, offsets: list[int]) -> None:
        if offsets and self._engine.role is Role.ALONE:
            self._engine.trainer.move_to(offsets[-1] + 1)

    def _offsets(self, outbox: Outbox, positions: Offsets) -> list[TopicPartition]:
        if not self._engine.role.trains:
            return [TopicPartition(*place, offset) for place, offset in positions.items()]
        # Only those that moved, as a new application commits none before it has read a record.
        offsets = [TopicPartition(*place, offset) for place, offset in outbox.positions.items()]
        model, ledger = self._engine.trainer.model, self._engine.trainer.ledger
        marks = Marks(model.version, ledger.reported, ledger.imports_offset)
        place = self._engine.settings.application.journal, 0, ledger.journal_offset
        return [*offsets, TopicPartition(*place, msgspec.json.encode(marks).decode())]
