"""Rows of features as one array, with a name for each column."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from sre.arrays import Flags, Floats, Ints

UNLABELLED = -1


class Column(NamedTuple):
    """A feature. A field that holds numbers in some rows and text in others makes two."""

    name: str
    nominal: bool = False


def in_order(columns: Iterable[Column]) -> tuple[Column, ...]:
    """Shorter names first, so that x1 to x50 stay as they are and need no gathering."""
    return tuple(
        sorted(columns, key=lambda column: (len(column.name), column.name.casefold(), column))
    )


def list_names(columns: Iterable[Column], most: int = 8) -> str:
    names = list(dict.fromkeys(column.name for column in in_order(columns)))
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


class Table(Struct, frozen=True):
    """`values` holds NaN for a missing value, and a hash of the text for a category."""

    columns: tuple[Column, ...]
    values: Floats
    labels: Ints

    def __post_init__(self) -> None:
        if (
            self.values.dtype != np.float64
            or self.labels.dtype != np.int64
            or self.labels.ndim != 1
            or self.values.shape != (len(self.labels), len(self.columns))
        ):
            raise ValueError("a table's values do not match its columns and labels")

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | Ints | Flags) -> "Table":
        return Table(self.columns, self.values[rows], self.labels[rows])

    def labelled(self) -> Ints:
        return np.flatnonzero(self.labels != UNLABELLED)

    def select(self, columns: tuple[Column, ...]) -> Floats:
        """The values under the given columns, missing where the table lacks one."""
        if columns == self.columns:
            return np.ascontiguousarray(self.values)
        place = {column: index for index, column in enumerate(self.columns)}
        sources = np.array([place.get(column, -1) for column in columns], np.int64)
        if not place:
            return np.full((len(self), len(columns)), np.nan)
        values = self.values.take(sources, axis=1)
        values[:, sources < 0] = np.nan
        return values


def presence(tables: Iterable[Table]) -> Counter[Column]:
    """How many rows have a value in each column."""
    present: Counter[Column] = Counter()
    for table in tables:
        counts = len(table) - np.isnan(table.values).sum(axis=0)
        present.update(dict(zip(table.columns, counts.tolist(), strict=True)))
    return present


def join(tables: Sequence[Table]) -> list[Table]:
    """The same rows in the same order, with neighbours that share their columns joined."""
    runs = (list(run) for _, run in groupby(tables, lambda table: table.columns))
    return [
        Table(
            run[0].columns,
            np.concatenate([table.values for table in run]),
            np.concatenate([table.labels for table in run]),
        )
        for run in runs
    ]
