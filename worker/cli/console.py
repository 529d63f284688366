"""What commands show: results on standard output, logs and progress on standard error."""

import logging
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

Batch = TypeVar("Batch", bound=Sized)


def start_logging(level: int = logging.INFO) -> None:
    logging.basicConfig(
        format="%(asctime)s %(levelname)-7s %(message)s", datefmt="%Y-%m-%d %H:%M:%S"
    )
    logging.getLogger("sre").setLevel(level)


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


def print_table(title: str, header: list[str], rows: Iterable[Iterable[str]]) -> None:
    """The first column is text and the others are figures. No cell is read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    figures = (Column(name, justify="right", overflow="fold") for name in header[1:])
    table = Table(
        Column(header[0], overflow="fold"), *figures, box=box.SIMPLE_HEAD, show_edge=False
    )
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(title, end="\n\n", soft_wrap=True)
    console.print(table)


def percent(fraction: float | None) -> str:
    return "undefined" if fraction is None else f"{fraction:.1%}"
