"""The trainer: a fold over the journal, so that its state is a snapshot and an offset."""

from collections.abc import Iterable
from uuid import uuid4

from msgspec import Struct, field, structs

from sre.errors import SnapshotError, UserError
from sre.late.entries import Expiry, Labels, Waiting
from sre.late.feed import FeedClock
from sre.late.join import Join, Tallies
from sre.model import Count, Model
from sre.model_file import Snapshot
from sre.options import Options
from sre.publisher import Publisher
from sre.scored import Scored
from sre.table import Table
from sre.windower import Chunk, OpenChunk, Windower
from worker.core.journal import Entry, Examples, Flush, Place, Progress
from worker.core.reconfigure import reconfigure

# The rolling window reaches back until it holds enough positives to mean something.
WINDOW_CHUNKS = 10
WINDOW_POSITIVES = 200
WINDOW_MAX_ROWS = 250_000


class Ledger(Struct):
    """How far an application has got."""

    topic: str
    identity: str = field(default_factory=lambda: uuid4().hex)  # a name can be used again
    start_from: str | None = None
    positions: dict[Place, Count] = field(default_factory=dict)  # the next offset to read
    journal_offset: Count = 0  # the next entry to learn from
    imports_offset: Count = 0  # imported models before this one have been taken
    events: Count = 0  # ever scored
    event_time: int = 0  # of the last of them, in milliseconds
    reported: Count = 0  # the last chunk whose metrics are published
    learned_at: float | None = None  # when the model last changed, in Unix time
    archived_at: float = 0.0  # when a model last went into the history
    archived_version: Count = 0
    labels_topic: str | None = None
    feed: FeedClock = field(default_factory=FeedClock)
    publisher: Publisher = field(default_factory=Publisher)  # as the last to commit left it
    waiting_since: Count | None = None  # the journal offset that rebuilds the waiting events

    @property
    def journal_needed_from(self) -> int:
        return self.journal_offset if self.waiting_since is None else self.waiting_since


class SharedModel(Snapshot):
    """The part of a checkpoint that followers read."""

    ledger: Ledger


class Checkpoint(SharedModel):
    chunk: OpenChunk
    window: list[Chunk]


