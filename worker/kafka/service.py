"""The worker's loop: stay in the consumer group, and work each assignment as a shift."""

import logging
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from threading import Event

from confluent_kafka import Consumer, KafkaException, TopicPartition

from producers.formats import Unavailable
from sre.ensemble import compile_kernels
from sre.errors import UserError
from worker.core.journal import Place
from worker.kafka.cluster import Cluster, Retry, describe
from worker.kafka.positions import input_places, look_up
from worker.kafka.shift import Shift
from worker.kafka.store import Store, is_end
from worker.kafka.topics import require_topic
from worker.monitoring import Monitor
from worker.settings import WorkerSettings

log = logging.getLogger("sre")

RETRY_SECONDS = 1.0
LAG_SECONDS = 1.0
JOIN_POLL_SECONDS = 0.05
# How soon a partition is known to have caught up, which the others may be waiting to hear.
FETCH_WAIT_MS = 25


class _Interrupt(Exception):
    """Raised through `consume` at a rebalance, to end that call and drop what it had gathered."""


class Service:
    def __init__(self, cluster: Cluster, settings: WorkerSettings, monitor: Monitor) -> None:
        self._cluster, self._settings, self._monitor = cluster, settings, monitor
        self._shift: Shift | None = None
        self._shift_cleanup = ExitStack()
        self._ends: dict[Place, int] | None = None
        self._next_lag_check = 0.0

    def run(self, stop: Event) -> None:
        """Work until `stop` is set, or to the end of the input. The topics must exist."""
        compile_kernels()
        while not stop.is_set():
            self._monitor.beat()
            try:
                return self._attend(stop)
            except (KafkaException, Retry, Unavailable) as fault:
                log.warning("%s; resuming from the last commit", describe(fault))
                self._monitor.aborted()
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
            require_topic(cluster, topic)
        places = input_places(cluster, settings)
        if settings.until_end and self._ends is None:
            firsts, ends = (
                look_up(cluster.first_offsets, places),
                look_up(cluster.end_offsets, places),
            )
            self._ends = {place: end for place, end in ends.items() if end > firsts[place]}

        def on_assign(consumer: Consumer, assigned: list[TopicPartition]) -> None:
            self._shift = Shift(
                consumer, assigned, store, settings, self._monitor, self._shift_cleanup
            )
            raise _Interrupt  # so that every message goes to the shift

        with closing(Store(cluster, settings.application)) as store:
            consumer = cluster.consumer(settings.application.name, fetch_wait_max_ms=FETCH_WAIT_MS)
            try:
                topics = [*settings.inputs, settings.application.journal]
                consumer.subscribe(topics, on_assign=on_assign, on_revoke=self._on_revoke)
                at_end = False
                while not stop.is_set() and not at_end:
                    with suppress(_Interrupt):
                        at_end = self._step(consumer)
                if self._shift:
                    self._shift.finish(at_end)
            finally:
                self._end_shift()
                consumer.close()

    def _step(self, consumer: Consumer) -> bool:
        """Says whether the end that --until-end asks for has been reached."""
        self._monitor.beat()
        if self._shift is None:
            for event in consumer.consume(1, JOIN_POLL_SECONDS):
                is_end(event)
            return False
        self._shift.step()
        if time.monotonic() > self._next_lag_check:
            self._next_lag_check = time.monotonic() + LAG_SECONDS
            self._monitor.lagging(self._shift.lags())
        return self._ends is not None and self._shift.reached(self._ends)

    def _on_revoke(self, consumer: Consumer, revoked: list[TopicPartition]) -> None:
        if self._shift:
            log.info("giving up its partitions, for a rebalance or an outage")
            self._end_shift()
            raise _Interrupt

    def _end_shift(self) -> None:
        if self._shift:
            self._shift = None
            self._monitor.released()
        self._shift_cleanup.close()
