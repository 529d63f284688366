"""Where reading starts on each input partition."""

import logging
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial

from sre.errors import UserError
from worker.core.journal import Place
from worker.core.trainer import Trainer
from worker.kafka.cluster import Cluster
from worker.kafka.topics import require_topic
from worker.settings import WorkerSettings

log = logging.getLogger("sre")

Offsets = dict[Place, int]


def input_places(cluster: Cluster, settings: WorkerSettings) -> list[Place]:
    return [
        (topic, number)
        for topic, flag in zip(settings.inputs, ("--topic", "--labels-topic"), strict=False)
        for number in range(require_topic(cluster, topic, f"check {flag}, or create it"))
    ]


def look_up(ask: Callable[[str, list[int]], dict[int, int]], places: Iterable[Place]) -> Offsets:
    partitions: dict[str, list[int]] = {}
    for topic, number in places:
        partitions.setdefault(topic, []).append(number)
    return {
        (topic, number): offset
        for topic, numbers in partitions.items()
        for number, offset in ask(topic, numbers).items()
    }


def choose_first_positions(
    cluster: Cluster, settings: WorkerSettings, trainer: Trainer, places: list[Place]
) -> None:
    """Apply --start-from before the first record is read."""
    ledger, start_from = trainer.ledger, settings.start_from
    if ledger.topic != settings.topic:
        ledger.topic, ledger.start_from, ledger.positions = settings.topic, None, {}
    if start_from is None and ledger.start_from is None and trainer.model.learned.any():
        raise UserError(
            "the imported model may have learned this topic's events already; "
            "say where to begin with --start-from earliest, latest or a time"
        )
    if start_from is None or str(start_from) == ledger.start_from:
        return
    ledger.start_from = str(start_from)
    if isinstance(start_from, datetime):
        ledger.positions = look_up(partial(cluster.offsets_at, moment=start_from), places)
    else:
        ledger.positions = look_up(cluster.end_offsets, places) if start_from == "latest" else {}


def readable_positions(
    wanted: Offsets, firsts: Offsets, ends: Offsets, settings: WorkerSettings
) -> tuple[Offsets, int]:
    """The wanted offsets, moved past what retention has deleted, and how many that skips."""
    group, labels = settings.application.name, settings.labels
    positions, skipped = {}, 0
    for place, first in firsts.items():
        position, where = wanted.get(place, first), f"partition {place[1]} of {place[0]}"
        if position > ends[place]:
            raise UserError(
                f"{where} ends before offset {position}, where this application stopped; if the "
                f"topic was recreated, reset group {group}'s offsets with kafka-consumer-groups"
            )
        if position < first and labels and labels.as_negatives and place[0] == labels.topic:
            raise UserError(
                f"{first - position} labels in {where} were deleted before they were read, and "
                "their events would be learned as negatives; to accept that, reset group "
                f"{group}'s offsets for that topic to the earliest with kafka-consumer-groups"
            )
        if position < first:
            skipped += first - position
            log.warning(
                "%d records of %s were deleted before they were read; going on from the earliest",
                *(first - position, where),
            )
        positions[place] = max(first, position)
    return positions, skipped
