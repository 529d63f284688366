"""A model as bytes, and in a file."""

import os
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from sre.errors import SnapshotError, UserError
from sre.model import Model, ModelState
from sre.snapshot import pack, unpack


class Snapshot(Struct, kw_only=True):
    """A model file. The worker and the estimator extend it with what only they need."""

    model: ModelState


def pack_model(model: Model) -> bytes:
    return pack(Snapshot(model=model.state()))


def unpack_model(data: bytes) -> Model:
    return Model.from_state(unpack(data, Snapshot).model)


AnySnapshot = TypeVar("AnySnapshot", bound=Snapshot)


def read_model_file(
    path: str | os.PathLike[str], kind: type[AnySnapshot]
) -> tuple[Model, AnySnapshot]:
    try:
        snapshot = unpack(Path(path).read_bytes(), kind)
        return Model.from_state(snapshot.model), snapshot
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except SnapshotError as error:
        raise SnapshotError(f"cannot open {path}: {error}") from error
