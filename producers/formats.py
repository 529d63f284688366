"""How records are written on the wire."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import jiter
import msgspec


class Format(NamedTuple):
    """`decode` raises for a value that it cannot read, with a UserError if it can say why."""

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
    return None
