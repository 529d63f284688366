"""A worker's work on one assignment of partitions.

A shift starts from what is committed, and whatever it has not committed dies with it. So a
rebalance, an abort and a crash all come to the same thing.
"""

import logging
import time
from contextlib import ExitStack, closing

import msgspec
from confluent_kafka import TopicPartition

from sre.errors import SnapshotError
from sre.snapshot import unpack
from worker.core.engine import Engine, Outbox, Role
from worker.core.journal import Clock, Place
from worker.core.notices import Notices
from worker.core.pacing import Pacer
from worker.core.trainer import SharedModel, Trainer
from worker.kafka.cluster import Retry
from worker.kafka.handover import adopt, take_over
from worker.kafka.inputs import Inputs
from worker.kafka.member import Assignment, Member
from worker.kafka.recovery import Marks, entry_of
from worker.kafka.store import HORIZON_KEY, Shelf, Store, Stored, offset_of
from worker.kafka.topics import require_topic
from worker.monitoring import Monitor
from worker.settings import WorkerSettings

log = logging.getLogger("sre")

BATCH_RECORDS = 2000
BACKLOG_COMMIT_SECONDS = 0.1  # a worker that has caught up commits at once
CHUNKS_AHEAD = 8  # how far all workers together may run ahead of the model on a backlog
NEWS_SECONDS = 0.05  # the longest wait for news, when there is nothing else to do
FRESH_MODEL_SECONDS = 5.0


