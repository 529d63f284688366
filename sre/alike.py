"""The quick way to read records that have the same fields: a row at a time, not a cell."""

import math
import struct
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain, starmap
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sre.arrays import Floats
from sre.errors import UserError
from sre.fields import Fields
from sre.nesting import Record, any_nested, are_plain, flatten
from sre.table import Column
from sre.values import Part, read_fields


class Alike(NamedTuple):
    """Records as tuples, which all follow the same names."""

    names: tuple[str, ...]
    rows: Sequence[tuple[Any, ...]]
    taken: Part | None = None  # further fields, which are read already

    def cells(self, name: str) -> list[Any]:
        if name not in self.names:
            return [None] * len(self.rows)
        return list(map(itemgetter(self.names.index(name)), self.rows))


class _Group(NamedTuple):
    """Fields that are not read as plain numbers."""

    names: tuple[str, ...]
    places: list[int]
    nominal: bool | None  # None if they are not features


class _Layout(NamedTuple):
    pack: Callable[..., bytes]  # eight bytes for each field, which mean something for a number
    number_places: list[int]
    number_columns: tuple[Column, ...]
    groups: list[_Group]


def rows_of(records: Sequence[Record]) -> Alike | None:
    """None unless every record has the first one's fields, and those are several."""
    if set(map(type, records)) != {dict} or set(map(len, records)) != {max(2, len(records[0]))}:
        return None
    try:
        return Alike(tuple(records[0]), list(map(itemgetter(*records[0]), records)))
    except KeyError:
        return None


def unnested(records: Sequence[Record], fields: Fields) -> Alike | None:
    """What `flatten` gives each record, or None unless they are all nested as the first one is."""
    try:
        names = tuple(flatten(records[0], fields))  # its limits then hold for the others too
    except UserError:
        return None
    leaves: list[tuple[str, Sequence[Any]]] = []
    pending: list[tuple[str, Sequence[Any]]] = [("", records)]
    while pending:
        prefix, cells = pending.pop()
        if (inner := _inner_cells(cells)) is None:
            return None
        for key, column in inner:
            name = f"{prefix}{key}"
            if type(column[0]) not in (dict, list):
                leaves.append((name, column))
            elif not fields.is_dropped(name):
                pending.append((f"{name}.", column))
    if not leaves or tuple(name for name, _ in leaves) != names:  # one is kept whole, or is twice
        return None
    return Alike(names, list(zip(*(column for _, column in leaves), strict=True)))


def _inner_cells(containers: Sequence[Any]) -> Iterable[tuple[Any, Sequence[Any]]] | None:
    """Each key of some maps, or each place of some lists, with its cells. None if they differ."""
    first = containers[0]
    if len(set(map(type, containers))) > 1 or len(set(map(len, containers))) > 1:
        return None
    if type(first) is list:
        return enumerate(zip(*containers, strict=True))
    if type(first) is not dict or not are_plain(first):
        return None
    try:
        return [(key, list(map(itemgetter(key), containers))) for key in first]
    except KeyError:
        return None


def features_of(alike: Alike, fields: Fields) -> list[Part] | None:
    """None if something is nested, or a field that starts with a number goes on with text."""
    layout = _layout(alike.names, _first_types(alike, fields), fields)
    if layout is None:
        return None
    parts = [alike.taken] if alike.taken else []
    if layout.number_places:
        if (numbers := _numbers(alike.rows, layout)) is None:
            return None
        parts.append(Part(layout.number_columns, numbers))
    for names, places, nominal in layout.groups:
        picked: Iterable[Any] = map(itemgetter(*places), alike.rows)
        cells = list(chain.from_iterable(picked) if len(places) > 1 else picked)
        if any_nested(cells):
            return None
        if nominal is not None:
            parts.append(read_fields(names, cells, nominal))
    return parts


def _first_types(alike: Alike, fields: Fields) -> tuple[type, ...]:
    """The type of each field's first value that is not null."""
    types = list(map(type, alike.rows[0]))
    for place, name in enumerate(alike.names) if type(None) in types else ():
        if types[place] is type(None) and isinstance(name, str) and fields.is_feature(name):
            types[place] = next((type(r[place]) for r in alike.rows if r[place] is not None), str)
    return tuple(types)


@lru_cache(32)
def _layout(names: tuple[str, ...], types: tuple[type, ...], fields: Fields) -> _Layout | None:
    if not are_plain(names) or dict in types or list in types:
        return None
    numbers: list[int] = []
    others: dict[bool | None, list[int]] = {}
    codes = ["?7x"] * len(names)
    for place, name in enumerate(names):
        nominal = fields.is_nominal(name) if fields.is_feature(name) else None
        if nominal is False and issubclass(types[place], float | int):
            numbers.append(place)
            codes[place] = "d"
        else:
            others.setdefault(nominal, []).append(place)
    groups = [_Group(tuple(names[p] for p in own), own, role) for role, own in others.items()]
    columns = tuple(Column(names[place]) for place in numbers)
    return _Layout(struct.Struct("".join(codes)).pack, numbers, columns, groups)


def _numbers(rows: Sequence[tuple[Any, ...]], layout: _Layout) -> Floats | None:
    def pack_with_nulls(*row: Any) -> bytes:
        try:
            return layout.pack(*row)
        except struct.error:
            return layout.pack(*[math.nan if cell is None else cell for cell in row])

    for pack in layout.pack, pack_with_nulls:
        try:
            packed = b"".join(starmap(pack, rows))
        except (struct.error, TypeError, ValueError):  # the last two: neither true nor false
            continue
        return np.frombuffer(packed).reshape(len(rows), -1).take(layout.number_places, axis=1)
    return None
