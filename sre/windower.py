"""Cuts labelled rows into chunks: the first 70% of each is learned, and the rest tests it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from msgspec import Struct, field

from sre.arrays import Ints
from sre.default.learner import DefaultLearner
from sre.metrics import Tally
from sre.model import Count, Model
from sre.publisher import Publisher
from sre.scored import Scored
from sre.table import Table

TRAINING_SHARE = 0.7


class Chunk(Struct, frozen=True):
    """How a chunk was predicted. The tallies leave out rows that were scored while warming up."""

    number: Count
    model_version: Count
    rows: Count
    positives: Count
    holdout: Tally
    prequential: Tally
    drift: bool = False

    def report(self, class_names: tuple[str, ...]) -> dict[str, Any]:
        return {
            "chunk": self.number,
            "model_version": self.model_version,
            "rows": self.rows,
            "positives": self.positives,
            "drift": self.drift,
            "holdout": self.holdout.metrics(class_names),
            "prequential": self.prequential.metrics(class_names),
        }


class Outcomes(Struct):
    """The labels of a chunk's rows so far, and what was said about each."""

    labels: list[Ints] = field(default_factory=list)
    scored: list[Scored] = field(default_factory=list)

    def add(self, table: Table, scored: Scored) -> None:
        self.labels.append(table.labels)
        self.scored.append(scored)

    def tally(self, classes: int) -> Tally:
        if not self.labels:
            nothing = np.empty(0, np.int64)
            return Tally.of(nothing, nothing, np.empty(0), classes)
        labels, scored = np.concatenate(self.labels), Scored.join(self.scored)
        counted = ~scored.warming_up
        return Tally.of(
            labels[counted], scored.predictions[counted], scored.scores[counted], classes
        )


class OpenChunk(Struct):
    """The chunk being filled. It keeps its size if the setting changes meanwhile."""

    number: Count
    size: Count
    rows: Count = 0
    positives: Count = 0
    holdout: Outcomes = field(default_factory=Outcomes)
    prequential: Outcomes = field(default_factory=Outcomes)
    drift: bool = False  # found in what was learned during this chunk

    def __post_init__(self) -> None:
        if self.rows >= self.size:
            raise ValueError("the open chunk is overfull")

    @property
    def training_size(self) -> int:
        return max(1, round(self.size * TRAINING_SHARE))

    @property
    def in_holdout(self) -> bool:
        return self.rows >= self.training_size

    @property
    def room(self) -> int:
        """Labelled rows until the model learns or the chunk closes."""
        return (self.size if self.in_holdout else self.training_size) - self.rows


