"""Message values to tables, with a reason for each value that cannot be used."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from producers.formats import JSON, MSGPACK, Format, Unavailable
from sre.alike import Alike
from sre.arrays import Ints
from sre.errors import UserError
from sre.fields import Fields
from sre.nesting import Record, any_nested, are_plain
from sre.records import Reading, Refusal, cells_of, read_alike, read_records
from worker.core.packed import split_numbers

MAX_RECORD_BYTES = 2 << 20
MAX_ID_BYTES = 64 << 10  # id and key together: they are copied into the prediction

# Decoding can take a hundred times a value's size, so only this much is decoded at once.
_BYTES_AT_ONCE = 1 << 20
_MAX_ID_GROWTH = 8  # how much longer an id can be once it is decoded and encoded again
# The values that msgspec is sure to read as the JSON format's own decoder does.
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


def decode_alike(events: Events, format: Format, fields: Fields) -> Alike | None:
    """The quick way, which makes no dicts, for flat records with no field that the longest lacks.

    A field that a record lacks is null there.
    """
    values = events.values
    if format not in (MSGPACK, JSON) or not values or not all(values):
        return None
    sizes = np.fromiter(map(len, values), np.int64, len(values))
    if (longest := int(sizes.max())) > _BYTES_AT_ONCE:
        return None
    try:
        example = format.decode(values[sizes.argmax()])
        sparse = 2 * len(example) * len(values) > sizes.sum()  # their gaps could fill the memory
        if sparse or any_nested(example.values()) or not are_plain(example):
            return None
        if format is MSGPACK:
            alike = split_numbers(values, sizes, example, fields)
        else:
            alike = _json_tuples(values, tuple(example))
    except Exception:
        return None  # `decode_each` says what is wrong, if anything is
    if alike and _ids_fit(events, longest, partial(alike.cells, fields.id_field), format):
        return alike
    return None


def decode_each(events: Events, format: Format, fields: Fields) -> Sequence[Record | Refusal]:
    longest = max(map(len, events.values), default=0)
    try:
        if longest <= MAX_RECORD_BYTES:
            records = list(map(format.decode, events.values))
            ids = partial(cells_of, records, fields.id_field)
            if set(map(type, records)) <= {dict} and _ids_fit(events, longest, ids, format):
                return records
    except Unavailable:
        raise
    except Exception:
        pass  # each is decoded again, to say which one is at fault
    return [_decode(*pair, format, fields) for pair in zip(*events[:2], strict=True)]


def _json_tuples(values: list[bytes], names: tuple[str, ...]) -> Alike | None:
    last = JSON.decode(values[-1])
    # A field out of its turn is searched for, which would be quadratic if they all were.
    if [name for name in names if name in last] != list(last):
        return None
    return Alike(names, list(map(msgspec.structs.astuple, map(_json_decoder(names), values))))


@lru_cache(32)
def _json_decoder(names: tuple[str, ...]) -> Callable[[bytes], Any]:
    rename = {f"f{place}": name for place, name in enumerate(names)}
    fields = [(field, _Scalar, None) for field in rename]
    record = msgspec.defstruct(
        "Record", fields, rename=rename, forbid_unknown_fields=True, gc=False
    )
    return msgspec.json.Decoder(record).decode


def _ids_fit(events: Events, longest: int, ids: Callable[[], list[Any]], format: Format) -> bool:
    """Whether they are sure to. They are measured only if the longest value could hold too much."""
    room = MAX_ID_BYTES - max(map(len, filter(None, events.keys)), default=0)
    return _MAX_ID_GROWTH * longest <= room or max(map(len, map(format.encode, ids()))) <= room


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
