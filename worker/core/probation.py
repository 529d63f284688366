"""A first start commits nothing until the records look right, so a wrong option costs nothing."""

import numpy as np

from producers.formats import likely_format
from sre.errors import UserError
from sre.records import Reading
from sre.table import Column, list_names
from worker.core.decoding import Events

TRIAL_RECORDS = 100


class Probation:
    """Passes once a record is usable, and each of an imported model's usual fields has come."""

    def __init__(self, format: str, expected: tuple[Column, ...]) -> None:
        self._format = format
        self._unseen = set(expected)
        self._refused = self._usable = 0

    @property
    def passed(self) -> bool:
        return self._usable > 0 and not self._unseen

    @property
    def holding(self) -> bool:
        return self._refused + self._usable > 0 and not self.passed

    def see(self, events: Events, reading: Reading) -> None:
        trial = range(TRIAL_RECORDS - self._refused)
        if not self._usable and all(place in reading.refusals for place in trial):
            reason = reading.refusals[trial[-1]].reason
            format = likely_format(events.values[trial[-1]])
            if format and format != self._format:
                reason += f"; they look like {format}, so pass --format {format}"
            elif reading.refusals[trial[-1]].kind in ("undecodable", "not_a_map"):
                reason += "; check --format"
            raise UserError(
                f"the first {TRIAL_RECORDS} records all failed, and nothing was committed: {reason}"
            )
        self._refused += len(reading.refusals)
        for table in reading.tables:
            self._usable += len(table)
            present = ~np.isnan(table.values).all(axis=0)
            self._unseen -= {table.columns[index] for index in np.flatnonzero(present)}
        if self._usable >= TRIAL_RECORDS:
            self.conclude()

    def conclude(self) -> None:
        """Judge by the records so far, as no more are coming."""
        if self._usable and self._unseen:
            raise UserError(
                f"the live records lack fields that the imported model needs "
                f"({list_names(self._unseen)}), and nothing was committed; "
                "check --topic, or import a model trained on these records"
            )
