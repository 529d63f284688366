"""What one transaction writes, and how predictions and dead letters are worded."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from producers.formats import Format
from sre.arrays import Ints
from sre.late.join import Tallies
from sre.records import Refusal
from sre.scored import Scored
from sre.table import Table
from sre.windower import Chunk
from worker.core.decoding import Events
from worker.core.journal import Place

MAX_PAYLOAD_BYTES = 100_000  # of a dead letter


class Prediction(msgspec.Struct, gc=False):
    id: Any
    score: float
    prediction: int | str
    model_version: int
    partition: int
    offset: int
    warming_up: bool


class DetailedPrediction(Prediction, gc=False, omit_defaults=True):
    scores: dict[str, float] | None = None
    reasons: list[str] | None = None


@dataclass
class Outbox:
    predictions: list[bytes] = field(default_factory=list)
    keys: list[bytes | None] = field(default_factory=list)
    partitions: list[int] = field(default_factory=list)
    dead_letters: list[bytes] = field(default_factory=list)
    metrics: list[bytes] = field(default_factory=list)
    journal: list[bytes] = field(default_factory=list)
    positions: dict[Place, int] = field(default_factory=dict)  # those that moved

    # The rest is counted once the transaction has committed.
    scored: list[tuple[Table, Scored]] = field(default_factory=list)
    timestamps: list[Ints] = field(default_factory=list)  # of the scored events
    refusals: Counter[str] = field(default_factory=Counter)
    tombstones: int = 0
    chunks: list[Chunk] = field(default_factory=list)
    late_classes: list[int] = field(default_factory=list)  # read from the labels topic
    late: Tallies = field(default_factory=Tallies)

    def publish(
        self,
        events: Events,
        ids: list[Any],
        scored: Scored,
        classes: tuple[str, ...],
        format: Format,
        reasons: list[list[str]],
    ) -> None:
        """`reasons` is empty unless they were asked for."""
        kind: Callable[..., Prediction] = Prediction
        columns: list[list[Any]] = [
            ids,
            scored.scores.tolist(),
            scored.predictions.tolist(),
            scored.versions.tolist(),
            events.partitions,
            events.offsets,
            scored.warming_up.tolist(),
        ]
        if len(classes) > 2:
            kind = DetailedPrediction
            columns[2] = [classes[number] for number in columns[2]]
            columns.append(
                [dict(zip(classes, p, strict=True)) for p in scored.probabilities.tolist()]
            )
        if reasons:
            if kind is Prediction:
                columns.append([None] * len(reasons))
            kind = DetailedPrediction
            flags = zip(reasons, scored.predictions.tolist(), strict=True)
            columns.append([names if flagged else None for names, flagged in flags])
        self.predictions += map(format.encode, map(kind, *columns))
        self.keys += events.keys
        self.partitions += events.partitions
        self.timestamps.append(events.timestamps)

    def refuse(
        self, topic: str, records: Events, refusals: dict[int, Refusal], with_payload: bool
    ) -> Events:
        """Write the dead letters, and return the other records."""
        if not refusals:
            return records
        for place, refusal in refusals.items():
            letter = {
                "topic": topic,
                "partition": records.partitions[place],
                "offset": records.offsets[place],
                "kind": refusal.kind,
                "reason": refusal.reason,
            }
            if with_payload:  # JSON makes it base64
                letter["payload"] = (records.values[place] or b"")[:MAX_PAYLOAD_BYTES]
            self.dead_letters.append(msgspec.json.encode(letter))
            self.refusals[refusal.kind] += 1
        return records.pick([row for row in range(len(records.keys)) if row not in refusals])
