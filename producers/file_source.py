"""A file's rows as events and as tables, which score alike."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

from producers.doubts import warn_of_leaks, warn_of_misreading
from producers.files import Batch
from producers.formats import portable
from producers.labels import Labels, find_column, label_column, listed
from producers.times import TimeColumns
from sre.fields import Fields
from sre.late.schedule import TimedTable
from sre.records import tabulate
from sre.table import UNLABELLED, Table

log = logging.getLogger("sre")

HEAD_ROWS = 10_000
_HEAD_COLUMNS = 500


class Rows(NamedTuple):
    """A batch taken apart. `features` holds every column but the id and the label."""

    ids: Sequence[Any]
    features: dict[str, Sequence[Any]]
    classes: list[int | None]

    def table(self, fields: Fields) -> Table:
        labels = [UNLABELLED if number is None else number for number in self.classes]
        return tabulate(self.features.items(), labels, fields)


class FileSource:
    """It reads its first rows as it opens, and can be gone through once."""

    def __init__(
        self,
        batches: Iterator[Batch],
        rows: int | None,
        given: Fields,
        label: str | None,
        times: tuple[str, str] | None = None,
    ) -> None:
        self.rows = rows
        first = list(_first_rows(batches, HEAD_ROWS, whole=True))
        self._batches = chain(_drained(first), batches)
        head = _joined(list(_first_rows(first, HEAD_ROWS)))
        names = list(head.columns)
        self._times = TimeColumns(times, names) if times else None
        self._time_names = self._times.names if self._times else []
        filled = [n for n in names if any(cell is not None for cell in head.columns[n])]
        filled = [name for name in filled if name not in self._time_names]
        column = label_column(label, names, filled)
        self._labels = Labels(column, given, head.columns[column], head.declared.get(column, ()))
        self._id = find_column("id", [name for name in names if name != column])
        # Events keep these two names for themselves.
        self._renamed = {"label": _unused("label", names)} if column != "label" else {}
        if "label" in names and self._renamed:
            log.warning("the column 'label' is a feature, named %r", self._renamed["label"])
        classes = self._labels.meaning.classes
        self.fields = Fields(
            classes=classes if len(classes) > 2 else (),
            features=self._columns("--features", given.features, names),
            drop=self._columns("--drop", given.drop, names),
            nominal=self._columns("--nominal", given.nominal, names),
        )
        self._review(self._take_apart(head, 0))

    def tables(self, fields: Fields) -> Iterator[Table]:
        start = 1
        for batch, rows in self._all_rows():
            table = rows.table(fields)
            if self._times:
                times = self._times.read(batch, start)
                table = TimedTable(table.columns, table.values, table.labels, *times)
            start += len(batch)
            yield table

    def events(self, fields: Fields) -> Iterator[list[Any]]:
        """Batches of maps. The `id` is the file's own, or else the row's number from 0."""
        for _, (ids, features, classes) in self._all_rows():
            labels: list[Any] = classes
            if self.fields.classes:
                labels = [None if n is None else self.fields.classes[n] for n in classes]
            kept = {name: cells for name, cells in features.items() if fields.is_feature(name)}
            rows = zip(portable(ids), *map(portable, kept.values()), labels, strict=True)
            yield list(map(dict, map(zip, repeat(["id", *kept, "label"]), rows)))

    def _all_rows(self) -> Iterator[tuple[Batch, Rows]]:
        start, unlabelled, matched = 0, 0, False
        for batch in _first_rows(self._batches, self.rows) if self.rows else self._batches:
            rows = self._take_apart(batch, start)
            start, matched = start + len(batch), matched or any(rows.classes)
            unlabelled += rows.classes.count(None)
            yield batch, rows
        if unlabelled:
            log.info("%s of %s rows have no label", f"{unlabelled:,}", f"{start:,}")
        if not matched:
            log.warning(
                "NO ROW IS POSITIVE: %r holds %s; check --label and --positive",
                self._labels.column,
                listed(self._labels.seen, 10) or "nothing",
            )

    def _take_apart(self, batch: Batch, start: int) -> Rows:
        label = self._labels.column
        features = {
            self._renamed.get(name, name): cells
            for name, cells in batch.columns.items()
            if name not in (label, self._id, *self._time_names)
        }
        ids = batch.cells(self._id) if self._id else range(start, start + len(batch))
        return Rows(ids, features, self._labels.classes_of(batch.cells(label), start + 1))

    def _columns(self, flag: str, wanted: tuple[str, ...], names: list[str]) -> tuple[str, ...]:
        """The file's own spelling of each column that an option names."""
        maps = [name[:end] for name in names for end, sign in enumerate(name) if sign == "."]
        found = [find_column(name, [*names, *maps]) for name in wanted]
        for name, column in zip(wanted, found, strict=True):
            if column is None:
                log.warning("%s names %r, but the columns are: %s", flag, name, listed(names))
        columns = (column or name for name, column in zip(wanted, found, strict=True))
        return tuple(self._renamed.get(column, column) for column in columns)

    def _review(self, head: Rows) -> None:
        for name, cells in head.features.items():
            if self.fields.is_feature(name) and not self.fields.is_nominal(name):
                warn_of_misreading(name, cells)
        warn_of_leaks(head.table(self.fields), head.features)


def _first_rows(batches: Iterable[Batch], rows: int, whole: bool = False) -> Iterator[Batch]:
    """`whole` leaves the last batch uncut."""
    for batch in batches:
        yield batch if whole or len(batch) <= rows else batch.pick(range(rows))
        rows -= len(batch)
        if rows <= 0:
            return


def _drained(batches: list[Batch]) -> Iterator[Batch]:
    while batches:
        yield batches.pop(0)


def _joined(batches: list[Batch]) -> Batch:
    """Sparse records may have more names than memory has room for: the most common are kept."""
    counts: Counter[str] = Counter()
    for batch in batches:
        counts.update({name: len(batch) - c.count(None) for name, c in batch.columns.items()})
    kept = batches[0].columns.keys() | dict(counts.most_common(_HEAD_COLUMNS))
    columns: dict[str, Sequence[Any]] = {
        name: list(chain.from_iterable(batch.cells(name) for batch in batches))
        for name in filter(kept.__contains__, counts)
    }
    return Batch(columns, sum(map(len, batches)), batches[0].declared)


def _unused(name: str, names: list[str]) -> str:
    return _unused(f"{name}_", names) if name in names or name == "label" else name
