"""Reads a user's file as a stream of batches, whatever its format."""

import csv
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import PurePath
from typing import Any

from producers.files.arff import read_arff
from producers.files.batch import Batch, Dialect
from producers.files.delimited import read_delimited
from producers.files.jsonl import read_json_lines
from sre.errors import UserError

__all__ = ["STANDARD_INPUT", "Batch", "Dialect", "read_file"]

STANDARD_INPUT = "-"

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9")


def read_file(path: str, dialect: Dialect = Dialect()) -> Iterator[Batch]:  # noqa: B008
    """At least one batch, or a UserError that names the file."""
    name = "standard input" if path == STANDARD_INPUT else path
    try:
        with ExitStack() as stack:
            batches = _batches(path, dialect, stack)
            first = next(batches, None)
            if first is None:
                raise UserError("it has no rows of data")
            yield from chain([first], batches)
    except UnicodeDecodeError as error:
        raise UserError(f"cannot read {name}: it is not UTF-8 text; save it as UTF-8") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"cannot read {name}: its gzip data is cut short or damaged") from error
    except (OSError, UserError, csv.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"cannot read {name}: {reason}") from error


def _batches(path: str, dialect: Dialect, stack: ExitStack) -> Iterator[Batch]:
    source = sys.stdin.fileno() if path == STANDARD_INPUT else path
    stream: Any = stack.enter_context(open(source, "rb", closefd=source == path))  # noqa: SIM115
    if stream.peek(2).startswith(_GZIP):
        stream = stack.enter_context(gzip.open(stream))  # noqa: SIM115
    if stream.peek(4).startswith(_PARQUET):
        from producers.files.parquet import read_parquet  # pyarrow is slow to import

        return read_parquet(stream)
    if stream.peek(5).startswith(_ARCHIVES):
        raise UserError("it is a spreadsheet or an archive; save it as CSV, or unpack it")

    text = stack.enter_context(io.TextIOWrapper(stream, "utf-8-sig"))
    opening = []
    for line in text:
        opening.append(line)
        if line.strip()[:1] not in ("", "%"):
            break
    lines, start = chain(opening, text), "".join(opening[-1:]).lstrip().lower()
    suffix = PurePath(path.lower().removesuffix(".gz")).suffix
    if suffix == ".parquet":
        raise UserError("it is not a Parquet file; export it again, or correct its name")
    if suffix == ".arff" or start.startswith("@relation"):
        return read_arff(lines)
    if suffix in (".jsonl", ".ndjson", ".json") or start.startswith("{"):
        return read_json_lines(lines)
    return read_delimited(lines, dialect)
