"""Waiting events and their labels, in SQLite. It is only a cache of the journal."""

import sqlite3
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from sre.arrays import Flags, Ints
from sre.late.entries import Labels
from sre.late.pages import DUPLICATE, KEY, ROW_BITS, TIME, VERSION, Layout, Rows
from sre.table import UNLABELLED

CACHE_KILOBYTES = 300_000  # the ids of ten million events
NOWHERE = 0  # the place of an event that is not stored

# A state is _BIAS + 2 * label + learned. SQLite stores 0 and 1 in fewer bytes than other small
# numbers, and a row that keeps its size is updated in place.
_BIAS = 8
_FRESH = _BIAS + 2 * UNLABELLED

# `since` is a journal offset from which a replay rebuilds the row.
_SCHEMA = f"""
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = FAST;
PRAGMA journal_size_limit = {CACHE_KILOBYTES * 1000};
PRAGMA cache_size = -{CACHE_KILOBYTES};
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS ids (
    key INTEGER PRIMARY KEY, place INT, state INT DEFAULT {_FRESH}, since INT, time INT,
    cutoff INT);
CREATE INDEX IF NOT EXISTS strays_by_time ON ids (time) WHERE place IS NULL;
CREATE INDEX IF NOT EXISTS strays_by_since ON ids (since) WHERE place IS NULL;
CREATE TABLE IF NOT EXISTS pages (
    id INTEGER PRIMARY KEY, time INT, since INT, layout INT, cells BLOB);
CREATE INDEX IF NOT EXISTS pages_by_time ON pages (time);
CREATE INDEX IF NOT EXISTS pages_by_since ON pages (since);
CREATE TABLE IF NOT EXISTS layouts (id INTEGER PRIMARY KEY AUTOINCREMENT, layout BLOB);
CREATE TABLE IF NOT EXISTS saved (owner TEXT, offset INT, waiting INT);
"""
_EACH = "(SELECT value FROM json_each(?))"


class Slots(NamedTuple):
    """What is known under some ids. A stray is a label whose event has not come."""

    places: Ints  # of the events
    labels: Ints
    learned: Flags


