"""Works out which column of a file is the label, and what its values mean."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sre.errors import UserError
from sre.fields import MAX_CLASSES, Fields, folded, spelling, unquoted
from sre.values import MISSING_MARKS, NULL_MARKS

log = logging.getLogger("sre")

_USUAL_NAMES = ("label", "class", "target", "y")


def listed(names: Sequence[Any], most: int = 100) -> str:
    more = f" and {len(names) - most:,} more" if names[most:] else ""
    return ", ".join(map(str, names[:most])) + more


def find_column(wanted: str, names: Sequence[str]) -> str | None:
    """A column by its name in any letter case, or by its position from 1."""
    if wanted in names:
        return wanted
    positions = (name for place, name in enumerate(names, 1) if str(place) == wanted)
    return next((name for name in names if folded(name) == folded(wanted)), next(positions, None))


def label_column(wanted: str | None, names: Sequence[str], filled: Sequence[str]) -> str:
    """`filled` are the columns that hold any value."""
    if wanted is not None:
        if found := find_column(wanted, names):
            return found
        raise UserError(f"there is no column {wanted!r}; give --label one of: {listed(names)}")
    if not filled:
        raise UserError("the file's rows are all empty")
    usual = filter(None, (find_column(name, names) for name in _USUAL_NAMES))
    column = next(usual, filled[-1])
    if folded(column) != "label":
        log.info("taking %r as the label; --label names another column", column)
    return column


class Labels:
    """The meaning of a label column, given the options, its first cells and any declared values."""

    def __init__(
        self, column: str, given: Fields, cells: Sequence[Any], declared: Sequence[Any] = ()
    ) -> None:
        self.column = column
        counts = Counter(map(spelling, cells))
        counts.update(dict.fromkeys(map(spelling, declared), 0))
        named = set(map(spelling, (*given.classes, given.positive, *declared)))
        # Beside 0 and 1, "none" is a gap. Beside "dos" and "probe", it is a class.
        binary = counts.keys() - MISSING_MARKS == {"0", "1"}
        self._gaps = (MISSING_MARKS if binary else NULL_MARKS) - named | {""}
        self.seen = sorted(counts.keys() - self._gaps, key=lambda label: (-counts[label], label))
        self.meaning = Fields(positive=given.positive, classes=given.classes)
        if given.positive is None and not given.classes:
            as_written = {spelling(cell): cell for cell in reversed([*cells, *declared])}
            self.meaning = self._infer(
                [_name(as_written[label]) for label in self.seen], len(cells)
            )

    def classes_of(self, cells: Sequence[Any], first_row: int) -> list[int | None]:
        try:
            numbers = {cell: self._class_of(cell) for cell in dict.fromkeys(cells)}
        except TypeError:
            raise UserError(f"{self.column!r} holds maps or lists; check --label") from None
        except KeyError as unknown:
            (cell,) = unknown.args
            raise UserError(
                f"row {first_row + cells.index(cell):,} has the label {cell!r}, which is not among "
                f"{listed(self.meaning.class_names)}; give --positive, or every label in --classes"
            ) from None
        return list(map(numbers.__getitem__, cells))

    def _class_of(self, cell: Any) -> int | None:
        try:
            return None if spelling(cell) in self._gaps else self.meaning.class_of(cell)
        except UserError:
            raise KeyError(cell) from None

    def _infer(self, names: list[str], rows: int) -> Fields:
        """`names` go from the most common label down."""
        where = f"{self.column!r} in the first {rows:,} rows"
        if set(names) <= {"0", "1"}:
            return Fields()
        if len(names) == 1:
            raise UserError(f"{where} is always {names[0]!r}; name the rare class with --positive")
        if len(names) > min(MAX_CLASSES, max(2, rows // 2)):
            raise UserError(
                f"{where} has {len(names):,} different values, too many for a label; "
                "name the label's column with --label, or its rare class with --positive"
            )
        if len(names) > 2:
            log.info(
                "%s has %d classes, the common one first: %s", where, len(names), listed(names)
            )
        elif "1" in names:
            names.sort(key="1".__eq__)
            log.info("taking 1 as positive and %r as negative; --positive changes that", names[0])
        else:
            log.info(
                "taking %r as positive, the rarer value of %s; see --positive",
                names[1],
                where,
            )
        return replace(self.meaning, classes=tuple(names))


def _name(label: Any) -> str:
    """The label as it is written, unless it is a number or a truth value."""
    text = unquoted(str(label).strip())
    return text if folded(text) == spelling(label) else spelling(label)