class Shift:
    def __init__(
        self,
        member: Member,
        assignment: Assignment,
        store: Store,
        settings: WorkerSettings,
        monitor: Monitor,
        cleanup: ExitStack,
    ) -> None:
        started = time.monotonic()
        self._store, self._settings, self._monitor = store, settings, monitor
        self._generation = assignment.generation
        self._prediction_partitions = require_topic(store.cluster, settings.application.predictions)
        handover = take_over(member.consumer, assignment.places, store, settings, cleanup)
        role, trainer, self._checkpointer, self._writer, starts, ends, skipped, version = handover
        trainer.windower.timer = monitor.time_learning
        self.engine = Engine(settings, trainer, role)
        times = trainer.ledger.event_time, trainer.ledger.feed.latest
        topics = dict(zip(settings.inputs, times, strict=False))
        self._inputs = cleanup.enter_context(closing(Inputs(member, topics, starts, ends)))
        self._positions = dict(starts)

        self._partitions = tuple(number for topic, number in starts if topic == settings.topic)
        everyone = sum(topic == settings.topic for topic, _ in ends)
        window = (
            CHUNKS_AHEAD * trainer.model.settings.chunk_size * len(self._partitions) // everyone
        )
        self._pacer = Pacer(max(1, window))
        self._horizon = 0  # as last published
        self._expiring = self._held_back = False
        self._notices = Notices()
        # The trainer writes a checkpoint as its shift starts, and the one before may be old.
        deadline = time.monotonic() + FRESH_MODEL_SECONDS
        while (
            role is Role.FOLLOWER
            and self.engine.trainer.model.version < version
            and time.monotonic() < deadline
        ):
            self._hear_news(NEWS_SECONDS)
        self._version = self.engine.trainer.model.version
        seconds = time.monotonic() - started
        monitor.restored(self.engine, seconds, skipped)
        log.info(
            "reading %d of %d partitions of %s with model version %d, restored in %.2f s",
            *(len(self._partitions), everyone, settings.topic, self._version, seconds),
        )

    def lags(self) -> dict[Place, int]:
        """Records not read yet, as of the last fetch."""
        lags = self._inputs.lags()
        if self.engine.role is Role.TRAINER:
            journal = self._settings.application.journal, 0
            lags[journal] = max(0, self._store.fetched_end(*journal) - self.engine.trainer.cursor)
        return lags

    def reached(self, ends: dict[Place, int]) -> bool:
        """Whether the group has read every partition up to the given offsets."""
        engine = self.engine
        positions = engine.trainer.ledger.positions
        if engine.role is Role.TRAINER and not engine.doubt:
            # It goes by the journal alone, so that it has learned all that was read.
            if (
                self._store.fetched_end(self._settings.application.journal, 0)
                > engine.trainer.cursor
            ):
                return False
        else:
            positions = positions | self._positions
        return not self._expiring and all(positions.get(p, 0) >= end for p, end in ends.items())

    def step(self) -> None:
        """Take what has arrived, or a slice of a backlog, and commit it."""
        if self._checkpointer.urgent:
            self._commit()  # followers may be waiting for it
        deadline = time.monotonic() + BACKLOG_COMMIT_SECONDS
        while self._work() and time.monotonic() < deadline:
            pass
        self._commit()
        if doubt := self.engine.doubt:
            self._notices.holding_back(doubt, time.monotonic())
        # Decided after a commit, when the join has been told how far each topic was read.
        self._expiring = not self._inputs.stalled and self.engine.expire()
        self.engine.close_stale_chunk(time.monotonic())

    def finish(self, at_end: bool) -> None:
        """The last commit, with a checkpoint so that the next start has nothing to replay."""
        engine, checkpointer = self.engine, self._checkpointer
        if at_end:
            engine.end_probation()
        if engine.role is not Role.FOLLOWER:
            checkpointer.urgent |= (
                checkpointer.archive() or engine.has_output or checkpointer.behind
            )
        self._commit()

    def _work(self) -> bool:
        """Process one batch. Says whether more is waiting that can join the same transaction."""
        engine, inputs, labels = self.engine, self._inputs, self._settings.labels
        started = time.thread_time()
        self._hear_news(NEWS_SECONDS if self._held_back else 0)
        horizon = self._horizon if engine.role is Role.FOLLOWER else engine.trainer.horizon
        room = None
        if engine.role is not Role.ALONE and not engine.trainer.rebuilding:
            room = self._pacer.room(horizon, inputs.lag, time.monotonic())
        held_back = room is not None and room <= 0
        most = BATCH_RECORDS * len(self._settings.inputs)
        count = most if room is None or held_back else min(room, most)
        batches = inputs.take(count, horizon if held_back else None)
        examples = engine.process(batches[0])
        if labels:
            engine.process_labels(batches[1], labels, whole=not inputs.stalled)

        engine.clock = Clock(self._partitions, *inputs.clock(self._settings.topic))
        self._pacer.note(engine.clock.time, examples)
        for place, position in inputs.positions().items():
            if position > self._positions[place]:
                self._positions[place] = engine.outbox.positions[place] = position
        self._checkpointer.work_seconds += time.thread_time() - started
        self._held_back = held_back and not batches[0].keys
        if self._held_back:
            return False
        # Half a window at a time, so that the trainer learns one half while the other is scored.
        paced = room is not None and 2 * len(engine.outbox.keys) >= self._pacer.window and examples
        return inputs.lag >= BATCH_RECORDS and not paced

    def _hear_news(self, seconds: float) -> None:
        engine, options = self.engine, self._settings.model_options
        news = self._store.news(seconds)
        self._horizon = news.horizon or self._horizon
        try:
            for message in news.journal:
                if message.error():
                    engine.trainer.move_to(offset_of(message))
                else:
                    engine.trainer.read(entry_of(message), offset_of(message))
            if news.snapshot and engine.role is Role.FOLLOWER:
                engine.trainer = self._open_shared(news.snapshot)
                self._monitor.followed(engine)
        except SnapshotError as error:
            raise Retry(f"cannot use the state: {error}") from error
        if news.snapshot and engine.role is not Role.FOLLOWER:
            adopt(engine.trainer, self._checkpointer, news.snapshot, options)
            engine.restart_probation()
            engine.trainer.ledger.start_from = engine.trainer.ledger.start_from or "earliest"

    def _open_shared(self, stored: Stored) -> Trainer:
        trainer = Trainer.from_checkpoint(unpack(stored.data, SharedModel))
        trainer.reconfigure(self._settings.model_options, quiet=True)
        return trainer

    def _commit(self) -> None:
        """Commit what there is: predictions, dead letters, metrics, state and offsets together."""
        engine, writer, checkpointer = self.engine, self._writer, self._checkpointer
        application, trainer = self._settings.application, engine.trainer
        pacing = (
            engine.role is Role.TRAINER
            and bool(trainer.lagging)
            and trainer.horizon != self._horizon
        )
        if writer is None or engine.doubt or not (engine.has_output or checkpointer.due or pacing):
            return
        outbox = engine.take_outbox()
        if trainer.model.version != self._version and engine.role is not Role.FOLLOWER:
            self._version, trainer.ledger.learned_at = trainer.model.version, time.time()

        # The transaction opens only now, so that no learning, however slow, can time it out.
        writer.begin()
        partitions = [number % self._prediction_partitions for number in outbox.partitions]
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
        writer.send_offsets(self._offsets(outbox), self._generation)
        writer.commit()

        self._note_journalled(journalled.offsets)
        checkpointer.committed()
        self._monitor.committed(engine, outbox)
        if engine.role is not Role.FOLLOWER:
            self._notices.review_commit(engine, outbox)

    def _note_journalled(self, offsets: list[int]) -> None:
        if offsets and self.engine.role is Role.ALONE:
            self.engine.trainer.move_to(offsets[-1] + 1)

    def _offsets(self, outbox: Outbox) -> list[TopicPartition]:
        offsets = [TopicPartition(*place, offset) for place, offset in outbox.positions.items()]
        if self.engine.role is not Role.FOLLOWER:
            model, ledger = self.engine.trainer.model, self.engine.trainer.ledger
            marks = msgspec.json.encode(
                Marks(model.version, ledger.reported, ledger.imports_offset)
            )
            journal = self._settings.application.journal
            offsets.append(TopicPartition(journal, 0, ledger.journal_offset, marks.decode()))
        return offsets or [TopicPartition(*place, at) for place, at in self._positions.items()]
