"""The one path from records to tables."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat, starmap
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sre.arrays import Ints
from sre.errors import UserError
from sre.fields import Fields
from sre.nesting import Record, any_nested, are_plain, flatten
from sre.table import UNLABELLED, Column, Table, in_order
from sre.values import Cells, Part, read_field, read_fields

__all__ = ["Reading", "Record", "Refusal", "cells_of", "dense_runs", "read_records", "tabulate"]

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
    refusals: dict[int, Refusal] = {}
    parts = _read_alike(records, fields)
    if parts is None and not _are_flat(records):
        records = list(_flatten_each(records, fields, refusals))
        parts = _read_alike(records, fields)

    labels = _classes(cells_of(records, fields.label_field), fields, refusals)
    if refusals:
        usable = [index for index in range(len(records)) if index not in refusals]
        records, labels = [records[i] for i in usable], [labels[i] for i in usable]
    if parts is not None and not refusals:
        tables = [_assemble(parts, labels, fields)]
    else:
        tables = [
            tabulate(_features(records[rows], names, fields), labels[rows], fields)
            for rows, names in dense_runs(records)
        ]
    return Reading(tables, cells_of(records, fields.id_field), refusals)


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
    # Joined field by field and transposed once, since writing single columns misses the cache.
    by_column = np.concatenate([part.values.T for part in parts] or [np.empty((0, len(labels)))])
    for first, other in repeats:
        by_column[first] = np.fmax(by_column[first], by_column[other])
    return Table(columns, by_column.T.take(places, axis=1), np.array(labels, np.int64))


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


class _Group(NamedTuple):
    names: tuple[str, ...]
    cells: Callable[[Record], tuple[Any, ...]]


class _Layout(NamedTuple):
    """How to take apart records that have the same fields."""

    numbers: _Group
    number_columns: tuple[Column, ...]
    pack_numbers: Callable[..., bytes]
    others: list[tuple[_Group, bool | None]]  # whether they are nominal; None if not features


def _group(names: Iterable[str]) -> _Group:
    names = tuple(column.name for column in in_order(map(Column, names)))
    if len(names) > 1:
        return _Group(names, itemgetter(*names))
    return _Group(names, (lambda record: (record[names[0]],)) if names else lambda _: ())


@lru_cache(32)
def _layout(names: tuple[str, ...], types: tuple[type, ...], fields: Fields) -> _Layout | None:
    if not are_plain(names) or dict in types or list in types:
        return None
    roles = {name: fields.is_nominal(name) if fields.is_feature(name) else None for name in names}
    typed = zip(names, types, strict=True)
    numbers = _group(n for n, kind in typed if roles[n] is False and kind in (float, int, bool))
    rest = roles.keys() - numbers.names
    others = [(_group(n for n in rest if roles[n] is role), role) for role in (None, False, True)]
    pack = struct.Struct(f"{len(numbers.names)}d").pack
    columns = tuple(map(Column, numbers.names))
    return _Layout(numbers, columns, pack, [pair for pair in others if pair[0].names])


def _read_alike(records: Sequence[Record], fields: Fields) -> list[Part] | None:
    """The quick way, for flat records with the first one's fields, and numbers where it has."""
    if set(map(type, records)) != {dict} or len(set(map(len, records))) != 1:
        return None
    layout = _layout(tuple(records[0]), tuple(map(type, records[0].values())), fields)
    if layout is None:
        return None
    try:
        packed = b"".join(starmap(layout.pack_numbers, map(layout.numbers.cells, records)))
        parts = [Part(layout.number_columns, np.frombuffer(packed).reshape(len(records), -1))]
        for group, nominal in layout.others:
            cells = list(chain.from_iterable(map(group.cells, records)))
            if any_nested(cells):
                return None
            if nominal is not None:
                parts.append(read_fields(group.names, cells, nominal))
    except (KeyError, struct.error):
        return None
    return parts


def _are_flat(records: Sequence[Record]) -> bool:
    values = chain.from_iterable(map(dict.values, records))
    return not any_nested(values) and are_plain(set[str]().union(*records))


def _classes(labels: list[Any], fields: Fields, refusals: dict[int, Refusal]) -> list[int]:
    def number(label: object) -> int:
        found = None if label is None else fields.class_of(label)
        return UNLABELLED if found is None else found

    try:
        return list(map({label: number(label) for label in set(labels)}.__getitem__, labels))
    except (UserError, TypeError):
        numbers = [UNLABELLED] * len(labels)
    for index, label in enumerate(labels):
        try:
            numbers[index] = number(label)
        except UserError as error:
            refusals[index] = Refusal("unknown_label", str(error))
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
