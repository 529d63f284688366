"""Reading and trimming the two logs that hold an application's state."""

import logging
import re
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, wait
from enum import IntEnum
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from worker.kafka.cluster import REQUEST_SECONDS, Cluster, Retry
from worker.settings import Application

log = logging.getLogger("sre")

PART_BYTES = 500_000
HORIZON_KEY = b"horizon"  # between checkpoints: the record time that the model has reached
# Long enough for a dead worker's open transaction to time out and be swept.
_STALL_SECONDS = 30
# What a broker says of a topic that was created a moment ago.
_NO_LEADER_YET = (
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
)


class Shelf(IntEnum):
    """The state topic's partitions."""

    CURRENT = 0  # the last two checkpoints
    HISTORY = 1  # earlier models, to go back to
    IMPORTS = 2  # models that wait for the trainer to take them


class Stored(NamedTuple):
    data: bytes
    start: int  # the offset of its first part
    end: int  # the offset after its last
    timestamp: float


def split(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """A snapshot as keyed parts that each fit a Kafka message."""
    starts = range(0, len(data), PART_BYTES)
    for number, start in enumerate(starts, 1):
        yield b"%d/%d" % (number, len(starts)), data[start : start + PART_BYTES]


class Assembler:
    """Joins parts again. Whatever does not fit comes out too, and fails its checksum."""

    def __init__(self) -> None:
        self.parts: list[Message] = []

    def add(self, message: Message) -> Iterator[Stored]:
        place = re.fullmatch(rb"(\d+)/(\d+)", message.key() or b"")
        if place is None or place[1] == b"1":
            yield from self.rest()
        self.parts.append(message)
        if place is None or place[1] == place[2]:
            yield from self.rest()

    def rest(self) -> Iterator[Stored]:
        parts, self.parts = self.parts, []
        if parts:
            data = b"".join(part.value() or b"" for part in parts)
            first, last = parts[0], parts[-1]
            yield Stored(data, offset_of(first), offset_of(last) + 1, last.timestamp()[1] / 1000)


def offset_of(message: Message) -> int:
    return message.offset() or 0


def is_end(message: Message) -> bool:
    """Whether this is an end-of-partition event. Raises for any other event."""
    error = message.error()
    if error is not None and error.code() != KafkaError._PARTITION_EOF:
        raise KafkaException(error)
    return error is not None


class Store:
    def __init__(self, cluster: Cluster, application: Application) -> None:
        self.cluster = cluster
        self.application = application
        # A short fetch wait, since moving to another partition waits for the fetch under way.
        self.reader = cluster.consumer(application.name, fetch_wait_max_ms=25)
        self._trims: deque[Future[Any]] = deque(maxlen=len(Shelf) + 1)
        self._trimming_failed = False

    def close(self) -> None:
        wait(self._trims, timeout=1)
        self.reader.close()

    def bounds(self, topic: str, partition: int = 0) -> tuple[int, int]:
        deadline = time.monotonic() + REQUEST_SECONDS
        while True:
            try:
                first = self.cluster.first_offsets(topic, [partition])[partition]
                return first, self.cluster.end_offsets(topic, [partition])[partition]
            except KafkaException as fault:
                if fault.args[0].code() not in _NO_LEADER_YET or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def read(self, topic: str, partition: int, start: int, end: int) -> Iterator[Message]:
        """The committed records in a range, once every transaction in it has ended."""
        if start >= end:
            return
        self.assign([TopicPartition(topic, partition, start)])
        progressed = time.monotonic()
        while time.monotonic() - progressed < _STALL_SECONDS:
            for message in self.reader.consume(64, 0.005):
                progressed = time.monotonic()
                at_end = is_end(message)
                if offset_of(message) >= end:
                    return
                if not at_end:
                    yield message
        raise Retry(f"reading {topic} has stalled, perhaps behind an open transaction")

    def snapshots(self, shelf: Shelf, start: int = 0) -> Iterator[Stored]:
        topic = self.application.state
        first, end = self.bounds(topic, shelf)
        assembler = Assembler()
        start = max(first, start)
        while start < end:
            for message in self.read(topic, shelf, start, end):
                if message.key() != HORIZON_KEY:
                    yield from assembler.add(message)
            # The end may have been taken between two parts of a snapshot.
            start, end = end, self.bounds(topic, shelf)[1] if assembler.parts else end
        yield from assembler.rest()

    def latest(self, shelf: Shelf, start: int = 0) -> Stored | None:
        return next(iter(deque(self.snapshots(shelf, start), maxlen=1)), None)

    def trim(self, topic: str, partition: int, before: int) -> None:
        """Have old records deleted, without waiting: a later trim covers a failed one."""
        places = [TopicPartition(topic, partition, before)]
        for future in self.cluster.admin.delete_records(
            places, request_timeout=REQUEST_SECONDS
        ).values():
            future.add_done_callback(self._trimmed)
            self._trims.append(future)

    def assign(self, places: list[TopicPartition]) -> None:
        for place in places:  # left to itself, the client looks a new topic up a second later
            self.reader.list_topics(place.topic, timeout=REQUEST_SECONDS)
        self.reader.assign(places)

    def _trimmed(self, future: Future[Any]) -> None:
        error = future.exception()
        if isinstance(error, KafkaException) and not self._trimming_failed:
            self._trimming_failed = True
            log.warning(
                "cannot trim old state (%s); if this lasts, grant Delete on %s and %s",
                error.args[0].str(),
                self.application.state,
                self.application.journal,
            )
