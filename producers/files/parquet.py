"""Parquet, a few pages at a time."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet, types

from producers.files.batch import BATCH_ROWS, Batch, from_records, require_distinct
from sre.errors import UserError
from sre.values import as_category

_BUFFER_BYTES = 64 << 10  # for each column; without one, a whole row group is read at once
_PLAIN = types.is_primitive, types.is_string, types.is_large_string
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def read_parquet(stream: IO[bytes]) -> Iterator[Batch]:
    with tempfile.TemporaryFile() as copy:
        # The index is at the end, so a pipe or a gzip stream has to be put on disk first.
        if not (isinstance(stream, io.BufferedReader) and stream.seekable()):
            shutil.copyfileobj(stream, copy)
            stream = copy
        try:
            file = parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            yield from _batches(file)
        except pa.ArrowException as error:
            raise UserError(f"it is not sound Parquet ({error}); export it again") from error


def _batches(file: Any) -> Iterator[Batch]:
    schema = file.schema_arrow
    require_distinct(schema.names)
    # Parquet itself keeps only text categories; pandas notes the others.
    described = (schema.pandas_metadata or {}).get("columns", [])
    categorical = {c["field_name"] for c in described if c["pandas_type"] == "categorical"}
    categorical |= {column.name for column in schema if types.is_dictionary(column.type)}
    kept = [column for column in schema if not column.name.startswith("__index_level_")]
    for arrow in file.iter_batches(BATCH_ROWS, use_threads=False):
        columns = {c.name: _values(arrow[c.name], c.name in categorical) for c in kept}
        if any(types.is_nested(column.type) for column in kept):
            rows = zip(*columns.values(), strict=True)
            yield from from_records([dict(zip(columns, row, strict=True)) for row in rows])
        elif len(arrow):
            yield Batch(dict(columns), len(arrow))


def _values(array: Any, categorical: bool) -> list[Any]:
    if types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if types.is_duration(array.type):
        ticks = _TICKS_PER_SECOND[array.type.unit]
        return [None if n is None else n / ticks for n in array.cast(pa.int64()).to_pylist()]
    if types.is_temporal(array.type):
        array = array.cast(pa.string())
    values = _as_list(array)
    if categorical:
        return list(map({value: as_category(value) for value in set(values)}.get, values))
    return values


def _as_list(array: Any) -> list[Any]:
    """Arrow makes an object for each value on its way to Python, which NumPy does without."""
    if not any(is_plain(array.type) for is_plain in _PLAIN):
        return list(array.to_pylist(maps_as_pydicts="lossy"))
    values = array.drop_null().to_numpy(zero_copy_only=False)
    if array.null_count:
        present, values = values, np.full(len(array), None)
        values[array.is_valid().to_numpy(zero_copy_only=False)] = present
    return list(values.tolist())
