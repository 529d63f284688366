"""Writing in Kafka transactions."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import repeat
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from sre.errors import UserError
from worker.kafka.cluster import REQUEST_SECONDS, Cluster, Retry
from worker.kafka.store import offset_of, split


class Receipt:
    """Learns the offsets of the records that it is given to, as they are delivered."""

    def __init__(self) -> None:
        self.offsets: list[int] = []

    def __call__(self, error: KafkaError | None, message: Message) -> None:
        if error is None:
            self.offsets.append(offset_of(message))


@contextmanager
def _delivering() -> Iterator[None]:
    """After a fatal error the client still calls the receipts, which Python objects to."""
    try:
        yield
    except SystemError as error:
        raise (error.__cause__ or error) from None


class Writer:
    """A transactional producer. After any error it must be closed, not used again.

    The next writer with the same id fences this one and settles its open transaction, so a commit
    whose outcome is unknown needs no handling here.
    """

    def __init__(self, cluster: Cluster, transactional_id: str) -> None:
        self._producer = cluster.producer(transactional_id)
        self._producer.init_transactions(REQUEST_SECONDS)
        self._open = False

    def begin(self) -> None:
        self._producer.begin_transaction()
        self._open = True

    def send(
        self,
        topic: str,
        values: Iterable[bytes],
        keys: Iterable[bytes | None] = repeat(None),
        partitions: Iterable[int] = repeat(0),
    ) -> None:
        produce = self._producer.produce
        for value, key, partition in zip(values, keys, partitions, strict=False):
            try:
                produce(topic, value, key, partition)
            except BufferError:
                self._send_when_room(topic, value, key, partition)

    def send_tracked(self, topic: str, values: Iterable[bytes]) -> Receipt:
        receipt = Receipt()
        for value in values:
            self._send_when_room(topic, value, None, 0, on_delivery=receipt)
        return receipt

    def send_snapshot(self, topic: str, partition: int, data: bytes) -> Receipt:
        receipt = Receipt()
        now = int(time.time() * 1000)  # the same on every part, so trimming by age keeps it whole
        for key, part in split(data):
            self._send_when_room(topic, part, key, partition, on_delivery=receipt, timestamp=now)
        return receipt

    def flush(self) -> None:
        with _delivering():
            if self._producer.flush(REQUEST_SECONDS):
                raise Retry("the broker is not taking records")

    def send_offsets(self, offsets: list[TopicPartition], generation: Any) -> None:
        """librdkafka can ignore this call's timeout and wait for ever once a coordinator has
        restarted (confluentinc/librdkafka#5456), so it runs on a thread that can be left behind."""
        outcome: SimpleQueue[Exception | None] = SimpleQueue()

        producer = self._producer

        def send() -> None:
            try:
                producer.send_offsets_to_transaction(offsets, generation, REQUEST_SECONDS)
                outcome.put(None)
            except Exception as error:
                outcome.put(error)

        Thread(target=send, daemon=True).start()
        try:
            error = outcome.get(timeout=REQUEST_SECONDS + 2)
        except Empty:
            error = Retry("the group's coordinator does not answer")
        if error:
            raise error

    def commit(self) -> None:
        with _delivering():
            self._producer.commit_transaction(3 * REQUEST_SECONDS)
        self._open = False

    def close(self) -> None:
        if self._open:
            with suppress(KafkaException), _delivering():  # or else it is fenced, or it times out
                self._producer.abort_transaction(1)
            self._producer.purge(blocking=False)
        del self._producer  # its threads end only when nothing refers to it

    def _send_when_room(self, *record: Any, **options: Any) -> None:
        try:
            self._producer.produce(*record, **options)
        except BufferError:
            self.flush()
            try:
                self._producer.produce(*record, **options)
            except BufferError:
                raise UserError(
                    "one record is larger than the producer's queue; "
                    "raise -X queue.buffering.max.kbytes"
                ) from None
