"""`sre evaluate`."""

from __future__ import annotations

import json
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sre.options import apply_options
from sre.settings import LearnerSettings
from worker.cli import options
from worker.cli.console import printable, start_logging, with_progress
from worker.cli.delays import backtest_delays, backtest_options
from worker.cli.options import COMPARING, Command, OutputFile, Texts, option
from worker.cli.sources import SOURCE_HELP, chosen_source, source_options

if TYPE_CHECKING:
    from sre.evaluation import Result
    from sre.evaluation.entrants import Entrant

log = logging.getLogger("sre")

IMAGES = (".png", ".svg", ".pdf")
HELP = f"""Backtest learners on a file or a stream, without Kafka. SRE scores as the worker would.
{SOURCE_HELP}
A --learner is sre; a baseline: awe, sera, musera, smote, ub, oob, vfdt, aue, nse, dwm, bagging,
majority or last_label; one from River: leveraging_bagging, ddm, eddm, hddm, adwin or page_hinkley;
or any class with learn_one or partial_fit, as 'module:Class(param=1)'.

--seed seeds both a named stream and the learners.
"""


def _row_numbers(_: click.Context, __: click.Parameter, text: str | None) -> list[int]:
    try:
        return [click.IntRange(1)(part) for part in text.split(",")] if text else []
    except click.BadParameter as error:
        raise click.BadParameter("give row numbers, as in 5000,12000.") from error


@click.command(cls=Command, help=HELP)
@click.argument("source")
@option(
    "--learner",
    type=Texts(";"),
    multiple=True,
    default=["sre"],
    metavar="LEARNER",
    help="Repeat it to compare several on the same rows.",
)
@option(
    "--protocol",
    type=click.Choice(["prequential", "holdout"]),
    default="prequential",
    help="Measure every row before it is learned, or each chunk's last 30%, as the paper does.",
)
@source_options
@option("--json", "as_json", is_flag=True, help="Print a JSON line for each learner.")
@option("--plot", type=OutputFile(), help="Draw each metric over time, as .png, .svg or .pdf.")
@option("--save", type=OutputFile(), help="Write the trained model to this file.")
@option(
    "--runs",
    type=click.IntRange(1),
    default=1,
    section=COMPARING,
    help="Average this many runs, each with the next seed.",
)
@option(
    "--window",
    type=click.IntRange(1),
    metavar="ROWS",
    section=COMPARING,
    help="Also measure over a sliding window, and plot that.",
)
@option(
    "--fading",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="FACTOR",
    section=COMPARING,
    help="Also measure with a weight that fades by this for each row, such as 0.9999.",
)
@option(
    "--drifts",
    callback=_row_numbers,
    metavar="ROW,ROW",
    section=COMPARING,
    help="Known drifts, to mark and to time recovery from.  [default: a synthetic stream's]",
)
@option(
    "--tune-threshold",
    is_flag=True,
    section=COMPARING,
    help="Replace every learner's own decision by the best cut of its recent scores.",
)
@options.config
@backtest_options
@options.features
@options.learner
def evaluate(source: str, **values: Any) -> None:
    from producers.export import publish
    from producers.streams import STREAMS
    from sre.evaluation.comparison import over_runs
    from worker.cli.compiling import announce_compiling
    from worker.cli.results import print_results

    start_logging()
    announce_compiling()
    _check(source, values)
    if values["plot"]:
        from sre.evaluation.plots import plot
    if any(":" in learner for learner in values["learner"]):
        sys.path.append(os.getcwd())  # for the user's own classes
    drifts = values["drifts"]
    if not drifts and source in STREAMS:
        drifts = STREAMS[source].drifts(values["rows"])
    results = over_runs([_run(source, number, values) for number in range(values["runs"])], drifts)
    if values["as_json"]:
        for result in results:
            figures = {key: value for key, value in result.items() if key != "curves"}
            click.echo(json.dumps({"source": source} | figures))
    else:
        print_results(source, results)
    if path := values["plot"]:
        publish(path, [plot(results, _caption(source, values), drifts, path.suffix[1:].lower())])


def _check(source: str, values: dict[str, Any]) -> None:
    if values["plot"] and values["plot"].suffix.lower() not in IMAGES:
        raise click.BadParameter(f"end its name with {' or '.join(IMAGES)}.", param_hint="--plot")
    if values["runs"] > 1 and (source == "-" or Path(source).is_fifo()):
        raise click.UsageError("A pipe can be read only once; give --runs a file.")
    kinds = [learner.partition("(")[0].strip() for learner in values["learner"]]
    if values["save"] and (kinds != ["sre"] or values["runs"] > 1 or values["tune_threshold"]):
        raise click.UsageError("--save is for one run of sre alone, without --tune-threshold.")


def _run(source: str, number: int, values: dict[str, Any]) -> list[Result]:
    from sre.evaluation import Plan
    from sre.evaluation.comparison import run
    from sre.evaluation.entrants import Entrant
    from sre.model_file import pack_model
    from sre.snapshot import write_file

    values = values | {"seed": (values["seed"] or 0) + number}
    plan = Plan(values["protocol"], backtest_delays(values), values["window"], values["fading"])
    opened = chosen_source(source, values)
    settings = apply_options(options.model_options(values), LearnerSettings(), opened.fields)[0]
    entrants = [
        Entrant(learner, settings, opened.fields, values["tune_threshold"])
        for learner in values["learner"]
    ]
    results = run(entrants, with_progress(opened.tables(opened.fields), source, opened.rows), plan)
    if not number:
        _review(entrants[0], late=plan.delays is not None)
    if values["save"]:
        write_file(values["save"], pack_model(entrants[0]))
    return results


def _review(model: Entrant, late: bool) -> None:
    from worker.core.notices import Notices

    Notices().review(model)
    if not model.ensemble.ready:
        smaller = "--chunk-size or --label-timeout" if late else "--chunk-size"
        log.warning("the model never learned two classes; give more rows, or a smaller %s", smaller)


def _caption(source: str, values: dict[str, Any]) -> str:
    parts = [printable(Path(source).name), values["protocol"]]
    if values["window"]:
        parts.append(f"window of {values['window']:,} rows")
    if values["fading"]:
        parts.append(f"fading by {values['fading']}")
    if values["runs"] > 1:
        parts.append(f"mean of {values['runs']} runs")
    return ", ".join(parts)
