"""The worker's loop: stay in the consumer group, and work each assignment as a shift."""

import logging
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from threading import Event

from confluent_kafka import KafkaException

from producers.formats import Unavailable
from sre import learners
from sre.errors import UserError
from worker.core import packed
from worker.core.journal import Place
from worker.heap import keep_freed_memory
from worker.kafka.cluster import Cluster, Retry, describe
from worker.kafka.member import Assignment, Member, Rebalanced
from worker.kafka.positions import input_places, look_up
from worker.kafka.shift import Shift
from worker.kafka.store import Store, is_end
from worker.kafka.topics import require_topic
from worker.monitoring import Monitor
from worker.settings import WorkerSettings

log = logging.getLogger("sre")

RETRY_SECONDS = 1.0
LAG_SECONDS = 1.0
JOIN_POLL_SECONDS = 0.02


def compile_kernels() -> None:
    """All that a worker runs, so that compiling never delays a poll."""
    learners.compile_kernels()
    packed.compile_kernel()


class Service:
    def __init__(self, cluster: Cluster, settings: WorkerSettings, monitor: Monitor) -> None:
        self._cluster, self._settings, self._monitor = cluster, settings, monitor
        self._ends: dict[Place, int] | None = None
        self.reached_end = False

    def run(self, stop: Event) -> None:
        """Work until `stop` is set, or to the end of the input. The topics must exist."""
        keep_freed_memory()
        compile_kernels()
        while not stop.is_set():
            self._monitor.beat()
            try:
                return self._attend(stop)
            except (KafkaException, Retry, Unavailable) as fault:
                log.warning("%s; resuming from the last commit", describe(fault))
                self._monitor.aborted()
                # The client never frees a fatal error, which would keep the whole shift alive.
                fault.__traceback__ = fault.__context__ = None
                stop.wait(RETRY_SECONDS)
            except sqlite3.Error as error:
                raise UserError(
                    f"cannot keep waiting events on disk ({error}); make room in --state-dir, "
                    "or empty it, and Kafka will fill it again"
                ) from error
        return None

    def _attend(self, stop: Event) -> None:
        cluster, settings = self._cluster, self._settings
        for topic in settings.application.topics:
            require_topic(cluster, topic, "it was deleted under the worker, so start that again")
        places = input_places(cluster, settings)
        if settings.until_end and self._ends is None:
            firsts, ends = (
                look_up(cluster.first_offsets, places),
                look_up(cluster.end_offsets, places),
            )
            self._ends = {place: end for place, end in ends.items() if end > firsts[place]}

        topics = [*settings.inputs, settings.application.journal]
        with (
            closing(Store(cluster, settings.application)) as store,
            closing(Member(cluster, settings.application.name, topics)) as member,
        ):
            while not stop.is_set():
                self._monitor.beat()
                with suppress(Rebalanced):
                    if member.assignment:
                        return self._work(member, member.assignment, store, stop)
                    for event in member.consume(1, JOIN_POLL_SECONDS):
                        is_end(event)
        return None

    def _work(self, member: Member, assignment: Assignment, store: Store, stop: Event) -> None:
        monitor, next_lag_check, at_end = self._monitor, 0.0, False
        with ExitStack() as cleanup:
            cleanup.callback(monitor.released)
            shift = Shift(member, assignment, store, self._settings, monitor, cleanup)
            while not stop.is_set() and not at_end:
                monitor.beat()
                shift.step()
                if time.monotonic() > next_lag_check:
                    next_lag_check = time.monotonic() + LAG_SECONDS
                    monitor.lagging(shift.lags())
                at_end = self._ends is not None and shift.reached(self._ends)
            shift.finish(at_end)
            self.reached_end = at_end
