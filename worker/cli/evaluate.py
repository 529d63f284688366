"""`sre evaluate`."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from worker.cli import options
from worker.cli.console import percent, print_table, start_logging, with_progress
from worker.cli.delays import backtest_delays, backtest_options
from worker.cli.options import Command, option
from worker.cli.sources import SOURCE_HELP, chosen_source, source_options

log = logging.getLogger("sre")

TITLES = {
    "g_mean": "G-mean",
    "f1": "F1",
    "auc": "AUC",
    "average_precision": "Average precision",
    "precision": "Precision",
    "recall_minority": "Recall, minority",
    "recall_majority": "Recall, majority",
    "accuracy": "Accuracy",
}
HELP = f"""Backtest the learner on a file or a stream, without Kafka. It scores as the worker would.
{SOURCE_HELP}
--seed seeds both a named stream and the learner.
"""


@click.command(cls=Command, help=HELP)
@click.argument("source")
@option(
    "--protocol",
    type=click.Choice(["prequential", "holdout"]),
    default="prequential",
    help="Measure every row before it is learned, or each chunk's last 30%, as the paper does.",
)
@source_options
@option("--json", "as_json", is_flag=True, help="Print one JSON object instead of a table.")
@option(
    "--save",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the trained model to this file.",
)
@options.config
@backtest_options
@options.features
@options.learner
def evaluate(source: str, **values: Any) -> None:
    from sre import evaluation
    from sre.ensemble import compile_kernels
    from sre.model import Model, Snapshot
    from sre.snapshot import pack, write_file
    from worker.core.notices import Notices

    start_logging()
    if values["save"] and not values["save"].resolve().parent.is_dir():
        raise click.BadParameter(
            f"there is no folder {values['save'].parent}.", param_hint="--save"
        )
    delays = backtest_delays(values)
    opened = chosen_source(source, values)
    model = Model.from_options(options.model_options(values) | asdict(opened.fields))
    compile_kernels()
    tables = with_progress(opened.tables(model.fields), source, opened.rows)
    result = {"source": source, "learner": "sre", "preset": model.settings.preset}
    result |= evaluation.evaluate(model, tables, values["protocol"], delays)
    Notices().review(model)
    if not model.ensemble.ready:
        smaller = "--chunk-size or --label-timeout" if delays else "--chunk-size"
        log.warning("the model never learned two classes; give more rows, or a smaller %s", smaller)
    if values["save"]:
        write_file(values["save"], pack(Snapshot(model=model.state())))
    if values["as_json"]:
        click.echo(json.dumps(result))
    else:
        _print(result)


def _print(result: dict[str, Any]) -> None:
    title = (
        "{source}, {preset} preset, {protocol}: "
        "{rows:,} rows, {positives:,} positive, {rows_per_second:,.0f} rows a second"
    )
    rows = [
        (name, percent(result[key]), percent(result["chunk_mean"][key]))
        for key, name in TITLES.items()
    ]
    rows += [
        (f"Recall, {name}", percent(recall), "")
        for name, recall in result.get("recall", {}).items()
    ]
    print_table(title.format_map(result), ["Metric", "Pooled", "Mean over chunks"], rows)
    if late := result.get("late"):
        fates = (
            "{labelled:,} were learned with their labels, {negative:,} timed out as negatives, "
            "{dropped:,} were dropped and {waiting:,} still wait."
        )
        click.echo(f"\nThe metrics cover all {late['metrics_cover']}. Of the events,")
        click.echo(fates.format_map(late["events"]))
