"""Fields' values as columns of numbers.

A value's meaning never depends on its neighbours, so any batching of records reads the same.
"""

import math
import re
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from sre.arrays import Floats
from sre.fields import folded, number_in, spelling, unquoted
from sre.table import Column

NULL_MARKS = frozenset(
    {"", "?", "na", "n/a", "nan", "nat", "null", "<na>", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
MISSING_MARKS = NULL_MARKS | {"-", "none"}  # as a label, these two may well name a class

Cells = Sequence[Any] | np.ndarray

_MISSING, _NUMBER, _CATEGORY, _TIME = 0, 1, 2, 4  # flags, so that a field's kinds add up
_NOTHING = _MISSING, math.nan
_WORDS = {"true": (_NUMBER, 1.0), "false": (_NUMBER, 0.0)} | dict.fromkeys(MISSING_MARKS, _NOTHING)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_HOUR, _DAY = 3600, 86400
_THURSDAY = 3  # the weekday of 1970-01-01
_MEANING = np.dtype([("kind", np.int64), ("value", np.float64)])
_pack_meaning = struct.Struct("qd").pack
_REMEMBERED_VALUES, _REMEMBERED_LENGTH = 50_000, 100


class Part(NamedTuple):
    """Some of a table's columns."""

    columns: tuple[Column, ...]
    values: Floats  # [row, column]


def read_field(name: str, cells: Cells, nominal: bool) -> Part:
    """The columns that a field gives: its numbers, its categories, and its times' cycles."""
    if not nominal and (numbers := _numbers(cells)) is not None:
        return Part((Column(name),), numbers[:, None])
    if isinstance(cells, np.ndarray):
        kind = cells.dtype.kind
        cells = (cells.astype(f"{kind}8[us]") if kind in "mM" else cells).tolist()
    return read_fields((name,), cells, nominal)


def read_fields(names: tuple[str, ...], cells: Cells, nominal: bool) -> Part:
    """The same for several fields, whose cells come row by row."""
    meanings = _CATEGORIES if nominal else _MEANINGS
    try:
        packed = b"".join(map(meanings.__getitem__, cells))
    except TypeError:  # a cell that cannot be hashed, such as a list in a data frame
        packed = b"".join(map(meanings.__missing__, cells))
    read = np.frombuffer(packed, _MEANING).reshape(-1, len(names))
    kinds, values = read["kind"], read["value"]
    found = tuple(np.bitwise_or.reduce(kinds).tolist())
    if columns := _one_column_each(names, found):
        return Part(columns, values)

    split: list[tuple[Column, Floats]] = []
    for place, name in enumerate(names):
        for kind in filter(found[place].__and__, (_NUMBER, _CATEGORY, _TIME)):
            column = np.where(kinds[:, place] == kind, values[:, place], np.nan)
            if kind == _TIME:
                # The time itself only ever grows, so nothing learned about it would recur.
                split.append((Column(f"{name}.hour"), column % _DAY / _HOUR))
                split.append((Column(f"{name}.weekday"), (column // _DAY + _THURSDAY) % 7))
            else:
                split.append((Column(name, kind == _CATEGORY), column))
    columns, arrays = zip(*split, strict=True)
    return Part(columns, np.array(arrays).T)


def as_category(value: object) -> object:
    """A value that a file declares to be a category, written so that any reader takes it for one.

    >>> [as_category(value) for value in ("red", "7", 7, "none", None)]
    ['red', "'7'", "'7'", "'none'", None]
    """
    text = folded(value)
    mistakable = text in MISSING_MARKS or number_in(text) is not None
    return f"'{value}'" if mistakable and text and value is not None else value


@lru_cache(4096)
def _one_column_each(names: tuple[str, ...], kinds: tuple[int, ...]) -> tuple[Column, ...]:
    if max(kinds) > _CATEGORY:
        return ()
    return tuple(Column(name, kind == _CATEGORY) for name, kind in zip(names, kinds, strict=True))


def _numbers(cells: Cells) -> Floats | None:
    if isinstance(cells, np.ndarray) and cells.dtype.kind != "O":
        return cells.astype(np.float64) if cells.dtype.kind in "biuf" else None
    with suppress(struct.error):
        return np.frombuffer(struct.pack(f"{len(cells)}d", *cells))
    with suppress(struct.error):
        filled = [math.nan if cell is None else cell for cell in cells]
        return np.frombuffer(struct.pack(f"{len(cells)}d", *filled))
    return None


def _read(value: Any) -> tuple[int, float]:
    if not isinstance(value, str):
        with suppress(struct.error):  # the same test as for a whole column
            return _NUMBER, struct.unpack("d", struct.pack("d", value))[0]
    if isinstance(value, int):
        return _NUMBER, math.inf if value > 0 else -math.inf
    text = folded(value)
    if text in _WORDS:
        return _WORDS[text]
    if _ISO_DATE.match(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.upper())
            return _TIME, (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if (number := number_in(text)) is not None:
        return _NUMBER, number
    return _read_category(text)


def _read_category(value: object) -> tuple[int, float]:
    text = folded(value)
    if text in MISSING_MARKS:
        return _NOTHING
    return _CATEGORY, crc32((spelling(value) or unquoted(text)).encode(errors="surrogatepass"))


class _Meanings(dict[object, bytes]):
    """Remembers what short values mean, since categories recur."""

    def __init__(self, read: Callable[[object], tuple[int, float]]) -> None:
        self._read = read

    def __missing__(self, value: object) -> bytes:
        plain = value.total_seconds() if isinstance(value, timedelta) else value
        meaning = _pack_meaning(*self._read(plain))
        short = type(value) is str and len(value) <= _REMEMBERED_LENGTH
        if short or value is None or type(value) is int:
            if len(self) >= _REMEMBERED_VALUES:
                self.clear()
            self[value] = meaning
        return meaning


_MEANINGS, _CATEGORIES = _Meanings(_read), _Meanings(_read_category)
