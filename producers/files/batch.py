"""What every reader yields."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from sre.alike import rows_of
from sre.errors import UserError
from sre.fields import Fields
from sre.nesting import Record, any_nested, are_plain, flatten
from sre.records import cells_of, dense_runs

BATCH_ROWS = 500  # More would not stay in the processor's cache while they are turned into columns.

Row = TypeVar("Row")


class Dialect(NamedTuple):
    """What a delimited file cannot always tell about itself. None means to work it out."""

    header: bool | None = None
    decimal_mark: str | None = None


@dataclass(frozen=True)
class Batch:
    """Rows as columns of plain values: numbers, booleans, text and None, as a rule."""

    columns: dict[str, Sequence[Any]]
    rows: int
    declared: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # a column's categories

    def __len__(self) -> int:
        return self.rows

    def cells(self, name: str) -> Sequence[Any]:
        return self.columns.get(name) or [None] * self.rows

    def pick(self, places: Sequence[int]) -> "Batch":
        columns: dict[str, Sequence[Any]] = {
            name: [cells[place] for place in places] for name, cells in self.columns.items()
        }
        return Batch(columns, len(places), self.declared)


def in_groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    remaining = iter(rows)
    while group := list(islice(remaining, BATCH_ROWS)):
        yield group


def require_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise UserError(f"two columns are named {twice!r}; rename one")


def from_records(records: list[Record]) -> Iterator[Batch]:
    alike = rows_of(records)
    if alike and are_plain(alike.names) and not any_nested(chain.from_iterable(alike.rows)):
        yield Batch(
            dict(zip(alike.names, zip(*alike.rows, strict=True), strict=True)), len(records)
        )
        return
    fields = Fields()
    flat = [flatten(record, fields) for record in records]
    for rows, names in dense_runs(flat):
        run = flat[rows]
        ordered = [*run[0], *sorted(names - run[0].keys())]
        yield Batch({name: cells_of(run, name) for name in ordered}, len(run))
