"""A worker's work on one assignment of partitions.

A shift starts from what is committed, and whatever it has not committed dies with it. So a
rebalance, an abort and a crash all come to the same thing.
"""

import logging
import time
from contextlib import ExitStack, closing

from worker.core.engine import Engine, Role
from worker.core.journal import Clock, Place
from worker.core.notices import Notices
from worker.core.pacing import Pacer
from worker.kafka.commit import Committer
from worker.kafka.handover import take_over
from worker.kafka.inputs import Inputs
from worker.kafka.listener import Listener
from worker.kafka.member import Assignment, Member
from worker.kafka.store import Store
from worker.monitoring import Monitor
from worker.settings import WorkerSettings

log = logging.getLogger("sre")

BATCH_RECORDS = 4000
BACKLOG_COMMIT_SECONDS = 0.1  # a worker that has caught up commits at once
CHUNKS_AHEAD = 12  # how far all workers together may run ahead of the model on a backlog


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
        self._settings, self._monitor = settings, monitor
        handover = take_over(member.consumer, assignment.places, store, settings, cleanup)
        trainer, starts, ends = handover.trainer, handover.starts, handover.ends
        trainer.windower.timer = monitor.time_learning
        self.engine = Engine(settings, trainer, handover.role)
        self._checkpointer = handover.checkpointer
        self._committer = Committer(self.engine, handover, assignment.generation)
        times = trainer.ledger.event_time, trainer.ledger.feed.latest
        topics = dict(zip(settings.inputs, times, strict=False))
        self._inputs = cleanup.enter_context(closing(Inputs(member, topics, starts, ends)))
        self._journal_end = handover.journal_end

        self._partitions = tuple(number for topic, number in starts if topic == settings.topic)
        own, everyone = len(self._partitions), sum(topic == settings.topic for topic, _ in ends)
        self._pacer = Pacer(
            max(1, CHUNKS_AHEAD * trainer.model.settings.chunk_size * own // everyone)
        )
        self._expiring = self._held_back = False
        self._notices = Notices()
        self._listener = Listener(store, self.engine, handover, monitor)
        seconds = time.monotonic() - started
        monitor.restored(self.engine, seconds, handover.skipped)
        log.info(
            "reading %d of %d partitions of %s with model version %d, restored in %.2f s",
            *(own, everyone, settings.topic, self.engine.trainer.model.version, seconds),
        )
        if self._checkpointer.due:  # followers may be waiting for it
            self._commit()

    def lags(self) -> dict[Place, int]:
        """Records not read yet, as of the last fetch."""
        lags = self._inputs.lags()
        if self.engine.role is Role.TRAINER:
            lags[self._settings.application.journal, 0] = self._listener.journal_lag
        return lags

    def reached(self, ends: dict[Place, int]) -> bool:
        """Whether the group has read every partition up to the given offsets."""
        engine = self.engine
        positions = engine.trainer.ledger.positions
        if engine.role is Role.TRAINER and not engine.doubt:
            # It goes by the journal alone, so that it has learned all that was read.
            if engine.trainer.cursor < self._journal_end:
                return False
        else:
            positions = positions | self._inputs.positions()
        return not self._expiring and all(positions.get(p, 0) >= end for p, end in ends.items())

    def step(self) -> None:
        """Take what has arrived, or a slice of a backlog, and commit it."""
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
        if at_end:
            self.engine.end_probation()
        self._checkpointer.wind_up()
        self._commit()

    def _work(self) -> bool:
        """Process one batch. Says whether more is waiting that can join the same transaction."""
        engine, inputs, labels = self.engine, self._inputs, self._settings.labels
        started = time.thread_time()
        self._listener.hear(wait=self._held_back)
        horizon, before = self._listener.horizon, inputs.positions()
        room = None
        if engine.role is not Role.ALONE and not engine.trainer.rebuilding:
            room = self._pacer.room(horizon, inputs.lag, time.monotonic())
        held_back = room is not None and room <= 0
        most = BATCH_RECORDS * len(self._settings.inputs)
        count = most if room is None or held_back else min(room, most)
        batches = inputs.take(count, horizon if held_back else None)
        self._notices.review_records(batches[0], engine)
        examples = engine.process(batches[0])
        if labels:
            engine.process_labels(batches[1], labels, whole=not inputs.stalled)

        engine.clock = Clock(self._partitions, *inputs.clock(self._settings.topic))
        self._pacer.note(engine.clock.time, examples)
        engine.outbox.positions |= inputs.positions().items() - before.items()
        self._checkpointer.work_seconds += time.thread_time() - started
        self._held_back = held_back and not batches[0].keys
        return inputs.lag >= BATCH_RECORDS and not self._held_back

    def _commit(self) -> None:
        if outbox := self._committer.commit(self._inputs.positions()):
            self._monitor.committed(self.engine, outbox)
            if self.engine.role.trains:
                self._notices.review_commit(self.engine, outbox)
