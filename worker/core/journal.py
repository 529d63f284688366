"""The journal's entries: all that the trainer needs to know, in one order."""

from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from sre.late.entries import Expiry, Labels, Waiting
from sre.late.feed import FeedClock
from sre.model import Count
from sre.publisher import Publisher
from sre.scored import Scored
from sre.snapshot import pack, unpack
from sre.table import Table, join

Place = tuple[str, int]  # a topic and a partition

_ROW_BYTES_PER_ENTRY = 400_000  # with its column names, an entry fits a stock broker's limit
_CELLS_BESIDE_FEATURES = 6


class Examples(Struct, frozen=True, tag=True):
    """Labelled rows, and the predictions that were published for them."""

    table: Table
    published: Scored


class Flush(Struct, frozen=True, tag=True):
    """Closes a chunk that has been open for too long."""

    chunk: Count


class Clock(Struct, frozen=True):
    """How far in record time a worker has read its events."""

    partitions: tuple[int, ...] = ()
    time: int = 0
    behind: bool = False


class Progress(Struct, frozen=True, tag=True):
    """Ends each transaction. Unlike a consumer group's offsets, it never expires."""

    positions: dict[Place, Count]  # the next offset of each partition that moved
    events: Count  # scored since the last Progress
    reported: Count  # the last chunk whose metrics are published
    clock: Clock
    feed: FeedClock | None  # from the worker that reads the labels
    publisher: Publisher | None = None  # once it has scored these events


Entry = Examples | Waiting | Labels | Expiry | Flush | Progress


class _Stored(Struct):
    entry: Entry


def pack_entry(entry: Entry) -> bytes:
    return pack(_Stored(entry))


def unpack_entry(data: bytes) -> Entry:
    return unpack(data, _Stored).entry


def entry_slices(table: Table, published: Scored) -> Iterator[slice]:
    """Runs of a table's rows that each fit a Kafka message."""
    cells = len(table.columns) + published.probabilities.shape[1] + _CELLS_BESIDE_FEATURES
    step = max(1, _ROW_BYTES_PER_ENTRY // (8 * cells))
    return (slice(start, min(start + step, len(table))) for start in range(0, len(table), step))


def batched(entries: list[Entry]) -> Iterator[Entry]:
    """The same entries, with each run of examples in as few as will fit."""
    for kind, run in groupby(entries, type):
        if kind is not Examples:
            yield from run
            continue
        examples = [entry for entry in run if isinstance(entry, Examples)]
        published = Scored.join([entry.published for entry in examples])
        for table in join([entry.table for entry in examples]):
            for rows in entry_slices(table, published):
                yield Examples(table[rows], published[rows])
            published = published[len(table) :]
