"""When the trainer writes its state, and trimming the logs behind it."""

import time
from datetime import UTC, datetime, timedelta

from sre.model_file import pack_model
from sre.snapshot import pack
from worker.core.engine import Role
from worker.core.trainer import Trainer
from worker.kafka.recovery import Origin
from worker.kafka.store import Shelf, Store
from worker.kafka.transaction import Receipt, Writer

MAX_WORK_SECONDS = 1.0  # since the last checkpoint: it bounds the time to restore
MAX_AGE_SECONDS = 60.0
SHARING_SECONDS = 3.0  # how stale other workers' models may get
SHARING_REGRET = 6  # or how many errors on one class of the holdouts their staleness may cost
ARCHIVE_EVERY = timedelta(hours=6)
HISTORY_SPAN = timedelta(days=7)


class Checkpointer:
    def __init__(self, store: Store, trainer: Trainer, origin: Origin | None, role: Role) -> None:
        self._store, self._trainer, self._role = store, trainer, role
        self._previous = origin
        self._to_archive: list[bytes] = []
        self._written: tuple[Receipt, int] | None = None
        self._mark()
        # Settings apply from a checkpoint on, so one goes into a shift's first transaction. A new
        # application on its own waits for something else to commit.
        self._wanted, self._owed = True, role is Role.TRAINER or trainer.ledger.events > 0

    def _mark(self) -> None:
        self._at = time.monotonic()
        self._version = self._trainer.model.version
        self._journal_offset = self._trainer.ledger.journal_offset
        self._saved_milestones = self._milestones
        self._trainer.windower.reset_regret()
        self.work_seconds = 0.0
        self._wanted = self._owed = False

    @property
    def _milestones(self) -> tuple[object, ...]:
        """What a restart, or a follower, can learn from a checkpoint alone."""
        ledger = self._trainer.ledger
        return ledger.topic, ledger.start_from, ledger.imports_offset, ledger.events > 0

    @property
    def _behind(self) -> bool:
        """Whether the journal has grown since the last checkpoint."""
        return self._trainer.ledger.journal_offset > self._journal_offset

    @property
    def _able(self) -> bool:
        return self._role.trains and not self._trainer.rebuilding

    @property
    def due(self) -> bool:
        """Whether a checkpoint is worth a transaction of its own."""
        trainer, age = self._trainer, time.monotonic() - self._at
        if not self._able:
            return False
        learned = trainer.model.version != self._version
        stale = (
            age > SHARING_SECONDS
            or trainer.windower.regret.max() > SHARING_REGRET
            or trainer.model.version >= 2 * self._version  # a young model gains with every block
        )
        return (
            self._owed
            or self._archive_due
            or self._milestones != self._saved_milestones
            or (learned and stale and self._role is Role.TRAINER)
            or (self.work_seconds > MAX_WORK_SECONDS and (learned or trainer.join is not None))
            or (self._behind and age > MAX_AGE_SECONDS)
        )

    @property
    def wanted(self) -> bool:
        """Whether one should go into the transaction that is being written."""
        return self.due or (self._able and self._wanted)

    @property
    def _archive_due(self) -> bool:
        since = time.time() - self._trainer.ledger.archived_at
        return since > ARCHIVE_EVERY.total_seconds() and self._trainer.model.ensemble.ready

    def wind_up(self) -> None:
        """Have the next commit leave nothing to replay."""
        if self._able:
            self._wanted = True
            self._owed |= self.archive() or self._behind

    def archive(self) -> bool:
        """Put the model as it stands into the history. False if it is there already."""
        model, ledger = self._trainer.model, self._trainer.ledger
        if self._archive_due or (model.ensemble.ready and model.version != ledger.archived_version):
            self._to_archive.append(pack_model(model))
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
        self._written = receipt, self._trainer.ledger.journal_needed_from
        self._mark()

    def committed(self) -> None:
        """Trim. The previous checkpoint stays, as another worker may be reading it."""
        if self._written is None:
            return
        (receipt, needed_from), self._written = self._written, None
        store, application, trainer = self._store, self._store.application, self._trainer
        if trainer.join:
            trainer.join.store.save(self._journal_offset)
        if self._previous:
            store.trim(application.state, Shelf.CURRENT, self._previous.state_start)
            store.trim(application.journal, 0, self._previous.journal)
        self._previous = Origin(receipt.offsets[0], receipt.offsets[-1] + 1, needed_from)
        if trainer.ledger.imports_offset:
            store.trim(application.state, Shelf.IMPORTS, trainer.ledger.imports_offset)
        if self._to_archive:
            self._to_archive = []
            expiry = datetime.now(UTC) - HISTORY_SPAN
            oldest = store.cluster.offsets_at(application.state, [Shelf.HISTORY], expiry)
            store.trim(application.state, Shelf.HISTORY, oldest[Shelf.HISTORY])
