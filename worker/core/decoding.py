"""Message values to tables, with a reason for each value that cannot be used."""

import sys
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from producers.formats import Format, Unavailable
from sre.errors import UserError
from sre.fields import Fields
from sre.records import Reading, Record, Refusal, read_records

MAX_RECORD_BYTES = 2 << 20
MAX_ID_BYTES = 64 << 10  # id and key together: they are copied into the prediction

# Decoding can take a hundred times a value's size, so only this much is decoded at once.
_BYTES_AT_ONCE = 1 << 20
_MAX_ID_GROWTH = 8  # how much longer an id can be once it is decoded and encoded again


class Events(NamedTuple):
    """A batch of messages from one topic, as parallel lists. A tombstone's value is None."""

    keys: list[bytes | None]
    values: list[bytes]
    partitions: list[int]
    offsets: list[int]
    timestamps: list[int]  # in milliseconds

    def pick(self, rows: Sequence[int]) -> "Events":
        columns: list[list[Any]] = [list(map(column.__getitem__, rows)) for column in self]
        return Events(*columns)

    def without_tombstones(self) -> "Events":
        if None not in self.values:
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


def decode_each(events: Events, format: Format, fields: Fields) -> Sequence[Record | Refusal]:
    return _decode_all(events, format) or _decode_singly(events, format, fields)


def read_events(events: Events, format: Format, fields: Fields) -> Reading:
    records = _decode_all(events, format)
    if records is not None:
        return read_records(records, fields)

    decoded = _decode_singly(events, format, fields)
    places = [place for place, record in enumerate(decoded) if isinstance(record, dict)]
    reading = read_records([record for record in decoded if isinstance(record, dict)], fields)
    refusals = {place: bad for place, bad in enumerate(decoded) if isinstance(bad, Refusal)}
    refusals |= {places[index]: refusal for index, refusal in reading.refusals.items()}
    return reading._replace(refusals=dict(sorted(refusals.items())))


def _decode_all(events: Events, format: Format) -> list[Record] | None:
    """The whole batch at once, or None if some record needs a closer look."""
    longest_key = max(map(len, filter(None, events.keys)), default=0)
    if longest_key + _MAX_ID_GROWTH * max(map(len, events.values), default=0) > MAX_ID_BYTES:
        return None
    try:
        records = list(map(format.decode, events.values))
    except Unavailable:
        raise
    except Exception:
        return None
    return records if all(map(isinstance, records, repeat(dict))) else None


def _decode_singly(events: Events, format: Format, fields: Fields) -> list[Record | Refusal]:
    return [_decode(*pair, format, fields) for pair in zip(*events[:2], strict=True)]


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
