"""The stored form of models and journal entries: a checked header, then msgpack.

Arrays are stored as `[dtype, shape, raw bytes]`. Nothing stored is ever executed.
"""

import os
import struct
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import msgspec
import numpy as np

from sre.errors import SnapshotError, UserError

FORMAT_VERSION = 1

_MAGIC = b"SREs"
_HEADER = struct.Struct("<4sHI")  # magic, format version, CRC-32 of the rest
_DTYPES = {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"}

T = TypeVar("T")


def pack(content: object) -> bytes:
    body = msgspec.msgpack.encode(content, enc_hook=_pack_array)
    return _HEADER.pack(_MAGIC, FORMAT_VERSION, crc32(body)) + body


def unpack(data: bytes, kind: type[T]) -> T:
    """Open what `pack` made, or raise SnapshotError."""
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise SnapshotError("it is not in sre-stream's format")
    _, version, checksum = _HEADER.unpack_from(data)
    if version > FORMAT_VERSION:
        raise SnapshotError(
            f"it has format {version} and this release reads up to {FORMAT_VERSION}: "
            "upgrade sre-stream"
        )
    body = memoryview(data)[_HEADER.size :]
    if version < 1 or crc32(body) != checksum:
        raise SnapshotError("it is damaged or cut short (its checksum is wrong)")
    try:
        return msgspec.msgpack.decode(body, type=kind, dec_hook=_unpack_array)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise SnapshotError(f"it is damaged ({error})") from error


def write_file(
    path: str | os.PathLike[str], data: bytes | Iterable[bytes], mode: int = 0o600
) -> None:
    """Replace a file in one step. By default only its owner can read it: models hold real rows."""
    target = Path(path).resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".sre-") as folder:
            (draft := Path(folder, "draft")).touch(mode)
            with draft.open("wb") as file:
                file.writelines([data] if isinstance(data, bytes) else data)
                file.flush()
                os.fsync(file)
            os.replace(draft, target)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error


def _pack_array(array: np.ndarray) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def _unpack_array(_: type, stored: Any) -> np.ndarray:
    dtype, shape, data = stored
    if dtype not in _DTYPES:
        raise ValueError("an array has an unknown type")
    return np.frombuffer(data, dtype).reshape(shape).copy()
