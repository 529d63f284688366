"""One field's values as columns of numbers.

A value's meaning never depends on its neighbours, so any batching of records reads the same.
"""

import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any
from zlib import crc32

import numpy as np

from sre.arrays import Floats
from sre.fields import spelling
from sre.table import Column

MISSING_MARKS = frozenset({"", "?", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>"})

Cells = Sequence[Any] | np.ndarray

_NUMBER, _CATEGORY, _TIME = range(3)
_MISSING = (_NUMBER, np.nan)
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(MISSING_MARKS, np.nan)
_NUMERAL = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_HOUR, _DAY = 3600, 86400
_THURSDAY = 3  # the weekday of 1970-01-01


def read_field(name: str, cells: Cells, nominal: bool) -> dict[Column, Floats]:
    """The columns that a field gives: its numbers, its categories, and its times' cycles."""
    if not nominal:
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
            return {Column(name): cells.astype(np.float64)}
        with suppress(struct.error):
            return {Column(name): np.frombuffer(struct.pack(f"{len(cells)}d", *cells))}
        if {float, int, bool, type(None)}.issuperset(map(type, cells)):
            with suppress(OverflowError):
                return {Column(name): np.array(cells, np.float64)}

    if isinstance(cells, np.ndarray):
        cells = (cells.astype("datetime64[us]") if cells.dtype.kind == "M" else cells).tolist()
    place = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
    kinds, values = np.array(list(map(_read_category if nominal else _read, place))).T
    rows = np.fromiter(map(place.__getitem__, cells), np.int64, len(cells))
    columns = {}
    for kind in set(kinds[~np.isnan(values)].tolist()):
        column = np.where(kinds == kind, values, np.nan)[rows]
        if kind == _TIME:
            # The time itself only ever grows, so nothing learned about it would recur.
            columns[Column(f"{name}.hour")] = column % _DAY / _HOUR
            columns[Column(f"{name}.weekday")] = (column // _DAY + _THURSDAY) % 7
        else:
            columns[Column(name, kind == _CATEGORY)] = column
    return columns


def _read(value: object) -> tuple[int, float]:
    text = str(value).strip().casefold()
    if text in _WORDS:
        return _NUMBER, _WORDS[text]
    if _NUMERAL.fullmatch(text):
        return _NUMBER, float(value if isinstance(value, np.floating) else text)
    if _ISO_DATE.match(text):
        with suppress(ValueError):
            value = datetime.fromisoformat(text.upper())
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return _TIME, (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return _CATEGORY, _code(text)


def _read_category(value: object) -> tuple[int, float]:
    text = spelling(value)
    return _MISSING if text in MISSING_MARKS else (_CATEGORY, _code(text))


def _code(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))
