"""What the join is fed. Each entry carries all that decides its effect, so replays are exact."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from xxhash import xxh3_64_intdigest

from sre.arrays import Ints
from sre.late.feed import FeedClock
from sre.scored import Scored
from sre.table import Table

WITHDRAWN = -2  # in place of a class: the event must not be learned


class Waiting(Struct, frozen=True, tag=True):
    """Scored events. Any that came with a label have it in their table."""

    table: Table
    published: Scored
    keys: Ints
    times: Ints
    learn_at_once: bool


class Labels(Struct, frozen=True, tag=True):
    keys: Ints
    classes: Ints
    times: Ints
    cutoffs: Ints  # each is too late for an event from before its cutoff
    learn_at_once: bool


class Expiry(Struct, frozen=True, tag=True):
    events_before: int
    labels_before: int  # of those that found no event
    as_negatives: bool


class Rules(NamedTuple):
    timeout: int
    as_negatives: bool  # an event that times out is a negative; if not, it is dropped

    def waiting(self, table: Table, published: Scored, keys: Ints, times: Ints) -> Waiting:
        return Waiting(table, published, keys, times, not self.as_negatives)

    def labels(
        self, feed: FeedClock, keys: Ints, classes: Ints, times: Ints, whole: bool = True
    ) -> Labels:
        """The labels wind the feed's clock, unless earlier ones may be missing from the run."""
        cutoffs = feed.advance(times if whole else 0 * times, self.timeout) - self.timeout
        return Labels(keys, classes, times, cutoffs, not self.as_negatives)


def keys_of(ids: Sequence[Any]) -> Ints:
    """A 64-bit hash of each id. 17, 17.0, "17" and b"17" are the same id."""
    kinds = set(map(type, ids))
    spelled = ids if kinds == {str} else map(str if kinds <= {int, str} else _spell, ids)
    texts = map(str.encode, spelled)
    return np.fromiter(map(xxh3_64_intdigest, texts), np.uint64, len(ids)).view(np.int64)


def _spell(id: object) -> str:
    if isinstance(id, bytes):
        return id.decode(errors="backslashreplace")
    return str(int(id) if isinstance(id, float) and id.is_integer() else id)
