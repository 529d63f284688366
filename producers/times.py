"""A file's own record of when each event happened, and when its label came."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from producers.files import Batch
from producers.labels import find_column, listed
from sre.arrays import Ints
from sre.errors import UserError
from sre.fields import folded, number_in
from sre.late.schedule import NEVER
from sre.values import MISSING_MARKS

_MAX_SECONDS = 1e11  # the year 5138; a larger number is in milliseconds
_EPOCH = 10**14  # added to every time, since the feed's clock starts at 0


class TimeColumns:
    def __init__(self, wanted: tuple[str, str], names: Sequence[str]) -> None:
        self.names: list[str] = []
        for flag, name in zip(("--event-time", "--label-time"), wanted, strict=True):
            if (found := find_column(name, names)) is None:
                raise UserError(f"there is no column {name!r}; give {flag} one of: {listed(names)}")
            self.names.append(found)
        self._latest = 0

    def read(self, batch: Batch, first_row: int) -> tuple[Ints, Ints]:
        """The times of a batch's events and labels. Batches must come in order."""
        times, label_times = (_times(name, batch.cells(name), first_row) for name in self.names)
        if len(rows := np.flatnonzero(times == NEVER) + first_row):
            raise UserError(f"row {rows[0]:,} has no {self.names[0]!r}; fill it in, or remove it")
        # An event out of order would be scored by a model that has seen its future.
        if len(rows := np.flatnonzero(np.diff(times, prepend=self._latest) < 0) + first_row):
            raise UserError(f"row {rows[0]:,} goes back in time; sort by {self.names[0]!r}")
        self._latest = int(times[-1])
        return times, np.maximum(label_times, times)


def _times(name: str, cells: Sequence[Any], first_row: int) -> Ints:
    times = np.empty(len(cells), np.int64)
    for row, cell in enumerate(cells):
        try:
            times[row] = _time(cell)
        except (ValueError, OverflowError):
            raise UserError(
                f"row {first_row + row:,} has {cell!r} for {name!r}; write times as "
                "2024-01-31T12:00:00, or as Unix seconds or milliseconds"
            ) from None
    return times


def _time(cell: Any) -> int:
    text = "" if cell is None else folded(cell)
    if text in MISSING_MARKS:
        return NEVER
    if (number := number_in(text)) is None:
        moment = datetime.fromisoformat(text.upper())
        number = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if abs(number) >= _EPOCH:
        raise ValueError
    return _EPOCH + round(number * 1000 if abs(number) < _MAX_SECONDS else number)
