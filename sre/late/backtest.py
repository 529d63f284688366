"""A backtest whose labels go through the worker's join."""

from typing import Any

import numpy as np

from sre.arrays import Ints
from sre.late.entries import Expiry, Labels, Rules, Waiting
from sre.late.feed import FeedClock
from sre.late.join import EVENT_OUTCOMES, LABEL_OUTCOMES, Join
from sre.late.schedule import Reporting, Schedule, TimedTable
from sre.late.store import WaitingStore
from sre.metrics import Tally
from sre.model import Model
from sre.publisher import Publisher
from sre.scored import Scored
from sre.table import UNLABELLED, Table
from sre.windower import Outcomes, Windower, examples_of

STEPS_PER_CHUNK = 10  # labels are taken between steps: up to a step late, and never early


class LateBacktest:
    """Feeds a model as a worker with a labels topic would. It must be closed.

    Prequential tallies cover every row that has a label, reported or not, so that they compare with
    an ordinary backtest's. Holdout tallies can only cover the rows that reached the learner.
    """

    def __init__(self, model: Model, reporting: Reporting, rules: Rules, holdout: bool) -> None:
        self._windower, self._rules, self._holdout = Windower(model), rules, holdout
        self._schedule, self._feed = Schedule(reporting), FeedClock()
        self._publisher, self._join = Publisher(), Join(WaitingStore())
        self._rows = self._measured = 0
        self._open = Outcomes()
        self._closed: list[Tally] = []

    def close(self) -> None:
        self._join.store.close()

    def feed(self, table: Table) -> list[Tally]:
        """Returns the tallies of the chunks that these rows close."""
        if isinstance(table, TimedTable):
            times, label_times = table.times, table.label_times
        else:
            times, label_times = self._schedule.next_times(len(table))
        step = max(1, self._windower.model.settings.chunk_size // STEPS_PER_CHUNK)
        for start in range(0, len(table), step):
            rows = slice(start, start + step)
            self._move_to(int(times[start]))
            self._score(table[rows], times[rows], label_times[rows])
        self._join.tallies.delays.clear()
        closed, self._closed = self._closed, []
        return closed

    def remainder(self) -> Tally:
        if self._holdout:
            return self._windower.chunk_so_far().holdout
        return self._open.tally(self._windower.model.classes)

    def report(self) -> dict[str, Any]:
        tallies = self._join.tallies
        return {
            "metrics_cover": "rows that reached the learner" if self._holdout else "labelled rows",
            "labels": {outcome: tallies.labels[outcome] for outcome in LABEL_OUTCOMES},
            "events": {outcome: tallies.events[outcome] for outcome in EVENT_OUTCOMES}
            | {"waiting": self._join.store.waiting},
        }

    def _move_to(self, now: int) -> None:
        if reports := list(self._schedule.due_before(now)):
            times, _, keys, classes = np.array(reports).T
            self._apply(self._rules.labels(self._feed, keys, classes, times))
        while expiry := self._join.due(self._feed, now, self._rules):
            self._apply(expiry)

    def _score(self, table: Table, times: Ints, label_times: Ints) -> None:
        scored = self._publisher.publish(self._windower.model, table, inline_labels=False)
        keys = range(self._rows, self._rows + len(table))
        self._rows = keys.stop
        self._schedule.add(keys, table.labels, label_times)
        unlabelled = Table(table.columns, table.values, np.full(len(table), UNLABELLED))
        self._apply(self._rules.waiting(unlabelled, scored, np.array(keys), times))
        if not self._holdout:
            self._measure(*examples_of(table, scored))

    def _apply(self, entry: Waiting | Labels | Expiry) -> None:
        for examples, published in self._join.apply(entry):
            chunks = self._windower.observe(examples, published)
            self._closed += (chunk.holdout for chunk in chunks if self._holdout)

    def _measure(self, examples: Table, scored: Scored) -> None:
        room = self._windower.model.settings.chunk_size - self._measured
        self._open.add(examples[:room], scored[:room])
        self._measured += len(examples)
        if len(examples) >= room:
            self._closed.append(self.remainder())
            self._open, self._measured = Outcomes(), 0
            self._measure(examples[room:], scored[room:])
