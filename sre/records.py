"""The one path from records to tables."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from sre.arrays import Floats, Ints
from sre.errors import UserError
from sre.fields import Fields
from sre.table import UNLABELLED, Column, Table, in_order
from sre.values import Cells, read_field

Record = dict[str, Any]

MAX_FIELDS = 10_000
MAX_NAME_BYTES = 200_000  # all of a record's field names together
MAX_DEPTH = 32

_CONTAINERS = (dict, list, tuple)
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
    names = set[str]().union(*records)
    value_types = set(map(type, chain.from_iterable(map(dict.values, records))))
    nested = any(issubclass(kind, _CONTAINERS) for kind in value_types)
    if nested or set(map(type, names)) - {str} or not _within_limits(names):
        records = list(_flatten_each(records, fields, refusals))
        names = set[str]().union(*records)

    labels = _classes(_cells(records, fields.label_field), fields, refusals)
    if refusals:
        usable = [index for index in range(len(records)) if index not in refusals]
        records, labels = [records[i] for i in usable], [labels[i] for i in usable]
        names = set[str]().union(*records)
    tables = list(_tables(records, labels, names, fields)) if records else []
    return Reading(tables, _cells(records, fields.id_field), refusals)


def tabulate(
    cells: Iterable[tuple[str, Cells]], labels: Sequence[int] | Ints, fields: Fields
) -> Table:
    """A table from each feature's name and cells."""
    found: dict[Column, Floats] = {}
    for name, field_cells in cells:
        for column, values in read_field(name, field_cells, fields.is_nominal(name)).items():
            found[column] = np.fmax(found[column], values) if column in found else values
    columns = in_order(found)
    by_column = np.array([found[column] for column in columns]).reshape(len(columns), len(labels))
    return Table(columns, by_column.T.copy(), np.array(labels, np.int64))


def _cells(records: Sequence[Record], name: str) -> list[Any]:
    return list(map(dict.get, records, repeat(name)))


def _name_bytes(name: str) -> int:
    return len(name.encode(errors="surrogatepass"))


def _within_limits(names: set[str]) -> bool:
    return len(names) <= MAX_FIELDS and _name_bytes("".join(names)) <= MAX_NAME_BYTES


def _tables(
    records: Sequence[Record], labels: list[int], names: set[str], fields: Fields
) -> Iterator[Table]:
    cells = len(records) * len(names)
    sparse = cells > _SMALL_TABLE_CELLS + _MAX_CELLS_PER_VALUE * sum(map(len, records))
    if len(records) > 1 and (sparse or not _within_limits(names)):
        middle = len(records) // 2
        for half in slice(middle), slice(middle, None):
            yield from _tables(records[half], labels[half], set().union(*records[half]), fields)
    else:
        features = filter(fields.is_feature, names)
        yield tabulate(((name, _cells(records, name)) for name in features), labels, fields)


def _classes(labels: list[Any], fields: Fields, refusals: dict[int, Refusal]) -> list[int]:
    def number(label: object) -> int:
        found = fields.class_of(label)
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
            yield _flatten(record, fields)
        except UserError as error:
            refusals[index] = Refusal("over_limit", str(error))
            yield {}


def _flatten(record: Record, fields: Fields) -> Record:
    """Give nested values dotted names: `{"a": {"b": [5]}}` becomes `{"a.b.0": 5}`."""
    flat: Record = {}
    count = name_bytes = 0

    def visit(prefix: str, items: Iterable[tuple[Any, Any]], depth: int) -> None:
        nonlocal count, name_bytes
        if depth > MAX_DEPTH:
            raise UserError(f"nested more than {MAX_DEPTH} deep; --drop that field")
        for key, value in items:
            name = f"{prefix}{key}"
            count += 1
            name_bytes += _name_bytes(name)
            if count > MAX_FIELDS or name_bytes > MAX_NAME_BYTES:
                raise UserError(
                    f"more than {MAX_FIELDS:,} fields, or {MAX_NAME_BYTES:,} bytes of field names"
                )
            nested = isinstance(value, _CONTAINERS)
            whole = name in (fields.id_field, fields.label_field)
            if whole or not nested:
                flat[name] = value
            if nested and (whole or not fields.is_dropped(name)):
                inner = value.items() if isinstance(value, dict) else enumerate(value)
                visit(name + ".", inner, depth + 1)

    visit("", record.items(), 1)
    return flat
