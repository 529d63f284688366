"""Writes a source's events to a file, for other tools to read."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from sre.errors import UserError
from sre.fields import number_in
from sre.snapshot import write_file

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def export(batches: Iterable[list[Any]], path: Path) -> int:
    """Returns the number of rows."""
    rows = 0

    def counted() -> Iterator[list[Any]]:
        nonlocal rows
        for batch in batches:
            rows += len(batch)
            yield batch

    encode = {".csv": _csv, ".jsonl": _json_lines}.get(path.suffix.lower())
    if encode is None:
        raise UserError(f"cannot tell how to write {path}; end its name with .csv or .jsonl")
    publish(path, encode(counted()))
    return rows


def publish(path: Path, parts: Iterable[bytes]) -> None:
    """Write a file whole or not at all. Unlike a model's, it gets the usual permissions."""
    write_file(path, parts, mode=0o666)


def csv_lines(rows: Iterable[Iterable[Any]]) -> bytes:
    r"""Text that a spreadsheet would run as a formula is put in single quotes.

    >>> csv_lines([["=1+1", "-2", None, 0.5]])
    b"'=1+1',-2,,0.5\r\n"
    """
    text = io.StringIO()
    csv.writer(text).writerows([f"'{c}'" if _is_formula(c) else c for c in row] for row in rows)
    return text.getvalue().encode(errors="replace")


def _is_formula(cell: Any) -> bool:
    if type(cell) is not str or len(cell) < 2:
        return False
    return cell.lstrip(" ").startswith(_FORMULA_SIGNS) and number_in(cell) is None


def _json_lines(batches: Iterable[list[Any]]) -> Iterator[bytes]:
    return map(msgspec.json.Encoder().encode_lines, batches)


def _csv(batches: Iterable[list[Any]]) -> Iterator[bytes]:
    header: dict[str, Any] = {}
    for events in map(msgspec.to_builtins, filter(None, batches)):
        if not header:
            yield csv_lines([header := events[0]])
        if new := events[0].keys() - header.keys():
            raise UserError(f"the column {min(new)!r} is not in the first rows; write .jsonl")
        yield csv_lines(map(event.get, header) for event in events)
