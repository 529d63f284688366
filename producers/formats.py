"""How records are written on the wire."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

import jiter
import msgspec


class Format(NamedTuple):
    """`decode` raises for a value that it cannot read, with a UserError if it can say why.

    `encode` writes predictions, which are JSON where the events are Avro.
    """

    name: str
    decode: Callable[[bytes], Any]
    encode: Callable[[Any], bytes]


class Unavailable(Exception):
    """Decoding needs a service that is down. The record itself may be sound."""


MSGPACK = Format(
    "msgpack",
    msgspec.msgpack.Decoder(ext_hook=lambda _, data: bytes(data)).decode,
    msgspec.msgpack.Encoder().encode,
)
# Unlike msgspec, jiter reads the NaN and Infinity that Python's json module writes.
JSON = Format("json", jiter.from_json, msgspec.json.Encoder().encode)
FORMATS = {format.name: format for format in (MSGPACK, JSON)}


def likely_format(value: bytes) -> str | None:
    """The name of the format that this value seems to be in."""
    for format in FORMATS.values():
        with suppress(Exception):
            if isinstance(format.decode(value), dict):
                return format.name
    return "avro" if value[:2] == b"\0\0" and len(value) > 5 else None  # a small schema id


def portable(cells: Sequence[Any]) -> Sequence[Any]:
    """Values that mean the same to the learner, and that every format carries unchanged.

    >>> portable([1, math.inf, 10**19, b"x", timedelta(minutes=1)])
    [1, 'inf', '10000000000000000000', 'x', 60.0]
    """
    kinds = set(map(type, cells)) - {bool, type(None)}
    if kinds <= {str} or (kinds <= {int, float} and all_fit(filter(None, cells))):
        return cells
    return list(map(_portable, cells))


def all_fit(numbers: Iterable[float]) -> bool:
    """Whether these are sure to be finite, and to fit in 64 bits if they are whole."""
    try:
        return math.hypot(*numbers) < 2**63
    except OverflowError:
        return False


def _portable(value: Any) -> Any:
    if value is None or (isinstance(value, int) and all_fit([value])):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
