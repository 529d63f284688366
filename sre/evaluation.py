"""Backtests: a model meets a stream's rows exactly as it would in the worker."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import closing
from operator import attrgetter
from typing import Any, Literal

import numpy as np

from sre.late.backtest import LateBacktest
from sre.late.entries import Rules
from sre.late.schedule import Reporting
from sre.metrics import METRICS, Metrics, Tally, pool
from sre.model import Model
from sre.table import Table
from sre.windower import Windower

Protocol = Literal["prequential", "holdout"]

_TALLIES_PER_POOLING = 128


class _Summary:
    """Metrics over many chunks, in bounded memory."""

    def __init__(self, class_names: tuple[str, ...]) -> None:
        self._class_names = class_names
        self._tallies: list[Tally] = []
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._counts: Counter[str] = Counter()

    def add_chunk(self, tally: Tally) -> None:
        for name, value in tally.metrics().items():
            if value is not None:
                self._sums[name] += value
                self._counts[name] += 1
        self._tallies.append(tally)
        if len(self._tallies) > _TALLIES_PER_POOLING:
            self._tallies = [pool(self._tallies)]

    def finish(self, remainder: Tally) -> Metrics:
        """A last, partial chunk counts in the pooled metrics, but not in the mean over chunks."""
        means = {n: self._sums[n] / self._counts[n] if self._counts[n] else None for n in METRICS}
        return pool([*self._tallies, remainder]).metrics(self._class_names) | {"chunk_mean": means}


class _Backtest:
    """Each label is known as soon as its row is scored."""

    def __init__(self, model: Model, protocol: Protocol) -> None:
        self._windower, self._tally_of = Windower(model), attrgetter(protocol)

    def feed(self, table: Table) -> list[Tally]:
        return list(map(self._tally_of, self._windower.feed(table)[1]))

    def remainder(self) -> Tally:
        tally: Tally = self._tally_of(self._windower.chunk_so_far())
        return tally


def evaluate(
    model: Model,
    tables: Iterable[Table],
    protocol: Protocol = "prequential",
    delays: tuple[Reporting, Rules] | None = None,
) -> dict[str, Any]:
    """Run a stream through a model, which learns from it, and report the pooled metrics.

    `rows_per_second` counts scoring, learning and measuring, but not reading the stream.
    """
    if delays is None:
        return _run(_Backtest(model, protocol), model, tables, protocol)
    with closing(LateBacktest(model, *delays, holdout=protocol == "holdout")) as backtest:
        return _run(backtest, model, tables, protocol) | {"late": backtest.report()}


def _run(
    backtest: _Backtest | LateBacktest, model: Model, tables: Iterable[Table], protocol: Protocol
) -> dict[str, Any]:
    summary = _Summary(model.fields.class_names)
    rows = positives = 0
    seconds = 0.0
    for table in tables:
        started = time.perf_counter()
        for tally in backtest.feed(table):
            summary.add_chunk(tally)
        seconds += time.perf_counter() - started
        rows += len(table)
        positives += int(np.count_nonzero(table.labels > 0))
    return {
        "protocol": protocol,
        "rows": rows,
        "positives": positives,
        "rows_per_second": rows / seconds if seconds else None,
    } | summary.finish(backtest.remainder())
