"""Run benchmarks and print a table: `make bench`, or `python -m benchmarks [NAME...]`."""

import click
from rich.console import Console

from benchmarks import learner, worker
from benchmarks.harness import BenchmarkError, measure, table
from tests.broker import BrokerError

BENCHMARKS = {"learner": learner.comparisons, "worker": worker.comparisons}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names: tuple[str, ...]) -> None:
    """Measure this project beside its peers, in the benchmarks named or else in all."""
    try:
        for name in names or BENCHMARKS:
            results = [result for each in BENCHMARKS[name]() for result in measure(each)]
            Console().print(table(name, results))
    except (BenchmarkError, BrokerError) as error:
        raise click.ClickException(str(error)) from error


main()
