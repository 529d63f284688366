"""Scores events and feeds the trainer. It has no socket and no clock."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import msgspec

from sre.model import Scored
from sre.records import Refusal
from sre.table import Table
from sre.windower import Chunk, examples_of
from worker.core.decoding import Events, read_events
from worker.core.journal import Examples, Progress, batched, pack_entry
from worker.core.probation import Probation
from worker.core.trainer import Trainer
from worker.settings import WorkerSettings

MAX_PAYLOAD_BYTES = 100_000  # of a dead letter


class Role(Enum):
    ALONE = "alone"  # owns every partition, so it feeds its trainer from memory
    TRAINER = "trainer"  # owns the journal, and learns what it reads back from there
    FOLLOWER = "follower"  # scores with the trainer's latest snapshot


class Prediction(msgspec.Struct, gc=False):
    id: Any
    score: float
    prediction: int | str
    model_version: int
    partition: int
    offset: int
    warming_up: bool


class ClassPrediction(Prediction, gc=False):
    scores: dict[str, float]


@dataclass
class Outbox:
    """What one transaction writes, and what to count once it has committed."""

    predictions: list[bytes] = field(default_factory=list)
    keys: list[bytes | None] = field(default_factory=list)
    partitions: list[int] = field(default_factory=list)
    dead_letters: list[bytes] = field(default_factory=list)
    metrics: list[bytes] = field(default_factory=list)
    journal: list[bytes] = field(default_factory=list)
    positions: dict[int, int] = field(default_factory=dict)  # those that moved

    scored: list[tuple[Table, Scored]] = field(default_factory=list)
    refusals: Counter[str] = field(default_factory=Counter)
    timestamps: list[int] = field(default_factory=list)  # of the scored events
    tombstones: int = 0
    chunks: list[Chunk] = field(default_factory=list)


class Engine:
    def __init__(self, settings: WorkerSettings, trainer: Trainer, role: Role) -> None:
        self.settings = settings
        self.trainer = trainer
        self.role = role
        self.outbox = Outbox()
        self._examples: list[Examples] = []
        self.restart_probation()

    def restart_probation(self) -> None:
        self._probation = Probation(self.settings.format.name, self.trainer.model.usual_columns)

    @property
    def holding(self) -> bool:
        """Whether the outbox must wait, as a new application's records do not look right yet."""
        return not self.trainer.ledger.events and self._probation.holding

    @property
    def has_output(self) -> bool:
        reports = self.role is not Role.FOLLOWER and self.trainer.has_reports
        return bool(self.outbox.positions) or reports

    def process(self, batch: Events) -> None:
        for events in batch.in_parts():
            reading = read_events(events, self.settings.format, self.trainer.model.fields)
            if not self.trainer.ledger.events and not self._probation.passed:
                self._probation.see(events, reading)
            if reading.refusals:
                self._refuse(events, reading.refusals)
                events = events.pick(
                    [i for i in range(len(events.values)) if i not in reading.refusals]
                )
            if reading.tables:
                scored = Scored.join([self._score(table) for table in reading.tables])
                self._publish(events, reading.ids, scored)

    def end_probation(self) -> None:
        if self.holding:
            self._probation.conclude()

    def take_outbox(self) -> Outbox:
        """Close the outbox. If it then fails to commit, this engine must be thrown away."""
        outbox, self.outbox = self.outbox, Outbox()
        if self.role is not Role.FOLLOWER:
            outbox.chunks = self.trainer.take_reports()
        classes = self.trainer.model.fields.class_names
        outbox.metrics = [msgspec.json.encode(chunk.report(classes)) for chunk in outbox.chunks]
        if outbox.positions or outbox.chunks:
            ledger = self.trainer.ledger
            progress = Progress(outbox.positions, len(outbox.predictions), ledger.reported)
            outbox.journal = [*map(pack_entry, batched(self._examples)), pack_entry(progress)]
            self._examples = []
            if self.role is Role.ALONE:
                self.trainer.apply(progress)
        return outbox

    def _score(self, table: Table) -> Scored:
        if self.settings.learn and self.role is Role.ALONE:
            scored, chunks = self.trainer.windower.feed(table)
            self.trainer.close(chunks)
        else:
            scored = self.trainer.model.score(table)
        if self.settings.learn and len(table.labelled()):
            self._examples.append(Examples(*examples_of(table, scored)))
        self.outbox.scored.append((table, scored))
        return scored

    def _publish(self, events: Events, ids: list[Any], scored: Scored) -> None:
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
        classes = self.trainer.model.fields.class_names
        if len(classes) > 2:
            kind = ClassPrediction
            columns[2] = [classes[number] for number in columns[2]]
            columns.append(
                [dict(zip(classes, p, strict=True)) for p in scored.probabilities.tolist()]
            )
        self.outbox.predictions += map(self.settings.format.encode, map(kind, *columns))
        self.outbox.timestamps += events.timestamps
        self.outbox.keys += events.keys
        self.outbox.partitions += events.partitions

    def _refuse(self, events: Events, refusals: dict[int, Refusal]) -> None:
        for place, refusal in refusals.items():
            letter = {
                "topic": self.settings.topic,
                "partition": events.partitions[place],
                "offset": events.offsets[place],
                "kind": refusal.kind,
                "reason": refusal.reason,
            }
            if self.settings.dead_letter_payload:
                letter["payload"] = events.values[place][:MAX_PAYLOAD_BYTES]  # JSON makes it base64
            self.outbox.dead_letters.append(msgspec.json.encode(letter))
            self.outbox.refusals[refusal.kind] += 1
