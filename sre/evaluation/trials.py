"""One pass of a stream through models, with what each scored and what it cost."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from sre.baselines.learner import Learner, OnlineLearner
from sre.errors import UserError
from sre.evaluation.entrants import Entrant
from sre.evaluation.feeds import ByBlocks, ByRows
from sre.evaluation.summary import Fading, Summary, Window
from sre.late.backtest import LateBacktest
from sre.late.entries import Rules
from sre.late.schedule import Reporting
from sre.model import Model
from sre.table import Table

Protocol = Literal["prequential", "holdout"]
Result = dict[str, Any]

_GROWTH_BETWEEN_SIZINGS = 1.1  # Sizing copies the model, so it is done ever less often.


@dataclass(frozen=True)
class Plan:
    """How learners are measured."""

    protocol: Protocol = "prequential"
    delays: tuple[Reporting, Rules] | None = None
    window: int | None = None
    fading: float | None = None

    def __post_init__(self) -> None:
        if self.protocol not in get_args(Protocol):
            raise UserError(f"protocol is {self.protocol!r}: use prequential or holdout")
        if self.window is not None and self.fading is not None:
            raise UserError("a window and a fading factor are two ways to forget; choose one")
        if self.window is not None and self.window < 1:
            raise UserError(f"window is {self.window}: use 1 row or more")
        if self.fading is not None and not 0 < self.fading <= 1:
            raise UserError(f"fading is {self.fading}: use a number above 0, up to 1")

    def recent(self, chunk_size: int) -> Window | Fading | None:
        if self.window:
            return Window(self.window, chunk_size)
        return Fading(self.fading, chunk_size) if self.fading else None


class _Trial:
    def __init__(self, model: Model, plan: Plan, cleanup: ExitStack) -> None:
        self._model, self._plan = model, plan
        self._feed: ByBlocks | ByRows | LateBacktest = ByBlocks(model, plan.protocol)
        holdout = plan.protocol == "holdout"
        if plan.delays:
            self._feed = LateBacktest(model, *plan.delays, holdout=holdout)
            cleanup.callback(self._feed.close)
        elif (
            isinstance(model, Entrant) and isinstance(model.learner, OnlineLearner) and not holdout
        ):
            self._feed = ByRows(model)
        self._summary = Summary(model.fields.class_names, plan.recent(model.settings.chunk_size))
        self._seconds = self._cpu_seconds = self._byte_seconds = self._sized_at = 0.0
        self._bytes: int | None = None
        self._next_sizing = 1.0

    def feed(self, table: Table) -> None:
        with self._working():
            tallies = self._feed.feed(table)
        for tally in tallies:
            self._summary.add_chunk(tally)
        if self._summary.chunks >= self._next_sizing:
            self._next_sizing = self._summary.chunks * _GROWTH_BETWEEN_SIZINGS
            self._size_up()

    def finish(self, rows: int, positives: int) -> Result:
        with self._working():
            remainder = self._feed.remainder()
        self._size_up()
        result = {
            "protocol": self._plan.protocol,
            "chunk_size": self._model.settings.chunk_size,
            "rows": rows,
            "positives": positives,
            "rows_per_second": rows / self._seconds,
            "cpu_seconds": self._cpu_seconds,
            "model_bytes": self._bytes,
            "ram_hours": None if self._bytes is None else self._byte_seconds / 1e9 / 3600,
        } | self._summary.finish(remainder)
        if isinstance(self._feed, LateBacktest):
            result["late"] = self._feed.report()
        return result

    @contextmanager
    def _working(self) -> Iterator[None]:
        started, cpu_started = time.perf_counter(), time.process_time()
        try:
            yield
        except Exception as error:
            if not isinstance(self._model, Entrant) or self._model.kind:
                raise
            raise UserError(
                f"{self._model.name} failed ({type(error).__name__}: {error}); "
                "check that it is a classifier, and suits these rows"
            ) from error
        self._seconds += time.perf_counter() - started
        self._cpu_seconds += time.process_time() - cpu_started

    def _size_up(self) -> None:
        learner: Any = self._model.ensemble
        if isinstance(learner, Learner):
            self._bytes = learner.size()
        else:
            self._bytes = sum(array.nbytes for array in learner.state().values())
        self._byte_seconds += (self._bytes or 0) * (self._cpu_seconds - self._sized_at)
        self._sized_at = self._cpu_seconds


def evaluate_together(models: Sequence[Model], tables: Iterable[Table], plan: Plan) -> list[Result]:
    """Read a stream once, and run it through each model. Times leave out the reading."""
    rows = positives = 0
    with ExitStack() as cleanup:
        trials = [_Trial(model, plan, cleanup) for model in models]
        for table in tables:
            for trial in trials:
                trial.feed(table)
            rows += len(table)
            positives += int(np.count_nonzero(table.labels > 0))
        return [trial.finish(rows, positives) for trial in trials]


def evaluate(
    model: Model,
    tables: Iterable[Table],
    protocol: Protocol = "prequential",
    delays: tuple[Reporting, Rules] | None = None,
) -> Result:
    """Run a stream through a model, which learns from it, and report the pooled metrics."""
    return evaluate_together([model], tables, Plan(protocol, delays))[0]
