"""Scores events and feeds the trainer. It has no socket and no clock."""

from collections.abc import Iterable
from copy import deepcopy
from enum import Enum
from itertools import chain

import msgspec
import numpy as np

from sre import explanations
from sre.late.entries import Rules, keys_of
from sre.records import Reading
from sre.scored import Scored
from sre.table import Table
from sre.windower import examples_of
from worker.core.decoding import Events, read_events
from worker.core.journal import Clock, Entry, Examples, Flush, Progress, batched, pack_entry
from worker.core.labels import read_labels
from worker.core.outbox import Outbox
from worker.core.probation import Probation
from worker.core.trainer import Trainer
from worker.core.waiting import waiting_entries
from worker.settings import LabelSettings, WorkerSettings

_LABELS_PER_ENTRY = 10_000


class Role(Enum):
    ALONE = "alone"  # owns every partition, so it feeds its trainer from memory
    TRAINER = "trainer"  # owns the journal, and learns what it reads back from there
    FOLLOWER = "follower"  # scores with the trainer's latest snapshot

    @property
    def trains(self) -> bool:
        return self is not Role.FOLLOWER


class Engine:
    def __init__(self, settings: WorkerSettings, trainer: Trainer, role: Role) -> None:
        self.settings = settings
        self.trainer = trainer
        self.role = role
        self.outbox = Outbox()
        self.clock = Clock()
        # The trainer takes every worker to be behind until it hears otherwise.
        self._journalled_clock = Clock(behind=role is not Role.ALONE)
        self.feed = msgspec.structs.replace(trainer.ledger.feed)
        self._publisher = deepcopy(trainer.ledger.publisher)
        self._entries: list[Entry] = []
        # A chunk's number, and when it was first seen to hold a row.
        self._open_since: tuple[int, float] | None = None
        self.restart_probation()

    def restart_probation(self) -> None:
        self._probation = Probation(self.settings.format.name, self.trainer.model.usual_columns)

    @property
    def doubt(self) -> str | None:
        """Why the outbox must wait: a new application's records do not look right yet."""
        return None if self.trainer.ledger.events else self._probation.doubt

    @property
    def has_output(self) -> bool:
        reports = self.role.trains and self.trainer.has_reports
        caught_up = self._journalled_clock.behind and not self.clock.behind
        return bool(self.outbox.positions or self._entries) or reports or caught_up

    def process(self, batch: Events) -> int:
        """Score a batch of events. Returns how many of them went to the trainer."""
        settings, journalled = self.settings, 0
        present = batch.without_tombstones()
        self.outbox.tombstones += len(batch.keys) - len(present.keys)
        for events in present.in_parts():
            reading = read_events(events, settings.format, self.trainer.model.fields)
            if not self.trainer.ledger.events and not self._probation.passed:
                self._probation.see(events, reading)
            events = self.outbox.refuse(
                settings.topic, events, reading.refusals, settings.dead_letter_payload
            )
            if reading.tables:
                journalled += self._score(events, reading)
        return journalled if settings.learn else 0

    def process_labels(self, batch: Events, labels: LabelSettings, whole: bool) -> None:
        """`whole` says that no partition of the labels topic has been left behind."""
        rules = _rules(labels)
        for records in batch.in_parts(_LABELS_PER_ENTRY):
            ids, classes, refusals = read_labels(records, labels, self.trainer.model.fields)
            records = self.outbox.refuse(
                labels.topic, records, refusals, self.settings.dead_letter_payload
            )
            self.outbox.late_classes += classes
            if ids:
                times = np.array(records.timestamps)
                self._journal(
                    rules.labels(self.feed, keys_of(ids), np.array(classes), times, whole)
                )

    def expire(self) -> bool:
        """Release some of the events whose timeout has passed. False if there are none."""
        labels, trainer = self.settings.labels, self.trainer
        if labels is None or trainer.join is None or trainer.rebuilding:
            return False
        # The ledger's clocks go with the labels and events that the join has really been given.
        expiry = trainer.join.due(trainer.ledger.feed, trainer.horizon, _rules(labels))
        if expiry:
            self._journal(expiry)
        return expiry is not None

    def close_stale_chunk(self, now: float) -> None:
        chunk, timeout = self.trainer.windower.chunk, self.settings.chunk_timeout
        trains = self.settings.learn and self.role.trains
        if timeout is None or not chunk.rows or not trains:
            return
        if self._open_since is None or self._open_since[0] != chunk.number:
            self._open_since = chunk.number, now
        elif now - self._open_since[1] > timeout:
            self._open_since = None
            self._journal(Flush(chunk.number))

    def end_probation(self) -> None:
        if self.doubt:
            self._probation.conclude()

    def take_outbox(self) -> Outbox:
        """Close the outbox. If it then fails to commit, this engine must be thrown away."""
        trainer, outbox, wanted = self.trainer, self.outbox, self.has_output
        trains = self.role.trains
        if trains:
            outbox.chunks = trainer.take_reports()
            classes = trainer.model.fields.class_names
            outbox.metrics = [msgspec.json.encode(chunk.report(classes)) for chunk in outbox.chunks]
        if trainer.join:
            outbox.late = trainer.join.take_tallies()
        if wanted:
            feed = msgspec.structs.replace(self.feed) if trains and self.settings.labels else None
            events, reported = len(outbox.predictions), trainer.ledger.reported
            publisher = deepcopy(self._publisher) if events else None
            self._journal(Progress(outbox.positions, events, reported, self.clock, feed, publisher))
            outbox.journal = list(map(pack_entry, batched(self._entries)))
            self._journalled_clock = self.clock
        self.outbox, self._entries = Outbox(), []
        return outbox

    def _journal(self, entry: Entry) -> None:
        self._entries.append(entry)
        if self.role is Role.ALONE:
            self.trainer.apply(entry)

    def _score(self, events: Events, reading: Reading) -> int:
        """Returns how many of the events have a label, or wait for one."""
        settings, model = self.settings, self.trainer.model
        inline_labels = settings.learn and not settings.labels
        tables: Iterable[Table] = reading.tables
        if inline_labels and self.role is Role.ALONE:
            # Cut at each block, so that a score does not depend on how the rows were batched.
            tables = chain.from_iterable(map(self.trainer.windower.pieces, tables))
        self._publisher.serve(self.trainer.ledger.imports_offset)
        parts, reasons, start, journalled = [], [], 0, 0
        for table in tables:
            rows, start = slice(start, start + len(table)), start + len(table)
            parts.append(scored := self._publisher.publish(model, table, inline_labels))
            self.outbox.scored.append((table, scored))
            if settings.reasons:
                reasons += explanations.reasons(model, table, scored)
            if settings.labels:
                names, rules = (reading.ids[rows], events.keys[rows]), _rules(settings.labels)
                for entry in waiting_entries(table, scored, *names, events.timestamps[rows], rules):
                    self._journal(entry)
                journalled += len(table)
            elif inline_labels and (labelled := len(table.labelled())):
                self._journal(Examples(*examples_of(table, scored)))
                journalled += labelled
        scored, classes = Scored.join(parts), model.fields.class_names
        self.outbox.publish(events, reading.ids, scored, classes, settings.format, reasons)
        return journalled


def _rules(labels: LabelSettings) -> Rules:
    return Rules(labels.timeout, labels.as_negatives)
