"""Where the trainer keeps waiting events on its own disk."""

import sqlite3
from itertools import count
from pathlib import Path

from platformdirs import user_cache_path

from sre.errors import UserError
from sre.late.join import Join
from sre.late.store import WaitingStore
from worker.settings import WorkerSettings


def open_join(settings: WorkerSettings, identity: str) -> Join:
    """The first of the application's files that no other process has open."""
    folder = (
        settings.state_dir or user_cache_path("sre-stream")
    ) / f"{settings.application.name}.waiting"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds users' rows
        stores = (_open(folder / f"{number}.sqlite", identity) for number in count())
        return Join(next(filter(None, stores)))
    except (OSError, sqlite3.Error) as error:
        raise UserError(
            f"cannot keep waiting events in {folder} ({error}); check --state-dir"
        ) from error


def _open(path: Path, identity: str) -> WaitingStore | None:
    try:
        return WaitingStore(path, identity)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return None
    # It is damaged, and Kafka can rebuild it.
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink()
    return WaitingStore(path, identity)
