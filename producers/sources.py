"""What `sre produce` replays and `sre evaluate` reads: the same rows, as events or as tables."""

import os
import struct
from collections.abc import Iterator
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np

from producers.file_source import FileSource
from producers.files import STANDARD_INPUT, Dialect, read_file
from producers.streams import MINORITY_SHARE, STREAMS
from sre.errors import UserError
from sre.fields import Fields
from sre.records import tabulate
from sre.table import Table

NAMES = (*STREAMS, "elec")
_CELLS_AT_ONCE = 10_000


class Source(Protocol):
    @property
    def rows(self) -> int | None:
        """How many rows there are at most, if that is known."""

    @property
    def fields(self) -> Fields:
        """How a model should read these events."""

    def tables(self, fields: Fields) -> Iterator[Table]: ...

    def events(self, fields: Fields) -> Iterator[list[Any]]:
        """Batches of objects that encode as maps of an `id`, features and a `label`."""


class SyntheticSource(NamedTuple):
    name: str
    rows: int
    seed: int
    minority_share: float
    fields: Fields

    def tables(self, fields: Fields) -> Iterator[Table]:
        stream = STREAMS[self.name]
        for block in stream.blocks(self.rows, self.seed, self.minority_share):
            yield tabulate(zip(stream.features, block.X.T, strict=True), block.y, fields)

    def events(self, fields: Fields) -> Iterator[list[Any]]:
        stream = STREAMS[self.name]
        kept = [place for place, name in enumerate(stream.features) if fields.is_feature(name)]
        names = ["id", *(stream.features[place] for place in kept), "label"]
        event = msgspec.defstruct("Event", names, gc=False)
        start = 0
        for block in stream.blocks(self.rows, self.seed, self.minority_share):
            ids = np.arange(start, start := start + len(block.y))
            rows = np.column_stack((ids, block.X.take(kept, axis=1).view(np.int64), block.y))
            # Made row by row and a few at a time, events stay in the processor's cache.
            for part in np.array_split(rows, 1 + rows.size // _CELLS_AT_ONCE):
                yield list(starmap(event, struct.iter_unpack(f"q{len(kept)}dq", part.tobytes())))


def open_source(
    name: str,
    rows: int | None = None,
    seed: int = 0,
    minority_share: float | None = None,
    *,
    fields: Fields = Fields(),  # noqa: B008
    label: str | None = None,
    dialect: Dialect = Dialect(),  # noqa: B008
    elec_file: Path | None = None,
    times: tuple[str, str] | None = None,
) -> Source:
    """A named stream, a file, or `-` for standard input. `fields` holds the user's options."""
    if name not in NAMES:
        if name != STANDARD_INPUT and not os.path.exists(name):
            raise UserError(
                f"there is no file or stream {name!r}; give a path, or one of {', '.join(NAMES)}"
            )
        if minority_share:
            raise UserError("--minority-share is for named streams, not files; leave it out")
        return FileSource(read_file(name, dialect), rows, fields, label, times)

    if times:
        raise UserError(f"{name} has no times; use --label-delay in place of --event-time")
    if label not in (None, "label") or fields.classes or fields.positive not in (None, "1"):
        raise UserError(f"{name} has its own labels; leave out --label, --positive and --classes")
    share = minority_share or MINORITY_SHARE
    if name in STREAMS:
        return SyntheticSource(name, rows or STREAMS[name].rows, seed, share, fields)
    from producers.elec import read_elec

    return FileSource(read_elec(elec_file, seed, share), rows, fields, None)
