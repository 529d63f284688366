"""What `sre produce` replays and `sre evaluate` reads: the same rows, as events or as tables."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from producers.streams import MINORITY_SHARE, STREAMS
from sre.errors import UserError
from sre.fields import Fields
from sre.records import tabulate
from sre.table import Table


class Source(NamedTuple):
    name: str
    rows: int
    seed: int
    minority_share: float

    def tables(self, fields: Fields) -> Iterator[Table]:
        stream = STREAMS[self.name]
        for block in stream.blocks(self.rows, self.seed, self.minority_share):
            cells = zip(stream.features, block.X.T, strict=True)
            yield tabulate((pair for pair in cells if fields.is_feature(pair[0])), block.y, fields)

    def events(self, fields: Fields) -> Iterator[list[Any]]:
        """Batches of objects that encode as maps. Each has an `id`, its row number."""
        stream = STREAMS[self.name]
        kept = [place for place, name in enumerate(stream.features) if fields.is_feature(name)]
        names = ["id", *(stream.features[place] for place in kept), "label"]
        event = msgspec.defstruct("Event", names, gc=False)
        start = 0
        for block in stream.blocks(self.rows, self.seed, self.minority_share):
            ids = range(start, start + len(block.y))
            yield list(map(event, ids, *block.X.T[kept].tolist(), block.y.tolist()))
            start = ids.stop


def open_source(
    name: str, rows: int | None = None, seed: int = 0, minority_share: float | None = None
) -> Source:
    if name not in STREAMS:
        raise UserError(f"no stream is called {name!r}; choose one of {', '.join(STREAMS)}")
    return Source(name, rows or STREAMS[name].rows, seed, minority_share or MINORITY_SHARE)