class WaitingStore:
    """Changes last only once they are saved. An empty path makes a temporary store."""

    def __init__(self, path: Path | str = "", owner: str = "") -> None:
        self._owner = owner
        self._db = sqlite3.connect(path, timeout=0, isolation_level=None)
        try:
            self._db.executescript(_SCHEMA)
            saved = self._db.execute("SELECT offset, waiting FROM saved WHERE owner = ?", [owner])
            offset, waiting = saved.fetchone() or (None, 0)
        except sqlite3.Error:
            self._db.close()
            raise
        self.offset: int | None = offset  # the journal offset that it was saved at
        self.waiting: int = waiting  # events not learned yet
        self._layout_of = lru_cache(256)(self._read_layout)
        self._last_layout: tuple[Layout, int] | None = None

    def close(self) -> None:
        self._db.close()

    def clear(self) -> None:
        for table in "ids", "pages", "layouts", "saved":
            self._db.execute(f"DELETE FROM {table}")
        self.offset, self.waiting = None, 0

    def save(self, offset: int) -> None:
        self._db.execute("DELETE FROM layouts WHERE id < (SELECT layout FROM pages ORDER BY id)")
        self._db.execute("DELETE FROM saved")
        self._db.execute("INSERT INTO saved VALUES (?, ?, ?)", [self._owner, offset, self.waiting])
        self._db.execute("COMMIT")
        self._db.execute("BEGIN IMMEDIATE")
        self.offset = offset

    def oldest_needed(self) -> int | None:
        """The journal offset from which a replay rebuilds all that is stored."""
        offsets = (
            self._one("min(since) FROM pages"),
            self._one("min(since) FROM ids WHERE place IS NULL"),
        )
        return min((offset for offset in offsets if offset is not None), default=None)

    def page_time(self, rank: int) -> int | None:
        """When the page of that rank in age starts."""
        return self._one("time FROM pages ORDER BY time LIMIT 1 OFFSET ?", rank)

    def oldest_stray_time(self) -> int | None:
        return self._one("min(time) FROM ids WHERE place IS NULL")

    def claim(self, keys: Ints, layout: Layout, since: int) -> tuple[Ints, bool]:
        """Places for new events, and whether every id was free. A taken id is left alone."""
        first, size = (self._one("max(id) FROM pages") or 0) + 1, layout.rows_per_page
        claimed = self._db.execute(
            "INSERT OR IGNORE INTO ids (key, place, since) "
            f"SELECT value, (?1 + key / ?2 << {ROW_BITS}) + key % ?2, ?3 FROM json_each(?4)",
            [first, size, since, _json(keys)],
        )
        pages, rows = np.divmod(np.arange(len(keys)), size)
        return (first + pages << ROW_BITS) + rows, claimed.rowcount == len(keys)

    def write(self, places: Ints, layout: Layout, cells: Ints, since: int) -> None:
        if self._last_layout is None or self._last_layout[0] != layout:
            added = self._db.execute(
                "INSERT INTO layouts (layout) VALUES (?)", [msgspec.json.encode(layout)]
            )
            self._last_layout = layout, added.lastrowid or 0
        size, times = layout.rows_per_page, cells[:, TIME]
        starts = np.arange(0, len(cells), size)
        earliest = np.minimum.reduceat(times, starts)
        pages = zip(
            (places[starts] >> ROW_BITS).tolist(), earliest.tolist(), starts.tolist(), strict=True
        )
        self._db.executemany(
            f"INSERT INTO pages VALUES (?, ?, {since:d}, {self._last_layout[1]:d}, ?)",
            ((page, time, cells[start : start + size].data) for page, time, start in pages),
        )

    def slots(self, keys: Ints) -> Slots:
        return self._slots(keys, unknown=_FRESH)

    def origins(self, keys: Ints) -> list[Ints]:
        """Each id's `since`, and its cutoff if it is a stray."""
        return self._look_up(keys, since=0, cutoff=0)

    def put_strays(self, strays: Labels, rows: Ints, since: int) -> None:
        columns = strays.keys, _BIAS + 2 * strays.classes, strays.times, strays.cutoffs
        query = f"REPLACE INTO ids (key, state, time, cutoff, since) VALUES (?, ?, ?, ?, {since:d})"
        self._db.executemany(query, np.stack(columns, axis=1)[rows].tolist())

    def replace_strays(self, keys: Ints, places: Ints) -> None:
        self._db.executemany(
            f"UPDATE ids SET place = ?, state = {_FRESH} WHERE key = ?",
            zip(places.tolist(), keys.tolist(), strict=True),
        )

    def relabel(self, keys: Ints, labels: Ints, learned: Flags) -> None:
        query = f"UPDATE ids SET state = ? WHERE key IN {_EACH}"
        states = _BIAS + 2 * labels + learned
        for state in set(states.tolist()):
            self._db.execute(query, [state, _json(np.sort(keys[states == state]))])

    def rows(self, places: Ints) -> Rows:
        ids, pages = np.unique(places >> ROW_BITS, return_inverse=True)
        query = f"SELECT layout, cells FROM pages WHERE id IN {_EACH} ORDER BY id"
        rows, counts = self._all_rows(self._db.execute(query, [_json(ids)]).fetchall())
        return rows.pick((counts.cumsum() - counts)[pages] + (places & (1 << ROW_BITS) - 1))

    def take_before(self, time: int, likely_learned: bool) -> tuple[Rows, Ints]:
        """Remove the events from before a time. Returns those not learned yet, and their labels."""
        query = "SELECT id, time, layout, cells FROM pages WHERE time < ? ORDER BY time, id"
        pages = self._db.execute(query, [time]).fetchall()
        rows, counts = self._all_rows([page[2:] for page in pages])
        ids, starts = np.array([page[:2] for page in pages], np.int64).reshape(-1, 2).T
        times, owners = rows.column(TIME), np.arange(len(pages)).repeat(counts)

        # A page that is only partly taken stays, and starts later.
        never = np.iinfo(np.int64).max
        remaining = np.full(len(pages), never)
        np.minimum.at(remaining, owners[times >= time], times[times >= time])
        kept = remaining != never
        self._db.execute(f"DELETE FROM pages WHERE id IN {_EACH}", [_json(ids[~kept])])
        later = np.stack((remaining[kept], ids[kept]), axis=1).tolist()
        self._db.executemany("UPDATE pages SET time = ? WHERE id = ?", later)

        due = (times >= starts[owners]) & (times < time)
        taken = np.flatnonzero(due & (rows.column(VERSION) != DUPLICATE))
        rows = rows.pick(taken[times[taken].argsort(kind="stable")])
        keys = rows.column(KEY)
        # With every label reported, the first statement leaves nothing to look up.
        delete, listed = f"DELETE FROM ids WHERE key IN {_EACH}", [_json(np.sort(keys))]
        if likely_learned and self._db.execute(f"{delete} AND state & 1", listed).rowcount == len(
            keys
        ):
            return rows.pick(keys[:0]), keys[:0]
        _, labels, learned = self._slots(keys, unknown=_FRESH + 1)
        self._db.execute(delete, listed)
        return rows.pick(~learned), labels[~learned]

    def drop_strays_before(self, time: int) -> int:
        return self._db.execute("DELETE FROM ids WHERE place IS NULL AND time < ?", [time]).rowcount

    def _slots(self, keys: Ints, unknown: int) -> Slots:
        places, states = self._look_up(keys, place=NOWHERE, state=unknown)
        return Slots(places, (states - _BIAS) // 2, states % 2 == 1)

    def _look_up(self, keys: Ints, **defaults: int) -> list[Ints]:
        """The named columns for each key. They come as JSON, since a tuple for each row is slow."""
        cells = ["asked.key", *(f"ifnull({name}, {value:d})" for name, value in defaults.items())]
        query = (
            f"SELECT {', '.join(f'json_group_array({cell})' for cell in cells)} "
            "FROM json_each(?) AS asked JOIN ids ON ids.key = asked.value"
        )
        order = keys.argsort()  # neighbours share pages
        answer = self._db.execute(query, [_json(keys[order])]).fetchone()
        found = np.array(list(map(msgspec.json.decode, answer)), np.int64)
        columns = np.array([*defaults.values()])[:, None].repeat(len(keys), axis=1)
        columns[:, order[found[0]]] = found[1:]
        return list(columns)

    def _all_rows(self, pages: list[tuple[int, bytes]]) -> tuple[Rows, Ints]:
        """Every row of some pages, and how many each page has."""
        layouts = np.array([layout for layout, _ in pages], np.int64)
        distinct, which = np.unique(layouts, return_inverse=True)
        widths = np.array([self._layout_of(n).width for n in distinct.tolist()], np.int64)[which]
        counts = np.array([len(cells) for _, cells in pages], np.int64) // (8 * widths)
        row_widths = widths.repeat(counts)
        cells = np.frombuffer(b"".join(cells for _, cells in pages), np.int64)
        starts = row_widths.cumsum() - row_widths
        return Rows(cells, starts, layouts.repeat(counts), self._layout_of), counts

    def _read_layout(self, number: int) -> Layout:
        (stored,) = self._db.execute("SELECT layout FROM layouts WHERE id = ?", [number]).fetchone()
        return msgspec.json.decode(stored, type=Layout)

    def _one(self, query: str, *values: int) -> int | None:
        found: tuple[int | None] | None = self._db.execute(f"SELECT {query}", values).fetchone()
        return found[0] if found else None


def _json(numbers: Ints) -> str:
    """SQLite takes a whole list as JSON much faster than it takes one number a call."""
    return msgspec.json.encode(numbers.tolist()).decode()
