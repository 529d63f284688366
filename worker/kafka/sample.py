"""A few of the input's records, read without joining the group or committing."""

from datetime import datetime

from worker.core.decoding import Events
from worker.kafka.store import Store, offset_of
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

    events, size = Events([], [], [], [], []), 0
    for number in numbers:
        messages = store.read(topic, number, starts[number], ends[number])
        for _, message in zip(range(quota), messages, strict=False):
            if (value := message.value()) is not None:
                events.keys.append(message.key())
                events.values.append(value)
                events.partitions.append(number)
                events.offsets.append(offset_of(message))
                events.timestamps.append(message.timestamp()[1])
                size += len(value)
            if len(events.values) == SAMPLE_RECORDS or size > SAMPLE_BYTES:
                return events
    return events
