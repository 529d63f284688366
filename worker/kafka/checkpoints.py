"""When the trainer writes its state, and trimming the logs behind it."""

import time
from datetime import UTC, datetime, timedelta

from sre.model import Snapshot
from sre.snapshot import pack
from worker.core.trainer import Trainer
from worker.kafka.recovery import Origin
from worker.kafka.store import Shelf, Store
from worker.kafka.transaction import Receipt, Writer

MAX_REPLAY_SECONDS = 1.0  # of work since the last checkpoint: it bounds the time to restore
MAX_AGE_SECONDS = 60.0
SHARING_SECONDS = 1.0  # how stale other workers' models may get
ARCHIVE_EVERY = timedelta(hours=6)
HISTORY_SPAN = timedelta(days=7)


class Checkpointer:
    def __init__(self, store: Store, trainer: Trainer, origin: Origin | None, shared: bool) -> None:
        self._store = store
        self._trainer = trainer
        self._previous = origin
        self._shared = shared
        self._to_archive: list[bytes] = []
        self._written: tuple[Receipt, int] | None = None
        self._mark()
        # Settings apply from a checkpoint on, so one goes into the first transaction.
        self.requested = True

    def _mark(self) -> None:
        self._at = time.monotonic()
        self._version = self._trainer.model.version
        self._journal_offset = self._trainer.ledger.journal_offset
        self.work_seconds = 0.0
        self.requested = False

    @property
    def behind(self) -> bool:
        """Whether the journal has grown since the last checkpoint."""
        return self._trainer.ledger.journal_offset > self._journal_offset

    @property
    def due(self) -> bool:
        age = time.monotonic() - self._at
        learned = self._trainer.model.version != self._version
        pressing = self.work_seconds > MAX_REPLAY_SECONDS or (
            self._shared and age > SHARING_SECONDS
        )
        return (
            (learned and pressing) or (self.behind and age > MAX_AGE_SECONDS) or self._archive_due
        )

    @property
    def _archive_due(self) -> bool:
        since = time.time() - self._trainer.ledger.archived_at
        return since > ARCHIVE_EVERY.total_seconds() and self._trainer.model.ensemble.ready

    def archive(self) -> bool:
        """Put the model as it stands into the history. False if it is there already."""
        model, ledger = self._trainer.model, self._trainer.ledger
        if self._archive_due or (model.ensemble.ready and model.version != ledger.archived_version):
            self._to_archive.append(pack(Snapshot(model=model.state())))
            ledger.archived_at, ledger.archived_version = time.time(), model.version
            return True
        return False

    def write(self, writer: Writer) -> None:
        if self._archive_due:
            self.archive()
        topic = self._store.application.state
        for data in self._to_archive:
            writer.send_snapshot(topic, Shelf.HISTORY, data)
        receipt = writer.send_snapshot(topic, Shelf.CURRENT, pack(self._trainer.checkpoint()))
        self._written = receipt, self._trainer.ledger.journal_offset
        self._mark()

    def trim(self) -> None:
        """After a commit. The previous checkpoint stays, as another worker may be reading it."""
        if self._written is None:
            return
        (receipt, journal_offset), self._written = self._written, None
        store, application = self._store, self._store.application
        if self._previous:
            store.trim(application.state, Shelf.CURRENT, self._previous.state_start)
            store.trim(application.journal, 0, self._previous.journal)
        self._previous = Origin(receipt.offsets[0], receipt.offsets[-1] + 1, journal_offset)
        store.trim(application.state, Shelf.IMPORTS, self._trainer.ledger.imports_offset)
        if self._to_archive:
            self._to_archive = []
            expiry = datetime.now(UTC) - HISTORY_SPAN
            oldest = store.cluster.offsets_at(application.state, [Shelf.HISTORY], expiry)
            store.trim(application.state, Shelf.HISTORY, oldest[Shelf.HISTORY])
