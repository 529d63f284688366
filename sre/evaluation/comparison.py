"""Several learners on the same rows, over several runs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from statistics import stdev
from typing import Any

import numpy as np

from sre.errors import UserError
from sre.evaluation.entrants import Entrant
from sre.evaluation.summary import known_mean, rows_to_recover
from sre.evaluation.trials import Plan, Protocol, Result, evaluate_together
from sre.fields import Fields
from sre.metrics import METRICS
from sre.settings import LearnerSettings
from sre.table import Column, Table


def compare(
    learners: Sequence[Any],
    X: Any,
    y: Any,
    *,
    protocol: Protocol = "prequential",
    runs: int = 1,
    window: int | None = None,
    fading: float | None = None,
    drifts: Sequence[int] = (),
    tune_threshold: bool = False,
    **settings: Any,
) -> list[Result]:
    """Backtest learners on rows in order, and return a result for each, as `sre evaluate` does.

    A learner is text as `--learner` takes it, or an object with `learn_one` or `partial_fit`.
    X is an array, a data frame or a list of dicts. `settings` are those of `LearnerSettings`.

    >>> X = np.random.default_rng(0).random((3000, 2))
    >>> for result in compare(["oob", "majority"], X, X[:, 0] > 0.9):
    ...     print(result["learner"], round(result["auc"], 1))
    oob 1.0
    majority 0.5
    """
    if runs < 1 or isinstance(learners, str):
        raise UserError("give a list of learners, and 1 run or more")
    plan, first = Plan(protocol, None, window, fading), LearnerSettings(**settings)
    fields, tables = _tabulate(X, y)
    seeded = (replace(first, seed=first.seed + number) for number in range(runs))
    fielded = ([Entrant(each, s, fields, tune_threshold) for each in learners] for s in seeded)
    return over_runs([run(entrants, tables, plan) for entrants in fielded], drifts)


def run(entrants: Sequence[Entrant], tables: Iterable[Table], plan: Plan) -> list[Result]:
    for entrant in entrants:
        small = replace(entrant.settings, chunk_size=100, seed=0)
        _warm_up(entrant.kind or "majority", small, plan.protocol)
        entrant.has_rivals = len(entrants) > 1
    results = evaluate_together(entrants, tables, plan)
    return [
        {"learner": entrant.name, "preset": entrant.settings.preset} | result
        for entrant, result in zip(entrants, results, strict=True)
    ]


@cache
def _warm_up(learner: str, settings: LearnerSettings, protocol: Protocol) -> None:
    """Compile and import what a learner uses, and no more, so that it is not charged for that."""
    X, y = np.random.default_rng(0).random((500, 2)), (np.arange(500) % 4 == 0).astype(np.int64)
    table = Table((Column("x"), Column("y", nominal=True)), X, y)
    evaluate_together([Entrant(learner, settings, Fields())], [table], Plan(protocol))


def over_runs(runs: Sequence[Sequence[Result]], drifts: Sequence[int]) -> list[Result]:
    """Each learner's mean result, with its spread, and its recovery from the drifts."""
    means, drifts = [], sorted(set(drifts))
    for results in zip(*runs, strict=True):
        mean = average(results) | {"runs": len(results)}
        if len(results) > 1:
            mean["sd"] = {name: spread(result[name] for result in results) for name in METRICS}
        if drifts:
            mean["recovery"] = {"drifts": drifts} | {
                name: rows_to_recover(mean["curves"]["chunk"][name], mean["chunk_size"], drifts)
                for name in ("g_mean", "accuracy")
            }
        means.append(mean)
    return means


def average(values: Sequence[Any]) -> Any:
    """The mean of numbers, or of each part of alike dicts and lists. None is left out."""
    first = values[0]
    if all(value == first for value in values):
        return first
    if isinstance(first, dict):
        return {key: average([value[key] for value in values]) for key in first}
    if isinstance(first, list):
        return list(map(average, zip(*values, strict=False)))
    return known_mean(values)


def spread(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return stdev(known) if len(known) > 1 else None


def _tabulate(X: Any, y: Any) -> tuple[Fields, list[Table]]:
    # It imports scikit-learn, which the command line can do without.
    from sre.inputs import Interface, checked_labels

    interface = Interface.of(X, y := checked_labels(y))
    fields = interface.fields(X)
    whole = interface.labelled(interface.tables(X, fields), y)
    # In pieces, so that models are sized as they grow.
    return fields, [t[at : at + 4000] for t in whole for at in range(0, len(t), 4000)]
