"""Scored events, as the journal entries that leave them to wait for their labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sre.arrays import Ints
from sre.late.entries import Rules, Waiting, keys_of
from sre.scored import Scored
from sre.table import Table
from sre.windower import examples_of
from worker.core.journal import Examples, entry_slices


def waiting_entries(
    table: Table,
    scored: Scored,
    ids: list[Any],
    keys: list[bytes | None],
    times: Ints,
    rules: Rules,
) -> Iterator[Waiting | Examples]:
    """An event waits under its id, or else its key. With neither, it can only use its own label."""
    if None in ids:
        ids = [key if id is None else id for id, key in zip(ids, keys, strict=True)]
    if None in ids:
        nameless = np.array([id is None for id in ids])
        own = examples_of(table[nameless], scored[nameless])
        if len(own[0]):
            yield Examples(*own)
        table, scored, times = table[~nameless], scored[~nameless], times[~nameless]
        ids = [id for id in ids if id is not None]
    hashes = keys_of(ids)
    for rows in entry_slices(table, scored):
        yield rules.waiting(table[rows], scored[rows], hashes[rows], times[rows])
