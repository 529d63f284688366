"""Message values to tables, with a reason for each value that cannot be used."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from operator import itemgetter
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from producers.formats import Format, Unavailable
from sre.alike import Rows
from sre.arrays import Ints
from sre.errors import UserError
from sre.fields import Fields
from sre.nesting import Record, any_nested, are_plain
from sre.records import Reading, Refusal, read_alike, read_records

MAX_RECORD_BYTES = 2 << 20
MAX_ID_BYTES = 64 << 10  # id and key together: they are copied into the prediction

# Decoding can take a hundred times a value's size, so only this much is decoded at once.
_BYTES_AT_ONCE = 1 << 20
_MAX_ID_GROWTH = 8  # how much longer an id can be once it is decoded and encoded again
# The values that a format's typed decoder is sure to read as its plain one does.
_Scalar = float | Annotated[int, msgspec.Meta(ge=-(2**63))] | str | bool | None


class Events(NamedTuple):
    """A batch of messages from one topic, as columns. A tombstone's value is None."""

    keys: list[bytes | None]
    values: list[bytes]
    partitions: list[int]
    offsets: list[int]
    timestamps: Ints  # in milliseconds

    def pick(self, rows: list[int]) -> "Events":
        lists: Sequence[list[Any]] = self[:4]
        picked = ([column[row] for row in rows] for column in lists)
        return Events._make([*picked, np.asarray(self.timestamps)[rows]])

    def without_tombstones(self) -> "Events":
        if all(self.values):
            return self
        return self.pick([row for row, value in enumerate(self.values) if value is not None])

    def in_parts(self, most: int = sys.maxsize) -> Iterator["Events"]:
        count = len(self.values)
        if count > most or (count > 1 and size_of(self.values) > _BYTES_AT_ONCE):
            for half in slice(count // 2), slice(count // 2, None):
                columns: list[Any] = [column[half] for column in self]
                yield from Events(*columns).in_parts(most)
        elif count:
            yield self


def size_of(values: list[bytes]) -> int:
    return sum(map(len, filter(None, values)))


def read_events(events: Events, format: Format, fields: Fields) -> Reading:
    if reading := read_alike(decode_alike(events, format, fields), fields):
        return reading
    decoded = decode_each(events, format, fields)
    records = [record for record in decoded if isinstance(record, dict)]
    reading = read_records(records, fields)
    if len(records) == len(decoded):
        return reading
    places = [place for place, record in enumerate(decoded) if isinstance(record, dict)]
    refusals = {place: bad for place, bad in enumerate(decoded) if isinstance(bad, Refusal)}
    refusals |= {places[index]: refusal for index, refusal in reading.refusals.items()}
    return reading._replace(refusals=dict(sorted(refusals.items())))


def decode_alike(events: Events, format: Format, fields: Fields) -> Rows | None:
    """The quick way, which makes no dicts. None unless all are flat, and have the same fields.

    The id and the label come first, and are null where a record lacks them.
    """
    values = events.values
    if format.typed_decoder is None:
        return None
    try:
        names = _flat_names(values[0], format, fields)
        # A field out of its turn is searched for, which would be quadratic if they all were.
        if names is None or names != _flat_names(values[-1], format, fields):
            return None
        decode = _decoder(format.typed_decoder, names)
        rows = list(map(msgspec.structs.astuple, map(decode, values)))
    except Exception:  # `decode_each` says what is wrong, if anything is
        return None
    return Rows(names, rows) if _within_limits(events, map(itemgetter(0), rows), format) else None


def decode_each(events: Events, format: Format, fields: Fields) -> Sequence[Record | Refusal]:
    try:
        if size_of(events.values) <= MAX_RECORD_BYTES:
            records = list(map(format.decode, events.values))
            ids = map(dict.get, records, repeat(fields.id_field))
            if set(map(type, records)) <= {dict} and _within_limits(events, ids, format):
                return records
    except Unavailable:
        raise
    except Exception:
        pass  # each is decoded again, to say which one is at fault
    return [_decode(*pair, format, fields) for pair in zip(*events[:2], strict=True)]


def _flat_names(value: bytes, format: Format, fields: Fields) -> tuple[str, ...] | None:
    record = format.decode(value) if len(value) <= _BYTES_AT_ONCE else None
    if not isinstance(record, dict) or any_nested(record.values()) or not are_plain(record):
        return None
    return tuple({fields.id_field: None, fields.label_field: None} | record)


@lru_cache(32)
def _decoder(typed: Callable[[type], Any], names: tuple[str, ...]) -> Any:
    """Decodes into a struct with these fields, of which the first two may be absent."""
    rename = {f"f{place}": name for place, name in enumerate(names)}
    optional = [(field, _Scalar, None) for field in ("f0", "f1")]
    required = [(field, _Scalar) for field in list(rename)[2:]]
    options: Any = {"rename": rename, "kw_only": True, "forbid_unknown_fields": True, "gc": False}
    return typed(msgspec.defstruct("Record", [*optional, *required], **options)).decode


def _within_limits(events: Events, ids: Iterable[Any], format: Format) -> bool:
    """Whether the records are sure to be. Ids are measured only if one might be too long."""
    room = MAX_ID_BYTES - max(map(len, filter(None, events.keys)), default=0)
    longest = max(map(len, events.values), default=0)
    return _MAX_ID_GROWTH * longest <= room or (
        longest <= MAX_RECORD_BYTES and max(map(len, map(format.encode, ids))) <= room
    )


def _decode(key: bytes | None, value: bytes, format: Format, fields: Fields) -> Record | Refusal:
    if len(value) > MAX_RECORD_BYTES:
        return Refusal("over_limit", f"larger than {MAX_RECORD_BYTES:,} bytes")
    try:
        record = format.decode(value)
        if not isinstance(record, dict):
            return Refusal("not_a_map", "not a map of field names to values")
        id_bytes = len(format.encode(record.get(fields.id_field)))
    except Unavailable:
        raise
    except UserError as error:
        return Refusal("undecodable", str(error))
    except RecursionError:
        return Refusal("over_limit", "nested too deeply to decode")
    except Exception:  # decoders raise many types, and their messages can quote the payload
        return Refusal("undecodable", f"not valid {format.name}")
    if len(key or b"") + id_bytes > MAX_ID_BYTES:
        return Refusal("over_limit", f"id and key are longer than {MAX_ID_BYTES:,} bytes")
    return record
