"""The worker's loop: stay in the consumer group, and work each assignment as a shift."""

import logging
import time
from contextlib import closing, suppress
from threading import Event

from confluent_kafka import Consumer, KafkaException, TopicPartition

from producers.formats import Unavailable
from sre.ensemble import compile_kernels
from worker.kafka.cluster import Cluster, Retry, describe
from worker.kafka.shift import Shift
from worker.kafka.store import Store, is_end
from worker.kafka.topics import require_topic
from worker.monitoring import Monitor
from worker.settings import WorkerSettings

log = logging.getLogger("sre")

BATCH_MESSAGES = 2000
BATCH_WAIT_SECONDS = 0.005
BACKLOG_COMMIT_SECONDS = 0.1  # a worker that has caught up commits at once
RETRY_SECONDS = 1.0
LAG_SECONDS = 1.0


class _Revoked(Exception):
    """Raised through `consume`, which then drops the messages that it had gathered."""


class Service:
    def __init__(self, cluster: Cluster, settings: WorkerSettings, monitor: Monitor) -> None:
        self._cluster, self._settings, self._monitor = cluster, settings, monitor
        self._shift: Shift | None = None
        self._ends: dict[int, int] | None = None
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
                self._cluster.admin.poll(0)
                stop.wait(RETRY_SECONDS)
        return None

    def _attend(self, stop: Event) -> None:
        cluster, settings = self._cluster, self._settings
        for topic in settings.application.topics:
            require_topic(cluster, topic)
        partitions = range(require_topic(cluster, settings.topic))
        if settings.until_end and self._ends is None:
            firsts = cluster.first_offsets(settings.topic, partitions)
            ends = cluster.end_offsets(settings.topic, partitions)
            self._ends = {number: end for number, end in ends.items() if end > firsts[number]}

        def on_assign(consumer: Consumer, assigned: list[TopicPartition]) -> None:
            self._shift = Shift(consumer, assigned, store, settings, self._monitor)

        with closing(Store(cluster, settings.application)) as store:
            consumer = cluster.consumer(settings.application.name)
            try:
                topics = [settings.topic, settings.application.journal]
                consumer.subscribe(topics, on_assign=on_assign, on_revoke=self._on_revoke)
                while not stop.is_set() and not self._at_end():
                    with suppress(_Revoked):
                        self._step(consumer)
                if self._shift:
                    self._shift.finish(self._at_end())
            finally:
                self._end_shift()
                consumer.close()

    def _step(self, consumer: Consumer) -> None:
        """Take what has arrived, or a slice of a backlog, and commit it."""
        deadline = time.monotonic() + BACKLOG_COMMIT_SECONDS
        while True:
            self._monitor.beat()
            messages = consumer.consume(BATCH_MESSAGES, BATCH_WAIT_SECONDS)
            if self._shift is None:
                for event in messages:
                    is_end(event)
                return
            self._shift.handle(messages)
            if len(messages) < BATCH_MESSAGES or time.monotonic() > deadline:
                break
        self._shift.commit()
        if time.monotonic() > self._next_lag_check:
            self._next_lag_check = time.monotonic() + LAG_SECONDS
            self._monitor.lagging(self._shift.lags(consumer))

    def _at_end(self) -> bool:
        return (
            self._ends is not None and self._shift is not None and self._shift.reached(self._ends)
        )

    def _on_revoke(self, consumer: Consumer, revoked: list[TopicPartition]) -> None:
        if self._shift:
            log.info("the group is rebalancing")
            self._end_shift()
            raise _Revoked

    def _end_shift(self) -> None:
        shift, self._shift = self._shift, None
        if shift:
            self._monitor.released()
            shift.close()
