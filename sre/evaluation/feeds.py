"""How rows reach a learner when each label is known as soon as its row is scored."""

from operator import attrgetter

import numpy as np

from sre.evaluation.entrants import Entrant
from sre.metrics import Tally
from sre.model import Model
from sre.table import Table, join
from sre.windower import OpenChunk, Windower


class ByBlocks:
    """As in the worker."""

    def __init__(self, model: Model, protocol: str) -> None:
        self._windower, self._tally_of = Windower(model), attrgetter(protocol)

    def feed(self, table: Table) -> list[Tally]:
        """Returns the tallies of the chunks that these rows close."""
        return list(map(self._tally_of, self._windower.feed(table)[1]))

    def remainder(self) -> Tally:
        tally: Tally = self._tally_of(self._windower.chunk_so_far())
        return tally


class ByRows:
    """An online learner learns each row at once. It is measured on the same rows as the others."""

    def __init__(self, model: Entrant) -> None:
        self._model, self._warming_up = model, True
        self._chunk = OpenChunk(1, model.settings.chunk_size)
        self._waiting: list[Table] = []  # So that results do not depend on how rows are batched.

    def feed(self, table: Table) -> list[Tally]:
        examples, closed = table[table.labelled()], []
        while len(examples):
            chunk, room = self._chunk, self._chunk.room
            self._waiting.append(examples[:room])
            chunk.rows += len(self._waiting[-1])
            examples = examples[room:]
            if chunk.rows == chunk.training_size:  # Where a block learner would learn.
                self._run_waiting()
                self._warming_up = not self._model.learner.ready
            if chunk.rows == chunk.size:
                closed.append(self.remainder())
                self._chunk = OpenChunk(chunk.number + 1, chunk.size)
        return closed

    def remainder(self) -> Tally:
        self._run_waiting()
        return self._chunk.prequential.tally(self._model.classes)

    def _run_waiting(self) -> None:
        if not self._waiting:
            return
        tables, self._waiting = join(self._waiting), []
        columns = tuple(dict.fromkeys(column for table in tables for column in table.columns))
        values = np.concatenate([table.select(columns) for table in tables])
        examples = Table(columns, values, np.concatenate([table.labels for table in tables]))
        scored = self._model.test_then_train(examples, self._warming_up)
        self._chunk.prequential.add(examples, scored)
