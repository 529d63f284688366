"""A backtest's results as tables."""

from collections.abc import Iterable

import click

from sre.evaluation import Result
from sre.metrics import TITLES
from worker.cli.console import percent, print_table, printable

_HEADLINES = {
    "g_mean": "G-mean",
    "f1": "F1",
    "auc": "AUC",
    "average_precision": "AP",
    "recall_minority": "Recall",
    "accuracy": "Accuracy",
}
_COSTS = ["Rows a second", "CPU seconds", "Model, kB", "RAM-hours"]
_VIEWS = {"sd": "SD over runs", "chunk_mean": "Mean over chunks", "recent": "Recent, at the end"}


def print_results(source: str, results: list[Result]) -> None:
    first = results[0]
    title = "{}, {preset} preset, {protocol}: {rows:,.0f} rows, {positives:,.0f} positive"
    title = title.format(printable(source), **first)
    if first["runs"] > 1:
        title += f", mean of {first['runs']} runs"
    if len(results) == 1:
        _print_one(title if first["learner"] == "sre" else f"{first['learner']} on {title}", first)
    else:
        _print_several(title, results)
    _by_learner("\nCosts", _COSTS, results, map(_cost, results))
    if "recovery" in first:
        _print_recovery(results)
    if late := first.get("late"):
        fates = (
            "{labelled:,.0f} were learned with their labels, {negative:,.0f} timed out as "
            "negatives, {dropped:,.0f} were dropped and {waiting:,.0f} still wait."
        )
        click.echo(f"\nThe metrics cover all {late['metrics_cover']}. Of the events,")
        click.echo(fates.format_map(late["events"]))


def _print_one(title: str, result: Result) -> None:
    views = {"Pooled": result} | {
        name: result[key] for key, name in _VIEWS.items() if key in result
    }
    rows = [[name, *(percent(v[key]) for v in views.values())] for key, name in TITLES.items()]
    rows += [[f"Recall, {name}", percent(r)] for name, r in result.get("recall", {}).items()]
    print_table(title, ["Metric", *views], rows)


def _print_several(title: str, results: list[Result]) -> None:
    views = {f"{title}\n\nPooled": results}
    views |= {f"\n{n}": [r[key] for r in results] for key, n in _VIEWS.items() if key in results[0]}
    for name, view in views.items():
        rows = ([percent(metrics[key]) for key in _HEADLINES] for metrics in view)
        _by_learner(name, list(_HEADLINES.values()), results, rows)


def _print_recovery(results: list[Result]) -> None:
    def listed(rows: list[int | None]) -> str:
        return " ".join("-" if count is None else f"{count:,}" for count in rows)

    title = "\nRows to recover from the drifts at {} (- is not before the next)"
    cells = ([listed(r["recovery"][key]) for key in ("g_mean", "accuracy")] for r in results)
    drifts = listed(results[0]["recovery"]["drifts"])
    _by_learner(title.format(drifts), ["G-mean", "Accuracy"], results, cells)


def _cost(result: Result) -> list[str]:
    size = result["model_bytes"]
    times = [f"{result['rows_per_second']:,.0f}", f"{result['cpu_seconds']:,.2f}"]
    return times + ([f"{size / 1000:,.0f}", f"{result['ram_hours']:.1e}"] if size else ["?", "?"])


def _by_learner(
    title: str, header: list[str], results: list[Result], rows: Iterable[list[str]]
) -> None:
    named = ([printable(r["learner"]), *row] for r, row in zip(results, rows, strict=True))
    print_table(title, ["Learner", *header], named)
