"""CSV and TSV, as programs and spreadsheets save them."""

import csv
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from producers.files.batch import Batch, Dialect, in_groups, require_distinct
from producers.files.numerals import decimal_mark_of, typed, typed_cell
from sre.errors import UserError
from sre.fields import folded, number_in
from sre.values import MISSING_MARKS

log = logging.getLogger("sre")

_DELIMITERS = "\t;|,"  # on a tie the first wins, since commas also occur in numbers
_SAMPLE_LINES = 1000
_SAMPLE_ROWS = 50  # to find the header in
_TOTALS = {"total", "totals", "grand total", "sum"}
_MAX_CELL_LENGTH = 2 << 20


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_delimited(lines: Iterator[str], dialect: Dialect) -> Iterator[Batch]:
    csv.field_size_limit(_MAX_CELL_LENGTH)
    opening = list(islice(lines, _SAMPLE_LINES))
    if not "".join(opening).strip():
        return
    delimiter = max(_DELIMITERS, key=lambda delimiter: _usual_width(opening, delimiter)[0])
    agreeing, width = _usual_width(opening, delimiter)
    if not agreeing:
        raise UserError("it has one column; separate columns by commas, semicolons or tabs")
    rows = _rows(chain(opening, lines), delimiter)
    sample = list(islice(rows, _SAMPLE_LINES))
    if not sample:
        return
    start = _first_of_table(sample[:_SAMPLE_ROWS], width, dialect.header)
    if start:
        log.info("skipping what is above line %d, where the table begins", sample[start].line)
    if dialect.header is False:
        header, sample = [], sample[start:]
    else:
        if dialect.header is None:
            _check_header(sample[start], sample[start + 1 : start + _SAMPLE_ROWS])
        header, sample = sample[start].cells, sample[start + 1 :]
        # Separators at the ends of the lines make no columns.
        width = min(width, max((_extent(row.cells) for row in sample), default=0))
    names = _names(header, width)
    mark = dialect.decimal_mark or decimal_mark_of(chain(*(row.cells for row in sample)))

    for group in in_groups(_data(chain(sample, rows), header, len(names))):
        columns = zip(names, zip(*group, strict=True), strict=True)
        yield Batch({name: typed(cells, mark) for name, cells in columns}, len(group))


def _usual_width(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows have the most common number of cells above one, and that number."""
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[_Row]:
    """The rows that hold anything."""
    # Strict, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"line {line:,} has a stray quote ({error}); quote that cell whole, "
            'and write a quote inside it as ""'
        ) from error


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _extent(cells: list[str]) -> int:
    """How many cells there are up to the last one that is filled."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _first_of_table(sample: list[_Row], width: int, header: bool | None) -> int:
    """Titles and notes fill fewer cells than a header, whose first cell may be empty."""
    if header is not None:
        return next((place for place, row in enumerate(sample) if len(row.cells) > 1), 0)
    fullness = [_filled(row.cells[1:width]) for row in sample]
    return fullness.index(max(fullness))


def _is_number(cell: str) -> bool | None:
    if folded(cell) in MISSING_MARKS:
        return None
    return number_in(str(typed_cell(cell, "."))) is not None


def _check_header(header: _Row, below: list[_Row]) -> None:
    """Where most rows have numbers, a header has words. Nor do its names recur as values."""
    kinds = ([_is_number(cell) for cell in row.cells] for row in (header, *below))
    numeric = [c for c in zip(*kinds, strict=False) if c[1:].count(True) > c[1:].count(False)]
    if numeric:
        is_data = any(c[0] for c in numeric) and all(c[0] is not False for c in numeric)
    else:
        columns = zip(
            header.cells, *(r.cells for r in below if r.cells != header.cells), strict=False
        )
        is_data = 2 * sum(name in cells for name, *cells in columns) > len(header.cells)
    if is_data:
        raise UserError(
            f"line {header.line} looks like data, not column names; pass --no-header, "
            "or --header if the first line does name the columns"
        )
    words = [column[1] is False for column in numeric if column[1] is not None]
    if words and all(words):
        raise UserError(
            f"line {below[0].line} has words where the rows below have numbers, like a second "
            "header or a row of units; remove it, or pass --header to read it as data"
        )


def _names(header: list[str], width: int) -> list[str]:
    names = [cell.strip() for cell in header[: _extent(header)]]
    names += [""] * (width - len(names))
    if header and not names[0] and "id" not in map(folded, names):
        names[0] = "id"  # as pandas and R write the row numbers
    names = [name or f"x{place}" for place, name in enumerate(names, 1)]
    require_distinct(names)
    return names


def _data(rows: Iterator[_Row], header: list[str], width: int) -> Iterator[list[str]]:
    """Rows of one width, less a repeated header and a last row of totals."""
    named = _extent(header) or width
    row = next(rows, None)
    while row:
        (line, cells), row = row, next(rows, None)
        if row is None and folded(cells[0]).rstrip(":") in _TOTALS:
            log.info("skipping the totals on line %d", line)
        elif cells == header:  # files joined end to end
            continue
        elif len(cells) == width:
            yield cells
        elif len(cells) >= named and not _filled(cells[width:]):
            yield (cells + [""] * width)[:width]
        else:
            raise UserError(
                f"line {line:,} should have {named} cells, not {len(cells)}; "
                "remove it, or quote any cell that holds the separator"
            )
