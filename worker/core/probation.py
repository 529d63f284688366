"""A first start commits nothing until the records look right, so a wrong option costs nothing."""

import numpy as np

from producers.formats import likely_format
from sre.errors import UserError
from sre.records import Reading, Refusal
from sre.table import Column, list_names
from worker.core.decoding import Events

TRIAL_RECORDS = 100


class Probation:
    """Passes once a record is usable, and each of an imported model's usual fields has come."""

    def __init__(self, format: str, expected: tuple[Column, ...]) -> None:
        self._format = format
        self._unseen = set(expected)
        self._refused = self._usable = 0
        self._failure = ""

    @property
    def passed(self) -> bool:
        return self._usable > 0 and not self._unseen

    @property
    def doubt(self) -> str | None:
        """What is wrong with the records so far."""
        if self._usable and self._unseen:
            return (
                f"the live records lack fields that the imported model needs "
                f"({list_names(self._unseen)}); check --topic, or import a model trained on them"
            )
        if self._refused and not self._usable:
            return (
                f"the first {min(self._refused, TRIAL_RECORDS)} records all failed: {self._failure}"
            )
        return None

    def see(self, events: Events, reading: Reading) -> None:
        if not self._usable:
            leading = next(p for p in range(len(events.values) + 1) if p not in reading.refusals)
            if leading:
                self._refused += leading
                self._failure = self._explain(reading.refusals[0], events.values[0])
            if self._refused >= TRIAL_RECORDS:
                self.conclude()
        for table in reading.tables:
            self._usable += len(table)
            present = ~np.isnan(table.values).all(axis=0)
            self._unseen -= {table.columns[index] for index in np.flatnonzero(present)}
        if self._usable >= TRIAL_RECORDS:
            self.conclude()

    def conclude(self) -> None:
        """Judge by the records so far."""
        if doubt := self.doubt:
            raise UserError(f"nothing was committed, because {doubt}")

    def _explain(self, refusal: Refusal, value: bytes) -> str:
        format = None if refusal.kind == "over_limit" else likely_format(value)
        if format and format != self._format:
            return f"{refusal.reason}; they look like {format}, so pass --format {format}"
        unreadable = refusal.kind in ("undecodable", "not_a_map")
        return f"{refusal.reason}; check --format" if unreadable else refusal.reason
