"""The journal's entries: all that the trainer needs to know, in one order."""

from collections.abc import Iterator

from msgspec import Struct

from sre.model import Count, Scored
from sre.snapshot import pack, unpack
from sre.table import Table, join

_ROW_BYTES_PER_ENTRY = 400_000  # with its column names, an entry fits a stock broker's limit


class Examples(Struct, frozen=True, tag=True):
    """Labelled rows, and the predictions that were published for them."""

    table: Table
    published: Scored


class Progress(Struct, frozen=True, tag=True):
    """Ends each transaction. Unlike a consumer group's offsets, it never expires."""

    positions: dict[Count, Count]  # the next offset of each input partition that moved
    events: Count  # scored since the last Progress
    reported: Count  # the last chunk whose metrics are published


Entry = Examples | Progress


class _Stored(Struct):
    entry: Entry


def pack_entry(entry: Entry) -> bytes:
    return pack(_Stored(entry))


def unpack_entry(data: bytes) -> Entry:
    return unpack(data, _Stored).entry


def batched(examples: list[Examples]) -> Iterator[Examples]:
    """The same rows in as few entries as fit a Kafka message."""
    if not examples:
        return
    published = Scored.join([entry.published for entry in examples])
    for table in join([entry.table for entry in examples]):
        row_bytes = 8 * (len(table.columns) + published.probabilities.shape[1] + 4)
        step = max(1, _ROW_BYTES_PER_ENTRY // row_bytes)
        for start in range(0, len(table), step):
            rows = slice(start, min(start + step, len(table)))
            yield Examples(table[rows], published[rows])
        published = published[len(table) :]
