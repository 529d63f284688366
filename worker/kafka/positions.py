"""Where reading starts on each input partition."""

import logging
from datetime import datetime

from sre.errors import UserError
from worker.core.trainer import Trainer
from worker.kafka.cluster import Cluster
from worker.settings import WorkerSettings

log = logging.getLogger("sre")


def choose_first_positions(
    cluster: Cluster, settings: WorkerSettings, trainer: Trainer, partitions: range
) -> bool:
    """Apply --start-from before the first record is read, and say if that changed anything."""
    ledger, topic, start_from = trainer.ledger, settings.topic, settings.start_from
    if ledger.topic != topic:
        ledger.topic, ledger.start_from, ledger.positions = topic, None, {}
    if start_from is None and ledger.start_from is None and trainer.model.learned.any():
        raise UserError(
            "the imported model may have learned this topic's events already; "
            "say where to begin with --start-from earliest, latest or a time"
        )
    if start_from is None or str(start_from) == ledger.start_from:
        return False
    ledger.start_from = str(start_from)
    if isinstance(start_from, datetime):
        ledger.positions = cluster.offsets_at(topic, partitions, start_from)
    else:
        ledger.positions = cluster.end_offsets(topic, partitions) if start_from == "latest" else {}
    return True


def readable_positions(
    cluster: Cluster, settings: WorkerSettings, wanted: dict[int, int], partitions: list[int]
) -> tuple[dict[int, int], int]:
    """The wanted offsets, moved past what retention has deleted, and how many that skips."""
    if not partitions:
        return {}, 0
    topic = settings.topic
    positions = cluster.first_offsets(topic, partitions)
    ends = cluster.end_offsets(topic, partitions)
    skipped = 0
    for number, first in positions.items():
        position = wanted.get(number, first)
        if position > ends[number]:
            raise UserError(
                f"partition {number} of {topic} ends before offset {position}, where this "
                "application stopped; if the topic was recreated, reset the offsets of group "
                f"{settings.application.name} with kafka-consumer-groups"
            )
        if position < first:
            skipped += first - position
            log.warning(
                "%d records of %s partition %d were deleted before they were read; "
                "going on from the earliest",
                first - position,
                topic,
                number,
            )
        positions[number] = max(first, position)
    return positions, skipped
