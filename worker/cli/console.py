"""What commands show: results on standard output, logs and progress on standard error."""

import json
import logging
from collections.abc import Iterable, Iterator, Sized
from datetime import UTC, datetime
from typing import Literal, TypeVar

import click

from worker.cli.options import MONITORING, option, together

log = logging.getLogger("sre")
_handler = logging.StreamHandler()

Batch = TypeVar("Batch", bound=Sized)


def printable(text: str) -> str:
    r"""Field names come from records, and must not break a line or drive the terminal.

    >>> printable("país\n")
    'país\\n'
    """
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        time = self.formatTime(record, "%Y-%m-%d %H:%M:%S")
        return f"{time} {record.levelname:7} {printable(record.message)}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), super().format(record)
        return json.dumps({"time": time, "level": level, "message": message})


def start_logging(level: int = logging.INFO) -> None:
    """Log as text from this level, unless options have said otherwise."""
    _handler.setFormatter(_handler.formatter or _Text())
    logging.basicConfig(handlers=[_handler])
    log.setLevel(log.level or level)


def report_failure(message: str) -> None:
    """A command's last line."""
    message = " ".join(message.split())
    if isinstance(_handler.formatter, _Json):
        log.error("%s", message)
    else:
        click.echo(f"sre: {printable(message)}", err=True)


def _set_format(_: click.Context, __: click.Parameter, name: str) -> None:
    _handler.setFormatter(_Json() if name == "json" else _Text())
    start_logging()


log_options = together(
    option(
        "--log-format",
        type=click.Choice(["text", "json"]),
        default="text",
        callback=_set_format,
        expose_value=False,
        section=MONITORING,
        help="How the log on standard error is written.",
    ),
    option(
        "--log-level",
        type=click.Choice(["debug", "info", "warning"]),
        default="info",
        callback=lambda _, __, name: log.setLevel(name.upper()),
        expose_value=False,
        section=MONITORING,
        help="debug adds each of the Kafka client's errors.",
    ),
)


def with_progress(batches: Iterable[Batch], title: str, rows: int | None) -> Iterator[Batch]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(escape(title), total=rows)
        for batch in batches:
            yield batch
            bar.advance(task, len(batch))


def print_table(
    title: str,
    header: list[str],
    rows: Iterable[Iterable[str]],
    justify: Literal["left", "right"] = "right",
) -> None:
    """`justify` is for all but the first column. No cell is read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    others = (Column(name, justify=justify, overflow="fold") for name in header[1:])
    table = Table(Column(header[0], overflow="fold"), *others, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(title, end="\n\n", soft_wrap=True)
    console.print(table)


def percent(fraction: float | None) -> str:
    return "undefined" if fraction is None else f"{fraction:.1%}"