class Windower:
    """Results depend on the order of the rows alone, never on how they were batched."""

    def __init__(self, model: Model, chunk: OpenChunk | None = None) -> None:
        self.model = model
        self.chunk = chunk or OpenChunk(1, model.settings.chunk_size)
        self.timer: Callable[[], AbstractContextManager[Any]] = nullcontext  # wraps each learning
        self._publisher = Publisher()
        self.reset_regret()

    @property
    def _watcher(self) -> DefaultLearner | None:
        """The learner, if it watches the published scores and may want to learn early."""
        learner = self.model.ensemble
        return learner if isinstance(learner, DefaultLearner) else None

    def reset_regret(self) -> None:
        """Count from here the holdout errors that scoring with the present model will cost.

        Each class has its own count, as fewer false alarms would otherwise hide missed positives.
        """
        self.regret, self._regret_version = np.zeros(self.model.classes), self.model.version

    def feed(self, table: Table) -> tuple[Scored, list[Chunk]]:
        """Score each row with the model as it stands when its turn comes, then observe it."""
        parts, closed = [], []
        for piece in self.pieces(table):
            parts.append(self._publisher.publish(self.model, piece, inline_labels=True))
            closed += self.observe(*examples_of(piece, parts[-1]))
        return Scored.join(parts), closed

    def pieces(self, table: Table) -> Iterator[Table]:
        """The rows, cut wherever the model may learn. Observe each piece before taking the next."""
        labelled = table.labelled()
        start = seen = 0
        while start < len(table):
            seen += self._rows_until_learning()
            stop = labelled[seen - 1] + 1 if seen <= len(labelled) else len(table)
            yield table[start:stop]
            start = stop

    def observe(self, examples: Table, published: Scored) -> list[Chunk]:
        """Take labelled rows that are already scored, and return the chunks that they close."""
        closed = []
        start = 0
        while start < len(examples):
            chunk, learning = self.chunk, not self.chunk.in_holdout
            room = self.model.early_room(chunk.room) if learning else chunk.room
            rows = slice(start, start + (min(room, self._rows_until_look()) if learning else room))
            self._add(examples[rows], published[rows])
            due = rows.stop - start == room or (self._watcher and self._watcher.surprised)
            if learning and due and rows.stop <= len(examples):
                self._learn()
            if self.chunk.rows == self.chunk.size:
                closed.append(self._close())
            start = rows.stop
        return closed

    def flush(self) -> list[Chunk]:
        """Learn what has gathered, and close the chunk early."""
        if not self.chunk.rows:
            return []
        if self.model.gathered:
            self._learn()
        return [self._close()]

    def chunk_so_far(self) -> Chunk:
        chunk, classes = self.chunk, self.model.classes
        tallies = chunk.holdout.tally(classes), chunk.prequential.tally(classes)
        return Chunk(
            chunk.number, self.model.version, chunk.rows, chunk.positives, *tallies, chunk.drift
        )

    def _learn(self) -> None:
        drifts = self.model.ensemble.drifts
        with self.timer():
            self.model.learn()
        self.chunk.drift |= self.model.ensemble.drifts > drifts

    def _close(self) -> Chunk:
        closed = self.chunk_so_far()
        self.chunk = OpenChunk(closed.number + 1, self.model.settings.chunk_size)
        return closed

    def _afresh(self, examples: Table, published: Scored) -> Scored:
        """What the frozen model says. A published score may be corrected, or an older model's."""
        current = (published.versions == self.model.version).all()
        if current and not self._watcher:
            return published
        scored = self.model.score(examples)
        if current:
            return scored
        counted = published.versions >= self._regret_version
        labels = examples.labels
        extra = (published.predictions != labels) * 1.0 - (scored.predictions != labels)
        self.regret = np.maximum(
            self.regret + np.bincount(labels, extra * counted, len(self.regret)), 0
        )
        return scored

    def _rows_until_learning(self) -> int:
        """The fewest that it can take. In a holdout, some are in the next chunk."""
        chunk = self.chunk
        if not chunk.in_holdout:
            return min(self.model.early_room(chunk.room), self._rows_until_look())
        if self.model.early_rows:  # It may learn at any point of the next chunk.
            return chunk.room
        training = OpenChunk(0, self.model.settings.chunk_size).room
        return chunk.room + min(training, self._rows_until_look(after=chunk.room))

    def _rows_until_look(self, after: int = 0) -> int:
        """Wherever a hurried learner would learn, a calm one looks whether it is surprised."""
        step = self.model.hurried_rows
        return step - (self.model.gathered_rows + after) % step if self._watcher else sys.maxsize

    def _add(self, examples: Table, published: Scored) -> None:
        chunk = self.chunk
        chunk.prequential.add(examples, published)
        if chunk.in_holdout:
            chunk.holdout.add(examples, self._afresh(examples, published))
        if not (chunk.in_holdout and self.model.settings.preset == "paper"):
            self.model.gather(examples)
        if self._watcher:
            self._watcher.notice(published.probabilities, examples.labels)
        chunk.rows += len(examples)
        chunk.positives += int(np.count_nonzero(examples.labels))


def examples_of(table: Table, scored: Scored) -> tuple[Table, Scored]:
    """The labelled rows, and what was said about them."""
    labelled = table.labelled()
    return (table, scored) if len(labelled) == len(table) else (table[labelled], scored[labelled])
