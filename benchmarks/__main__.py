"""Run benchmarks and print a table: `make bench`, or `python -m benchmarks [NAME...]`."""

import click
from rich.console import Console

from benchmarks import (
    ablation,
    agreement,
    endurance,
    inputs,
    late,
    latency,
    learner,
    public,
    quality,
    roles,
    scale,
    worker,
)
from benchmarks.harness import BenchmarkError, figure_table, measure, table
from tests.broker import BrokerError

BENCHMARKS = {
    "records": inputs.records,
    "one-dict": inputs.one_dict,
    "learner": learner.comparisons,
    "worker": worker.comparisons,
    "late-cost": late.comparisons,
    "scale-cost": scale.comparisons,
}
MEASUREMENTS = {
    "agreement": agreement.figures,
    "default-streams": quality.streams,
    "default-shapes": quality.shapes,
    "default-promises": quality.promises,
    "default-files": public.figures,
    "default-ablation": ablation.figures,
    "files": inputs.files,
    "latency": latency.figures,
    "endurance": endurance.figures,
    "late-quality": late.quality,
    "late-memory": late.memory,
    "roles": roles.figures,
    "scale-quality": scale.figures,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*BENCHMARKS, *MEASUREMENTS]))
def main(names: tuple[str, ...]) -> None:
    """Measure this project beside its peers, in the benchmarks named or else in all."""
    try:
        for name in names or (*BENCHMARKS, *MEASUREMENTS):
            if name in MEASUREMENTS:
                Console().print(figure_table(name, list(MEASUREMENTS[name]())))
                continue
            results = [result for each in BENCHMARKS[name]() for result in measure(each)]
            Console().print(table(name, results))
    except (BenchmarkError, BrokerError) as error:
        raise click.ClickException(str(error)) from error


main()
