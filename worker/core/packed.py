"""Takes the numbers out of msgpack records without making a Python object for each.

It knows only where a flat map's values lie, and what a number is. msgspec decodes the rest, and
judges whatever is declined here.
"""

import math
import struct
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from producers.formats import MSGPACK
from sre.alike import Alike
from sre.arrays import Bytes, Floats, Ints
from sre.fields import Fields
from sre.jit import inlined, kernel
from sre.nesting import Record
from sre.table import Column, in_order
from sre.values import Part

# A value's first byte, from msgpack's specification.
FIXMAP, FIXARRAY, FIXSTR, NIL, FALSE, TRUE = 0x80, 0x90, 0xA0, 0xC0, 0xC2, 0xC3
BIN8, EXT8, FLOAT32, FLOAT64, UINT8, INT8, FIXEXT1 = 0xC4, 0xC7, 0xCA, 0xCB, 0xCC, 0xD0, 0xD4
STR8, ARRAY32, MAP16, NEGATIVE = 0xD9, 0xDD, 0xDE, 0xE0

# So that a value's head can be read before its size is checked.
_PADDING = bytes(8)


class _Plan(NamedTuple):
    keys: Bytes  # encoded, end to end
    key_ends: Ints
    places: Ints  # each field's column, or -1 if it is not taken for a number
    columns: tuple[Column, ...]
    others: tuple[str, ...]


def split_numbers(
    values: list[bytes], sizes: Ints, example: Record, fields: Fields
) -> Alike | None:
    """None unless each record has some of the example's fields, in its order, and no others."""
    plan = _plan(tuple(example), tuple(map(type, example.values())), fields)
    data, count = np.frombuffer(b"".join([*values, _PADDING]), np.uint8), len(values)
    numbers = np.empty((count, len(plan.columns)))
    rest = np.empty(len(data) + count * len(plan.others), np.uint8)
    size = _split(data, sizes.cumsum(), plan.keys, plan.key_ends, plan.places, numbers, rest)
    if size < 0:
        return None
    head = struct.pack(">BI", ARRAY32, count * len(plan.others))
    cells = [iter(MSGPACK.decode(head + rest[:size].tobytes()))] * len(plan.others)
    rows = list(zip(*cells, strict=True)) or [()] * count
    return Alike(plan.others, rows, Part(plan.columns, numbers))


def compile_kernel() -> None:
    split_numbers([MSGPACK.encode({})], np.ones(1, np.int64), {}, Fields())


@lru_cache(32)
def _plan(names: tuple[str, ...], types: tuple[type, ...], fields: Fields) -> _Plan:
    keys = list(map(MSGPACK.encode, names))
    columns = in_order(
        Column(name)
        for name, kind in zip(names, types, strict=True)
        if kind in (float, int, bool) and fields.is_feature(name) and not fields.is_nominal(name)
    )
    places = {column.name: place for place, column in enumerate(columns)}
    return _Plan(
        np.frombuffer(b"".join(keys), np.uint8),
        np.cumsum([0, *map(len, keys)]),
        np.array([places.get(name, -1) for name in names], np.int64),
        columns,
        tuple(name for name in names if name not in places),
    )


@inlined
def _byte(data: Bytes, at: int) -> int:
    return int(np.int64(data[np.uint64(at)]))


@inlined
def _whole(data: Bytes, at: int, width: int) -> np.uint64:
    """An unsigned big-endian number."""
    number = np.uint64(0)
    for place in range(width):
        number = number << np.uint64(8) | np.uint64(_byte(data, at + place))
    return number


@inlined
def _number(data: Bytes, at: int) -> tuple[float, int]:
    """A number, a truth or a null, and its size, which is 0 for any other value."""
    tag = _byte(data, at)
    if tag == FLOAT64:
        return float(np.uint64(_whole(data, at + 1, 8)).view(np.float64)), 9
    if tag < FIXMAP or tag >= NEGATIVE:
        return float(tag if tag < FIXMAP else tag - 256), 1
    if UINT8 <= tag < FIXEXT1:
        width = 1 << (tag & 3)
        bits, spare = _whole(data, at + 1, width), 64 - 8 * width
        signed = np.uint64(bits << np.uint64(spare)).view(np.int64) >> spare
        return float(bits) if tag < INT8 else float(signed), 1 + width
    if tag == FLOAT32:
        return float(np.uint32(_whole(data, at + 1, 4)).view(np.float32)), 5
    if tag == NIL:
        return math.nan, 1
    return float(tag - FALSE), 1 if FALSE <= tag <= TRUE else 0


@inlined
def _size(data: Bytes, at: int) -> int:
    """That of any value but a map, a list or a long extension, for which it is 0."""
    tag = _byte(data, at)
    if FIXSTR <= tag < NIL:
        return 1 + tag - FIXSTR
    if STR8 <= tag < STR8 + 3 or BIN8 <= tag < BIN8 + 3:
        width = 1 << (tag - (STR8 if tag >= STR8 else BIN8))
        return 1 + width + int(np.int64(_whole(data, at + 1, width)))
    if FIXEXT1 <= tag < STR8:
        return 2 + (1 << (tag - FIXEXT1))
    return 3 + _byte(data, at + 1) if tag == EXT8 else _number(data, at)[1]


@inlined
def _is_at(data: Bytes, at: int, keys: Bytes, start: int, stop: int) -> bool:
    for place in range(stop - start):
        if _byte(data, at + place) != _byte(keys, start + place):
            return False
    return True


@kernel
def _split(
    data: Bytes,
    ends: Ints,
    keys: Bytes,
    key_ends: Ints,
    places: Ints,
    numbers: Floats,
    rest: Bytes,
) -> int:
    """Fill in `numbers`, copy the other values to `rest`, and return their size, or else -1."""
    at = copied = 0
    for row in range(len(ends)):
        end, tag = ends[row], _byte(data, at)
        if FIXMAP <= tag < FIXARRAY:
            unread, at = tag - FIXMAP, at + 1
        elif tag == MAP16:
            unread, at = int(np.int64(_whole(data, at + 1, 2))), at + 3
        else:
            return -1
        for field in range(len(places)):
            start, stop, column = key_ends[field], key_ends[field + 1], places[field]
            number, size = math.nan, 0
            if at + stop - start < end and _is_at(data, at, keys, start, stop):
                at, unread = at + stop - start, unread - 1
                number, size = _number(data, at) if column >= 0 else (0.0, _size(data, at))
                if size == 0 or at + size > end:
                    return -1
            if column >= 0:
                numbers[row, column] = number
            else:
                rest[copied] = NIL  # if it is absent
                for place in range(size):
                    rest[copied + place] = data[at + place]
                copied += max(1, size)
            at += size
        if unread or at != end:
            return -1
    return copied
