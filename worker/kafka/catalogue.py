"""An application's stored models, as `sre model` sees them. It is safe beside running workers."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from sre.errors import SnapshotError, UserError
from sre.model import Model
from sre.model_file import pack_model, unpack_model
from sre.table import list_names
from worker.core.reconfigure import options_for_import, reconfigure
from worker.kafka.recovery import load
from worker.kafka.store import Shelf, Store, Stored
from worker.kafka.transaction import Writer


class Listing(NamedTuple):
    shelf: Shelf
    saved_at: float | None
    model: Model | SnapshotError


def listings(store: Store) -> Iterator[Listing]:
    """The history, oldest first, and then what `newest` gives."""
    for stored in store.snapshots(Shelf.HISTORY):
        yield _open(Shelf.HISTORY, stored)
    yield from newest(store)


def newest(store: Store) -> Iterator[Listing]:
    """The current model, then any import that no worker has taken yet."""
    taken = 0
    try:
        # Late labels would take the waiting events, so that model is as of its last checkpoint.
        if loaded := load(store, lambda trainer: not trainer.ledger.labels_topic):
            ledger, model = loaded.trainer.ledger, loaded.trainer.model
            taken = ledger.imports_offset
            if not loaded.trainer.is_new:
                yield Listing(Shelf.CURRENT, ledger.learned_at, model)
    except SnapshotError as error:
        yield Listing(Shelf.CURRENT, None, error)
    if stored := store.latest(Shelf.IMPORTS, taken):
        yield _open(Shelf.IMPORTS, stored)


def find(store: Store, version: int | None) -> Model:
    """The model with that version, or else the one that a worker would run now."""
    name = store.application.name
    if version is not None:
        for shelf, _, model in listings(store):
            if isinstance(model, Model) and model.version == version and shelf is not Shelf.IMPORTS:
                return model
        raise UserError(f"{name} keeps no version {version}; `sre model list` shows those it has")
    found = [listing.model for listing in newest(store)]
    if not found:
        raise UserError(f"{name} has no model yet; check --name")
    if isinstance(found[-1], SnapshotError):
        raise UserError(
            f"cannot open the model of {name}: {found[-1]}; `sre model list` shows earlier ones"
        )
    return found[-1]


def submit(store: Store, model: Model, replace: bool) -> None:
    """Leave a model for the trainer, which takes it at once, or when it next starts."""
    application = store.application
    for shelf, _, present in list(newest(store)):
        if not replace and (isinstance(present, SnapshotError) or present.learned.any()):
            raise UserError(f"{application.name} already has a model; add --replace to replace it")
        if shelf is Shelf.CURRENT and isinstance(present, Model):
            _check_fit(model, present)
    with closing(Writer(store.cluster, f"{application.name}.import")) as writer:
        writer.begin()
        writer.send_snapshot(application.state, Shelf.IMPORTS, pack_model(model))
        writer.commit()


def _check_fit(imported: Model, current: Model) -> None:
    """Refuse here what would otherwise stop a running worker, or blind it."""
    if current.columns and (lacking := set(imported.usual_columns) - set(current.columns)):
        raise UserError(
            f"that model needs fields that the current one has never seen ({list_names(lacking)}); "
            "check the file, or import it under a new --name"
        )
    copy = Model.from_state(imported.state())
    reconfigure(copy, options_for_import(imported, current), labels_seen=False, quiet=True)


def _open(shelf: Shelf, stored: Stored) -> Listing:
    try:
        return Listing(shelf, stored.timestamp, unpack_model(stored.data))
    except SnapshotError as error:
        return Listing(shelf, stored.timestamp, error)
