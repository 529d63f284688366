"""Run benchmarks and print a table: `make bench`, or `python -m benchmarks [NAME...]`."""

import click
from rich.console import Console

from benchmarks import library, quality, service
from benchmarks.harness import BenchmarkError, Comparison, figure_table, measure, table
from tests.broker import BrokerError

SPEED = library.BENCHMARKS | service.BENCHMARKS
BENCHMARKS = SPEED | quality.BENCHMARKS


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names: tuple[str, ...]) -> None:
    """Measure this project beside its peers, in the benchmarks named or else in all of speed."""
    try:
        for name in names or SPEED:
            _report(name)
    except (BenchmarkError, BrokerError) as error:
        raise click.ClickException(str(error)) from error


def _report(name: str) -> None:
    results, figures = [], []
    for each in BENCHMARKS[name]():
        if isinstance(each, Comparison):
            results += measure(each)
        else:
            figures.append(each)
    if results:
        Console().print(table(name, results))
    if figures:
        Console().print(figure_table(name, figures))


main()
