"""A model: the ensemble, the columns it knows, and the examples gathered for its next block."""

from dataclasses import asdict
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from sre.arrays import Ints
from sre.default.corrector import Corrector
from sre.default.learner import DefaultLearner
from sre.errors import SnapshotError, UserError
from sre.fields import Fields
from sre.learners import LEARNERS, Learner
from sre.options import Options, apply_options
from sre.scored import Scored
from sre.settings import FIXED_SETTINGS, LearnerSettings
from sre.table import Column, Table, in_order, join, list_names, presence

MAX_COLUMNS = 2000
FIRST_ROWS = 100  # The default preset learns these, and again each time that they have doubled.
SETTLED_ROWS = 1000  # A younger model's errors say nothing of how to correct it later.
HURRIED_BLOCKS = 3  # In a chunk, while the newest labels matter most.

Count = Annotated[int, Meta(ge=0, le=2**62)]


class ModelState(Struct):
    settings: LearnerSettings
    fields: Fields
    version: Count
    learned: list[Count]
    columns: Annotated[tuple[Column, ...], Meta(max_length=MAX_COLUMNS)]
    usual_columns: tuple[Column, ...]
    gathered: list[Table]
    ensemble: dict[str, np.ndarray]


class Model:
    def __init__(self, settings: LearnerSettings, fields: Fields) -> None:
        self.settings = settings
        self.fields = fields
        self.classes = len(fields.class_names)
        self.ensemble: Learner = LEARNERS[settings.preset](settings, self.classes)
        self.version = 0  # goes up with each block learned
        self.learned = np.zeros(self.classes, np.int64)  # rows of each class
        self.columns: tuple[Column, ...] = ()
        self.usual_columns: tuple[Column, ...] = ()  # with a value in most of the last block
        self.gathered: list[Table] = []
        self.gathered_rows = 0

    @classmethod
    def from_options(cls, options: Options) -> "Model":
        return cls(*apply_options(options, LearnerSettings(), Fields()))

    @property
    def options(self) -> Options:
        return asdict(self.settings) | asdict(self.fields)

    @property
    def early_rows(self) -> int | None:
        """The rows that it wants to learn as a block, if that is sooner than a chunk."""
        if not isinstance(self.ensemble, DefaultLearner):
            return None
        learned, size = int(self.learned.sum()), self.settings.chunk_size
        if 2 * learned < size:
            return max(FIRST_ROWS, learned)
        return self.hurried_rows if self.ensemble.hurried else None

    @property
    def hurried_rows(self) -> int:
        return max(FIRST_ROWS, self.settings.chunk_size // HURRIED_BLOCKS + 1)

    def score(self, table: Table) -> Scored:
        probabilities, predictions = self.ensemble.score(table.select(self.columns))
        rows = len(table)
        warming_up = np.full(rows, not self.ensemble.ready)
        return Scored(probabilities, predictions, np.full(rows, self.version), warming_up)

    def correct(self, scored: Scored, labels: Ints, corrector: Corrector) -> Scored:
        """The default preset corrects each row by the labels of those before it."""
        if isinstance(self.ensemble, DefaultLearner) and self.learned.sum() >= SETTLED_ROWS:
            rows = corrector.correct(scored.probabilities, labels)
            scored.predictions[rows] = self.ensemble.decide(scored.probabilities[rows])
        return scored

    def early_room(self, room: int) -> int:
        """`room` rows, or fewer if it should learn before it has that many more."""
        early = self.early_rows
        return room if early is None else min(room, max(1, early - self.gathered_rows))

    def take(self, examples: Table) -> None:
        """Gather labelled rows, and learn each time they fill a chunk. Nothing is held out."""
        while len(examples):
            size, rows = self.settings.chunk_size, self.gathered_rows
            if self.settings.preset != "paper":  # Early blocks do not move the chunks' ends.
                rows = (rows + int(self.learned.sum())) % size
            room = self.early_room(max(0, size - rows))
            self.gather(examples[:room])
            if len(examples) >= room:
                self.learn()
            examples = examples[room:]

    def gather(self, examples: Table) -> None:
        self.gathered.append(examples)
        self.gathered_rows += len(examples)

    def learn(self) -> None:
        """Learn the gathered examples as one block."""
        tables, self.gathered, self.gathered_rows = join(self.gathered), [], 0
        labels = np.concatenate([table.labels for table in tables])
        self._admit_columns(tables, len(labels))
        values = np.concatenate([table.select(self.columns) for table in tables])
        nominal = np.array([column.nominal for column in self.columns], np.bool_)
        self.ensemble.learn(values, labels, nominal)
        self.learned += np.bincount(labels, minlength=self.classes)
        self.version += 1

    def _admit_columns(self, tables: list[Table], rows: int) -> None:
        """Columns join in an order that depends on the block alone, not on how it was batched."""
        if all(t.columns == self.columns and not np.isnan(t.values).any() for t in tables):
            self.usual_columns = self.columns
            return
        present = presence(tables)
        # A field seen once teaches nothing, and one-off names would soon use up the room.
        new = [c for c in present.keys() - self.columns if present[c] >= min(2, rows)]
        new.sort(key=lambda column: (-present[column], column))
        self.columns += in_order(new[: MAX_COLUMNS - len(self.columns)])
        self.usual_columns = tuple(c for c in self.columns if 2 * present[c] > rows)

    def change(self, settings: LearnerSettings, fields: Fields) -> None:
        """Go on under other settings, or say which of them a trained model cannot take."""
        for name in FIXED_SETTINGS:
            if getattr(settings, name) != getattr(self.settings, name):
                raise UserError(f"{name} cannot change on a trained model; start a new one")
        stored = set(self.columns).union(*(table.columns for table in self.gathered))
        if excluded := [column for column in stored if not fields.is_feature(column.name)]:
            raise UserError(
                "--drop and --features cannot exclude what the model already stores "
                f"({list_names(excluded)}); start a new model under another --name"
            )
        was_nominal = self.fields.is_nominal
        if recast := [c for c in stored if fields.is_nominal(c.name) != was_nominal(c.name)]:
            raise UserError(
                f"--nominal cannot change for what the model stores ({list_names(recast)}); "
                "leave it as it was, or start a new model under another --name"
            )
        if settings != self.settings:
            self.ensemble = self.ensemble.from_state(settings, self.classes, self.ensemble.state())
        self.settings, self.fields = settings, fields

    def state(self) -> ModelState:
        return ModelState(
            self.settings,
            self.fields,
            self.version,
            self.learned.tolist(),
            self.columns,
            self.usual_columns,
            join(self.gathered),
            self.ensemble.state(),
        )

    @classmethod
    def from_state(cls, state: ModelState) -> "Model":
        model = cls(state.settings, state.fields)
        model.ensemble = model.ensemble.from_state(state.settings, model.classes, state.ensemble)
        if (
            len(state.learned) != model.classes
            or [column.nominal for column in state.columns] != state.ensemble["nominal"].tolist()
            or any(((t.labels < 0) | (t.labels >= model.classes)).any() for t in state.gathered)
        ):
            raise SnapshotError("it is damaged (its parts do not belong together)")
        model.version = state.version
        model.learned[:] = state.learned
        model.columns, model.usual_columns = state.columns, state.usual_columns
        for table in state.gathered:
            model.gather(table)
        return model
