"""The one path from records to tables."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from sre.alike import Alike, features_of, rows_of, unnested
from sre.arrays import Ints
from sre.errors import UserError
from sre.fields import Fields
from sre.nesting import Record, any_nested, are_plain, flatten
from sre.table import UNLABELLED, Column, Table, in_order
from sre.values import Cells, Part, read_field

# Records that share few fields go into separate tables, or their gaps would fill the memory.
_MAX_CELLS_PER_VALUE = 8
_SMALL_TABLE_CELLS = 4096


class Refusal(NamedTuple):
    """Why a record cannot be used: a fixed `kind` to count by, and a `reason` to read."""

    kind: str
    reason: str


class Reading(NamedTuple):
    """`tables` and `ids` hold the usable records in order; `refusals` the others, by position."""

    tables: list[Table]
    ids: list[Any]
    refusals: dict[int, Refusal]


def read_records(records: Sequence[Record], fields: Fields) -> Reading:
    """Turn records into tables.

    >>> table, = read_records([{"id": 7, "card": {"age": "3"}, "label": True}], Fields()).tables
    >>> table.columns, table.values, table.labels
    ((Column(name='card.age', nominal=False),), array([[3.]]), array([1]))
    """
    if reading := read_alike(rows_of(records), fields):
        return reading
    refusals: dict[int, Refusal] = {}
    if not _are_flat(records):
        if reading := read_alike(unnested(records, fields), fields):
            return reading
        records = list(_flatten_each(records, fields, refusals))

    labels = _classes(cells_of(records, fields.label_field), fields, refusals)
    if refusals:
        usable = [index for index in range(len(records)) if index not in refusals]
        records, labels = [records[index] for index in usable], labels[usable]
    tables = [
        tabulate(_features(records[rows], names, fields), labels[rows], fields)
        for rows, names in dense_runs(records)
    ]
    return Reading(tables, cells_of(records, fields.id_field), refusals)


def read_alike(alike: Alike | None, fields: Fields) -> Reading | None:
    """What `read_records` gives the same records, or None if any needs a closer look."""
    if alike is None or (parts := features_of(alike, fields)) is None:
        return None
    refusals: dict[int, Refusal] = {}
    labels = _classes(alike.cells(fields.label_field), fields, refusals)
    table, ids = _assemble(parts, labels, fields), alike.cells(fields.id_field)
    if refusals:
        usable = [index for index in range(len(ids)) if index not in refusals]
        table, ids = table[np.array(usable, np.int64)], [ids[index] for index in usable]
    return Reading([table] if ids else [], ids, refusals)


def tabulate(
    cells: Iterable[tuple[str, Cells]], labels: Sequence[int] | Ints, fields: Fields
) -> Table:
    """A table from each field's name and cells. Fields that are not features are left out."""
    features = (pair for pair in cells if fields.is_feature(pair[0]))
    parts = [read_field(name, column, fields.is_nominal(name)) for name, column in features]
    return _assemble(parts, labels, fields)


def cells_of(records: Sequence[Record], name: str) -> list[Any]:
    return list(map(dict.get, records, repeat(name)))


def dense_runs(records: Sequence[Record], start: int = 0) -> Iterator[tuple[slice, set[str]]]:
    """Cut flat records into runs that share enough of their fields, and name those fields."""
    names = set[str]().union(*records)
    room = _SMALL_TABLE_CELLS + _MAX_CELLS_PER_VALUE * sum(map(len, records))
    if len(records) > 1 and (len(records) * len(names) > room or not are_plain(names)):
        middle = len(records) // 2
        yield from dense_runs(records[:middle], start)
        yield from dense_runs(records[middle:], start + middle)
    elif records:
        yield slice(start, start + len(records)), names


def _features(
    records: Sequence[Record], names: set[str], fields: Fields
) -> Iterator[tuple[str, Cells]]:
    return ((name, cells_of(records, name)) for name in filter(fields.is_feature, names))


def _assemble(parts: list[Part], labels: Sequence[int] | Ints, fields: Fields) -> Table:
    given = tuple(chain.from_iterable([part.columns for part in parts]))
    columns, places, repeats = _arrangement(given, fields)
    if len(parts) == 1 and columns == given:
        values = np.require(parts[0].values, requirements=["C", "W"])
    else:
        # Joined field by field and transposed once, since writing single columns misses the cache.
        by_column = np.concatenate([p.values.T for p in parts] or [np.empty((0, len(labels)))])
        for first, other in repeats:
            by_column[first] = np.fmax(by_column[first], by_column[other])
        values = by_column.T.take(places, axis=1)
    return Table(columns, values, np.array(labels, np.int64))


@lru_cache(32)
def _arrangement(
    given: tuple[Column, ...], fields: Fields
) -> tuple[tuple[Column, ...], Ints, list[tuple[int, int]]]:
    """The columns in order, where each is given, and which are given twice.

    A time `at` makes the column `at.hour`, which may be dropped, or be a field's own name too.
    """
    place = {column: index for index, column in enumerate(given)}
    columns = in_order(column for column in place if not fields.is_dropped(column.name))
    repeats = [(place[c], index) for index, c in enumerate(given) if place[c] != index]
    return columns, np.array([place[column] for column in columns], np.int64), repeats


def _are_flat(records: Sequence[Record]) -> bool:
    values = chain.from_iterable(map(dict.values, records))
    return not any_nested(values) and are_plain(set[str]().union(*records))


def _classes(labels: list[Any], fields: Fields, refusals: dict[int, Refusal]) -> Ints:
    """Each label's class. One that has none is added to the refusals."""

    def meaning(label: object) -> int | Refusal:
        try:
            number = None if label is None else fields.class_of(label)
        except UserError as error:
            return Refusal("unknown_label", str(error))
        return UNLABELLED if number is None else number

    try:
        known = {label: meaning(label) for label in set(labels)}
        meanings = map(known.__getitem__, labels)
        if set(known.values()) == {UNLABELLED}:
            return np.full(len(labels), UNLABELLED)
        if set(map(type, known.values())) == {int}:
            return np.fromiter(meanings, np.int64, len(labels))
    except TypeError:  # one cannot be hashed
        meanings = map(meaning, labels)
    numbers = np.full(len(labels), UNLABELLED)
    for index, found in enumerate(meanings):
        if isinstance(found, Refusal):
            refusals[index] = found
        else:
            numbers[index] = found
    return numbers


def _flatten_each(
    records: Sequence[Record], fields: Fields, refusals: dict[int, Refusal]
) -> Iterator[Record]:
    for index, record in enumerate(records):
        try:
            yield flatten(record, fields)
        except UserError as error:
            refusals[index] = Refusal("over_limit", str(error))
            yield {}
