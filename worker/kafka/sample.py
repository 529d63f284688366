"""A few of the input's records, read without joining the group or committing."""

from datetime import datetime
from itertools import chain, islice
from typing import Any

import numpy as np

from worker.core.decoding import Events
from worker.kafka.store import Store
from worker.settings import WorkerSettings

SAMPLE_RECORDS = 1000
SAMPLE_BYTES = 32 << 20
_LEAST_FROM_A_PARTITION = 100


def sample_records(store: Store, settings: WorkerSettings, topic: str) -> Events:
    """Those that a new application would read first, or the newest if it would read none."""
    cluster = store.cluster
    partitions = cluster.partition_count(topic)
    numbers = range(partitions)
    quota = max(SAMPLE_RECORDS // partitions, _LEAST_FROM_A_PARTITION)
    starts, ends = cluster.first_offsets(topic, numbers), cluster.end_offsets(topic, numbers)
    if settings.start_from == "latest":
        starts = {number: max(starts[number], ends[number] - quota) for number in numbers}
    elif isinstance(settings.start_from, datetime):
        starts = cluster.offsets_at(topic, numbers, settings.start_from)

    taken: list[Any] = []
    size = 0
    for message in chain.from_iterable(
        islice(store.read(topic, number, starts[number], ends[number]), quota) for number in numbers
    ):
        if message.value() is not None:
            taken.append(message)
            size += len(message)
        if len(taken) == SAMPLE_RECORDS or size > SAMPLE_BYTES:
            break
    return Events(
        [message.key() for message in taken],
        [message.value() for message in taken],
        [message.partition() for message in taken],
        [message.offset() for message in taken],
        np.array([message.timestamp()[1] for message in taken], np.int64),
    )
