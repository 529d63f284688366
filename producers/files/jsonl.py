"""JSON Lines: one object a line."""

from collections.abc import Iterable, Iterator

from producers.files.batch import Batch, from_records, in_groups
from producers.formats import JSON
from sre.errors import UserError
from sre.nesting import Record


def read_json_lines(lines: Iterable[str]) -> Iterator[Batch]:
    records = (_record(number, line) for number, line in enumerate(lines, 1) if line.strip())
    for group in in_groups(records):
        yield from from_records(group)


def _record(number: int, line: str) -> Record:
    try:
        record = JSON.decode(line.encode())
    except ValueError:
        record = None
    if not isinstance(record, dict):
        raise UserError(
            f"line {number:,} is not a JSON object; write one whole object on each line"
        )
    return record
