"""The trainer: a fold over the journal, so that its state is a snapshot and an offset."""

from msgspec import Struct, field, structs

from sre.errors import SnapshotError
from sre.model import Count, Model, Snapshot
from sre.options import Options
from sre.windower import Chunk, OpenChunk, Windower
from worker.core.journal import Entry, Examples
from worker.core.reconfigure import reconfigure

# The rolling window reaches back until it holds enough positives to mean something.
WINDOW_CHUNKS = 10
WINDOW_POSITIVES = 200
WINDOW_MAX_ROWS = 250_000


class Ledger(Struct):
    """How far an application has got."""

    topic: str
    start_from: str | None = None
    positions: dict[Count, Count] = field(default_factory=dict)  # next offset, by input partition
    journal_offset: Count = 0  # next entry to apply
    imports_offset: Count = 0  # imported models before this one have been taken
    events: Count = 0  # ever scored
    reported: Count = 0  # the last chunk whose metrics are published
    learned_at: float | None = None  # when the model last changed, in Unix time
    archived_at: float = 0.0  # when a model last went into the history
    archived_version: Count = 0


class Checkpoint(Snapshot):
    chunk: OpenChunk
    window: list[Chunk]
    ledger: Ledger


class Trainer:
    def __init__(
        self,
        model: Model,
        ledger: Ledger,
        chunk: OpenChunk | None = None,
        window: list[Chunk] | None = None,
    ) -> None:
        first = OpenChunk(ledger.reported + 1, model.settings.chunk_size)
        self.windower = Windower(model, chunk or first)
        self.ledger = ledger
        self.window = window or []
        self._unreported: list[Chunk] = []

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> "Trainer":
        model = Model.from_state(checkpoint.model)
        return cls(model, checkpoint.ledger, checkpoint.chunk, checkpoint.window)

    @property
    def model(self) -> Model:
        return self.windower.model

    @property
    def has_reports(self) -> bool:
        return bool(self._unreported)

    def apply(self, entry: Entry) -> None:
        if isinstance(entry, Examples):
            if entry.published.probabilities.shape != (len(entry.table), self.model.classes):
                raise SnapshotError("its examples belong to another model")
            self.close(self.windower.observe(entry.table, entry.published))
        else:
            self.ledger.positions |= entry.positions
            self.ledger.events += entry.events
            self.ledger.reported = max(self.ledger.reported, entry.reported)
            self._unreported = [c for c in self._unreported if c.number > self.ledger.reported]

    def close(self, chunks: list[Chunk]) -> None:
        if not chunks:
            return
        self._unreported += chunks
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
        model = self.windower.model = reconfigure(
            self.model, options, labels_seen=True, quiet=quiet
        )
        if not self.windower.chunk.rows:
            self.windower.chunk.size = model.settings.chunk_size

    def replace_model(self, model: Model) -> None:
        """Go on with another model, under a new version number and from an empty chunk."""
        model.version = self.model.version + 1
        self.windower.model = model
        self.windower.chunk = OpenChunk(self.windower.chunk.number, model.settings.chunk_size)
        self.window = []

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(
            self.windower.chunk, self.window, structs.replace(self.ledger), model=self.model.state()
        )
