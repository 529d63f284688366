"""Replays events onto a Kafka topic."""

import time
from collections.abc import Iterable, Iterator
from itertools import repeat
from operator import attrgetter, itemgetter
from typing import Any

from confluent_kafka import KafkaError, Message, Producer

from producers.formats import Format
from sre.errors import UserError

_TICK_SECONDS = 0.005


def paced(batches: Iterable[list[Any]], rate: float | None) -> Iterator[list[Any]]:
    """The same events in small slices, each held back until its time at `rate` a second."""
    if rate is None:
        yield from batches
        return
    step = max(1, round(rate * _TICK_SECONDS))
    due = time.monotonic()
    for batch in batches:
        for start in range(0, len(batch), step):
            # After a stall, catch up by a second's worth at most.
            due = max(due, time.monotonic() - 1)
            time.sleep(max(0, due - time.monotonic()))
            events = batch[start : start + step]
            due += len(events) / rate
            yield events


def replay(producer: Producer, topic: str, format: Format, batches: Iterable[list[Any]]) -> int:
    """Send each event under its id, wait until the broker has them all, and return their count."""
    sent = 0
    for events in batches:
        send(producer, topic, format, events)
        sent += len(events)
    producer.flush()
    return sent


def send(
    producer: Producer,
    topic: str,
    format: Format,
    records: list[Any],
    times: Iterable[int] | None = None,
) -> None:
    """Without `times`, the records are stamped with the present."""

    def check(error: KafkaError | None, _: Message) -> None:
        if error is not None:
            raise UserError(f"cannot write to {topic}: {error.str()}")

    produce = producer.produce
    get_id = itemgetter("id") if records and type(records[0]) is dict else attrgetter("id")
    values, ids = map(format.encode, records), map(get_id, records)
    for value, id, stamp in zip(values, ids, times or repeat(0), strict=False):
        while True:
            try:
                # A keyword, or a call of str, is slow enough to show here.
                produce(topic, value, f"{id}", -1, check, None, stamp)
                break
            except BufferError:
                producer.poll(0.01)
    producer.poll(0)
