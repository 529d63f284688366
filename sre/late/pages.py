"""Waiting events as stored: a few rows to a page, each row a run of 8-byte cells."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sre.arrays import Flags, Ints
from sre.late.entries import Waiting
from sre.scored import Scored
from sre.table import Column, Table

ROW_BITS = 8  # a row's place is its page's number, then this many bits of row number
PAGE_BYTES = 4000  # with its header, one page of SQLite's
DUPLICATE = -1  # in place of a version

# These cells come first, then the probabilities, then the features.
KEY, TIME, PREDICTION, VERSION, WARMING_UP, _HEAD = range(6)


class Layout(NamedTuple):
    columns: tuple[Column, ...]
    classes: int

    @property
    def width(self) -> int:
        return _HEAD + self.classes + len(self.columns)

    @property
    def rows_per_page(self) -> int:
        return max(1, PAGE_BYTES // (8 * self.width))


def cells_of(events: Waiting) -> tuple[Layout, Ints]:
    scored = events.published
    head = events.keys, events.times, scored.predictions, scored.versions, scored.warming_up
    floats = np.hstack((scored.probabilities, events.table.values)).view(np.int64)
    layout = Layout(events.table.columns, scored.probabilities.shape[1])
    return layout, np.hstack((np.stack(head, axis=1), floats))


class Rows(NamedTuple):
    """Some rows of some pages, in a chosen order."""

    cells: Ints
    starts: Ints
    layouts: Ints
    layout_of: Callable[[int], Layout]

    def pick(self, chosen: Ints | Flags) -> "Rows":
        return self._replace(starts=self.starts[chosen], layouts=self.layouts[chosen])

    def column(self, cell: int) -> Ints:
        return self.cells[self.starts + cell]

    def examples(self, labels: Ints) -> Iterator[tuple[Table, Scored]]:
        """The rows under the given labels, and what was published for them."""
        if not len(labels):
            return
        for run in np.split(np.arange(len(labels)), np.flatnonzero(np.diff(self.layouts)) + 1):
            layout = self.layout_of(int(self.layouts[run[0]]))
            cells = self.cells[self.starts[run, None] + np.arange(layout.width)]
            floats, features = cells.view(np.float64), _HEAD + layout.classes
            published = Scored(
                floats[:, _HEAD:features],
                cells[:, PREDICTION],
                cells[:, VERSION],
                cells[:, WARMING_UP] != 0,
            )
            yield Table(layout.columns, floats[:, features:], labels[run]), published
