"""`sre reproduce`."""

import logging
import sys
from pathlib import Path

import click

from worker.cli import options
from worker.cli.console import print_table, start_logging, with_progress
from worker.cli.options import INPUT_FILE, Command, option

log = logging.getLogger("sre")


@click.command(cls=Command)
@option(
    "--runs",
    type=click.IntRange(1),
    default=1,
    help="Average this many runs, each with its own seed. The paper has 50.",
)
@option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="reproduction",
    help="The folder for report.html and the CSV files.",
)
@option(
    "--elec-file",
    type=INPUT_FILE,
    help="Your copy of Elec2 (OpenML's data set 151). Without it, that stream is left out.",
)
@option("--rows", type=click.IntRange(2000), help="Shorten every stream, for a quick look.")
@option("--jobs", type=click.IntRange(1), help="Processes to use.  [default: one for each core]")
@options.config
def reproduce(
    runs: int, out: Path, elec_file: Path | None, rows: int | None, jobs: int | None
) -> None:
    """Run the paper's three experiments, and report on them.

    Its figures are shown beside ours. Finished backtests are kept in the folder: run the same
    command again to resume.
    """
    from worker.reproduce.experiments import Study
    from worker.reproduce.report import write_report
    from worker.reproduce.sheets import mean_ranks

    start_logging()
    study = Study(out, runs, rows, elec_file)
    if not elec_file:
        log.warning("there is no --elec-file, so the seven synthetic streams run without elec")
    waiting, total = study.waiting(), len(study.backtests)
    log.info("%d of %d backtests are already in %s", total - len(waiting), total, out)
    finished = ([each] for each in study.run(waiting, jobs))
    for done, _ in enumerate(with_progress(finished, "backtests", len(waiting)), 1):
        if not sys.stderr.isatty() and done % 10 == 0:
            log.info("finished %d of %d", done, len(waiting))
    report = write_report(study)
    ranks = mean_ranks(study)
    cells = ([*row.labels, *(f"{cell.ours:.2f}" for cell in row.cells)] for row in ranks.rows)
    print_table(ranks.title, [*ranks.keys, *ranks.columns], cells)
    click.echo(f"\nThe report is {report}")
