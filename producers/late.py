"""Replays events without their labels, which follow on a topic of their own."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
import numpy as np
from confluent_kafka import Producer

from producers.formats import Format
from producers.replay import send
from sre.late.schedule import NEVER, Reporting, Schedule
from sre.table import UNLABELLED

_STEP_ROWS = 100  # labels are sent between steps


class Outlet(NamedTuple):
    topic: str
    format: Format


def replay_late(
    producer: Producer,
    events: Outlet,
    labels: Outlet,
    batches: Iterable[list[Any]],
    reporting: Reporting,
    classes: tuple[str, ...] = (),
    start: int | None = None,
) -> tuple[int, int]:
    """Returns how many events and labels were sent. With a `start`, times are simulated."""
    schedule = Schedule(reporting, start or 1)
    names: tuple[Any, ...] = classes or (0, 1)
    numbers = {name: number for number, name in enumerate(names)} | {None: UNLABELLED}

    def report(before: int) -> int:
        due = list(schedule.due_before(before))
        records = [{"id": report.id, "label": names[report.label]} for report in due]
        send(producer, *labels, records, [report.time for report in due] if start else None)
        return len(due)

    sent = reported = 0
    for batch in batches:
        for first in range(0, len(batch), _STEP_ROWS):
            records = msgspec.to_builtins(batch[first : first + _STEP_ROWS])
            times, label_times = schedule.next_times(len(records))
            truth = np.array([numbers[record.pop("label")] for record in records])
            schedule.add([record["id"] for record in records], truth, label_times)
            send(producer, *events, records, times.tolist() if start else None)
            sent += len(records)
            reported += report(int(times[-1]) + 1)
    reported += report(NEVER)
    producer.flush()
    return sent, reported
