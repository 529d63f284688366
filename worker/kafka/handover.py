"""Taking over an assignment: fencing its last owner, and finding where that one stopped."""

import logging
import time
from contextlib import ExitStack, closing
from typing import NamedTuple

from confluent_kafka import Consumer

from sre.errors import SnapshotError, UserError
from sre.model import Model
from sre.model_file import unpack_model
from sre.options import Options
from worker.core.engine import Role
from worker.core.journal import Place
from worker.core.reconfigure import options_for_import, reconfigure
from worker.core.trainer import Trainer
from worker.kafka.cache import open_join
from worker.kafka.checkpoints import Checkpointer
from worker.kafka.positions import (
    Offsets,
    choose_first_positions,
    input_places,
    look_up,
    readable_positions,
)
from worker.kafka.recovery import read_committed, restore
from worker.kafka.store import Shelf, Store, Stored
from worker.kafka.topics import require_topic
from worker.kafka.transaction import Writer
from worker.settings import WorkerSettings

log = logging.getLogger("sre")


class Handover(NamedTuple):
    role: Role
    trainer: Trainer
    checkpointer: Checkpointer
    writer: Writer | None  # a worker with no partition writes nothing
    starts: Offsets  # of the partitions that this worker reads
    ends: Offsets  # of all the input partitions
    skipped: int  # records that retention deleted unread
    prediction_partitions: int
    journal_end: int
    checkpoint_end: int  # where the state topic goes on after the one that was restored
    version: int  # of the model that was last committed


def take_over(
    consumer: Consumer,
    given: set[Place],
    store: Store,
    settings: WorkerSettings,
    cleanup: ExitStack,
) -> Handover:
    cluster, application = store.cluster, settings.application
    places = input_places(cluster, settings)
    trains = (application.journal, 0) in given
    # The trainer reads every label itself, so the two topics need not be partitioned alike.
    owned = [
        place for place in places if (place in given if place[0] == settings.topic else trains)
    ]
    role = Role.FOLLOWER if not trains else Role.ALONE if owned == places else Role.TRAINER
    writer = None
    if owned or trains:
        # Named after a partition, so that its next owner ends a dead worker's transaction at once.
        lowest = min((n for topic, n in owned if topic == settings.topic), default="trainer")
        writer = cleanup.enter_context(closing(Writer(cluster, f"{application.name}.{lowest}")))

    joins = cleanup.enter_context(ExitStack())

    def equip(trainer: Trainer) -> bool:
        joins.close()
        if trains and (settings.labels or trainer.ledger.labels_topic):
            trainer.use_join(join := open_join(settings, trainer.ledger.identity))
            joins.callback(join.store.close)
        return trains

    journal_end = store.bounds(application.journal)[1]
    committed = read_committed(consumer, application.journal, places)
    trainer, origin, caught_up = restore(store, settings, committed, equip, role)
    ledger = trainer.ledger
    if role is Role.ALONE and not caught_up:
        role = Role.TRAINER
    checkpointer = Checkpointer(store, trainer, origin, role)
    if trains:
        if imported := store.latest(Shelf.IMPORTS, ledger.imports_offset):
            adopt(trainer, checkpointer, imported, settings.model_options)
        if not ledger.events and not committed.inputs:
            choose_first_positions(cluster, settings, trainer, places)
        elif settings.start_from and str(settings.start_from) != (ledger.start_from or "earliest"):
            log.warning("--start-from is for a first start; this one resumes where it stopped")
    check_mode(trainer, settings)

    ledger.positions |= committed.inputs
    firsts, ends = look_up(cluster.first_offsets, places), look_up(cluster.end_offsets, places)
    unread = [p for p in places if max(ledger.positions.get(p, 0), firsts[p]) < ends[p]]
    trainer.await_partitions((n for topic, n in unread if topic == settings.topic), journal_end)
    own_firsts = {place: firsts[place] for place in owned}
    starts, skipped = readable_positions(ledger.positions, own_firsts, ends, settings)
    outputs = require_topic(cluster, application.predictions)
    return Handover(
        role,
        trainer,
        checkpointer,
        writer,
        starts,
        ends,
        skipped,
        outputs,
        journal_end,
        origin.state_end if origin else 0,
        committed.marks.version,
    )


def open_import(stored: Stored, trainer: Trainer, options: Options) -> Model:
    """An imported model, as this trainer would run it."""
    try:
        model = unpack_model(stored.data)
    except SnapshotError as error:
        raise UserError(f"cannot open the imported model: {error}; import it again") from error
    if not trainer.is_new:
        options = options_for_import(model, trainer.model) | options
    return reconfigure(model, options, labels_seen=False)


def adopt(trainer: Trainer, checkpointer: Checkpointer, stored: Stored, options: Options) -> None:
    """Replace the trainer's model with an imported one. The old one goes into the history."""
    model = open_import(stored, trainer, options)
    checkpointer.archive()
    trainer.replace_model(model)
    trainer.ledger.imports_offset, trainer.ledger.learned_at = stored.end, time.time()
    log.info("took the imported model as version %d", trainer.model.version)


def check_mode(trainer: Trainer, settings: WorkerSettings) -> None:
    ledger = trainer.ledger
    if not settings.learn:
        if not trainer.model.ensemble.ready:
            raise UserError("--no-learn needs a trained model; `sre model import` one first")
    elif settings.labels:
        ledger.labels_topic = settings.labels.topic
    elif ledger.labels_topic:
        raise UserError(
            f"events are waiting for labels from {ledger.labels_topic}; pass that --labels-topic, "
            "or carry the model to another --name with `sre model export` and `import`"
        )