class Trainer:
    def __init__(self, model: Model, ledger: Ledger) -> None:
        self.windower = Windower(model, OpenChunk(ledger.reported + 1, model.settings.chunk_size))
        self.ledger = ledger
        self.window: list[Chunk] = []
        self.join: Join | None = None
        self.cursor = ledger.journal_offset  # the next entry to read
        self.lagging: dict[int, int] = {}  # partitions that are behind, and the time they are at
        self._lagging_since = 0
        self._unreported: list[Chunk] = []

    @classmethod
    def from_checkpoint(cls, checkpoint: SharedModel) -> "Trainer":
        trainer = cls(Model.from_state(checkpoint.model), checkpoint.ledger)
        if isinstance(checkpoint, Checkpoint):
            trainer.windower.chunk, trainer.window = checkpoint.chunk, checkpoint.window
        return trainer

    @property
    def model(self) -> Model:
        return self.windower.model

    @property
    def is_new(self) -> bool:
        """Whether it has neither scored an event nor been given a model."""
        return not self.ledger.events and not self.model.learned.any()

    @property
    def has_reports(self) -> bool:
        return bool(self._unreported)

    @property
    def horizon(self) -> int:
        """The record time up to which the events of every partition have come."""
        return min(self.lagging.values(), default=self.ledger.event_time)

    @property
    def rebuilding(self) -> bool:
        """Whether the join is still reading entries that the model has learned from already."""
        return self.cursor < self.ledger.journal_offset

    def await_partitions(self, unread: Iterable[int], journal_end: int) -> None:
        """Until its new owner reports, a partition with unread events may hold the oldest of all.

        What the journal says of it so far is out of date.
        """
        self.lagging, self._lagging_since = dict.fromkeys(unread, 0), journal_end

    def use_join(self, join: Join) -> None:
        """Go on from the join's saved state if the journal can update it, or else rebuild it."""
        ledger, saved = self.ledger, join.store.offset
        self.join, self.cursor = join, ledger.journal_needed_from
        if saved is not None and self.cursor <= saved <= ledger.journal_offset:
            self.cursor = saved
        else:
            join.store.clear()

    def read(self, entry: Entry, offset: int) -> None:
        """Take an entry of the journal."""
        self.move_to(offset)
        if not self.rebuilding:
            self.apply(entry)
        elif self.join and isinstance(entry, Waiting | Labels | Expiry):
            self.join.apply(entry, offset)
            self.join.tallies = Tallies()
        self.move_to(offset + 1)

    def move_to(self, offset: int) -> None:
        self.cursor = max(self.cursor, offset)
        self.ledger.journal_offset = max(self.ledger.journal_offset, offset)

    def apply(self, entry: Entry) -> None:
        if isinstance(entry, Progress):
            self.note(entry)
        elif isinstance(entry, Examples):
            self._observe(entry.table, entry.published)
        elif isinstance(entry, Flush):
            if entry.chunk == self.windower.chunk.number:
                self.close(self.windower.flush())
        elif self.join is None:
            raise UserError("another worker has --labels-topic; give every worker the same options")
        else:
            for examples, published in self.join.apply(entry, self.cursor):
                self._observe(examples, published)

    def note(self, progress: Progress) -> None:
        ledger, clock = self.ledger, progress.clock
        ledger.positions |= progress.positions
        ledger.events += progress.events
        ledger.event_time = max(ledger.event_time, clock.time)
        self.note_reported(progress.reported)
        ledger.feed = progress.feed or ledger.feed
        ledger.publisher = progress.publisher or ledger.publisher
        for partition in clock.partitions if self.cursor >= self._lagging_since else ():
            if clock.behind:
                self.lagging[partition] = clock.time
            else:
                self.lagging.pop(partition, None)

    def note_reported(self, number: int) -> None:
        """The metrics of the chunks up to this one are published."""
        self.ledger.reported = max(self.ledger.reported, number)
        self._unreported = [chunk for chunk in self._unreported if chunk.number > number]

    def close(self, chunks: list[Chunk]) -> None:
        if not chunks:
            return
        self._unreported += (chunk for chunk in chunks if chunk.number > self.ledger.reported)
        self.window += chunks
        rows = positives = kept = 0
        for chunk in reversed(self.window):
            rows, positives, kept = rows + chunk.rows, positives + chunk.positives, kept + 1
            if rows >= WINDOW_MAX_ROWS or (kept >= WINDOW_CHUNKS and positives >= WINDOW_POSITIVES):
                break
        self.window = self.window[-kept:]

    def take_reports(self) -> list[Chunk]:
        """The chunks whose metrics are not published yet. The caller must publish them."""
        chunks, self._unreported = self._unreported, []
        if chunks:
            self.ledger.reported = chunks[-1].number
        return chunks

    def reconfigure(self, options: Options, quiet: bool) -> None:
        self.windower.model = reconfigure(self.model, options, labels_seen=True, quiet=quiet)
        self.windower.reset_regret()
        if not self.windower.chunk.rows:
            self.windower.chunk.size = self.model.settings.chunk_size

    def replace_model(self, model: Model) -> None:
        """Go on with another model, under a new version number and from an empty chunk."""
        model.version = self.model.version + 1
        self.windower.model = model
        self.windower.chunk = OpenChunk(self.windower.chunk.number, model.settings.chunk_size)
        self.windower.reset_regret()
        self.window = []

    def checkpoint(self) -> Checkpoint:
        if self.join:
            self.ledger.waiting_since = self.join.store.oldest_needed()
        ledger = structs.replace(self.ledger)
        return Checkpoint(ledger, self.windower.chunk, self.window, model=self.model.state())

    def _observe(self, examples: Table, published: Scored) -> None:
        if published.probabilities.shape != (len(examples), self.model.classes):
            raise SnapshotError("its examples belong to another model")
        self.close(self.windower.observe(examples, published))
