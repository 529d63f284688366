"""What the estimator is given, as tables: arrays, data frames or lists of dicts."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from sre.errors import UserError
from sre.fields import Fields
from sre.records import read_records, tabulate
from sre.table import UNLABELLED, Column, Table

NUMERIC_KINDS = "biuf"
_CATEGORICAL = ("category", "Categorical", "Enum")  # in pandas, and in Polars


def are_records(X: Any) -> bool:
    if type(X) is dict:
        raise UserError("X is one dict; put it in a list, or make a data frame of its columns")
    return isinstance(X, list | tuple) and len(X) > 0 and isinstance(X[0], dict)


def frame_names(X: Any) -> tuple[str, ...] | None:
    """A data frame's column names. None for anything whose columns go by position."""
    names = tuple(getattr(X, "columns", ()))
    if len(set(names)) < len(names):
        raise UserError("the data frame has two columns with the same name; rename one")
    return names if names and all(isinstance(name, str) for name in names) else None


def categorical_names(X: Any, names: tuple[str, ...]) -> tuple[str, ...]:
    dtypes = X.dtypes if hasattr(X, "columns") else ()
    typed = zip(names, map(str, dtypes), strict=False)
    return tuple(name for name, dtype in typed if dtype.startswith(_CATEGORICAL))


def positional_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{number}" for number in range(1, count + 1))


def tables_from_records(records: Any, fields: Fields) -> list[Table]:
    if not all(isinstance(record, dict) for record in records):
        raise UserError("X mixes dicts with other rows; make every row a dict")
    reading = read_records(records, _any_label(fields))
    for place, refusal in reading.refusals.items():
        raise UserError(f"cannot use row {place}: {refusal.reason}")
    return reading.tables


def table_from_columns(X: Any, names: tuple[str, ...], fields: Fields) -> Table:
    """X is a two-dimensional array, or a data frame."""
    labels = np.full(len(X), UNLABELLED)
    is_frame = hasattr(X, "columns")
    dtypes = X.dtypes if is_frame else [X.dtype]
    columns = _plain_columns(names, fields)
    if columns and all(isinstance(d, np.dtype) and d.kind in NUMERIC_KINDS for d in dtypes):
        return Table(columns, np.array(X, np.float64, order="C"), labels)
    cells = (np.asarray(X[column]) for column in X.columns) if is_frame else X.T

    return tabulate(zip(names, cells, strict=True), labels, fields)


@lru_cache(16)
def _plain_columns(names: tuple[str, ...], fields: Fields) -> tuple[Column, ...] | None:
    plain = all(fields.is_feature(name) and not fields.is_nominal(name) for name in names)
    return tuple(map(Column, names)) if plain else None


@lru_cache(16)
def _any_label(fields: Fields) -> Fields:
    """Labels come in y. One left in a record is kept out of its features, but not judged."""
    return replace(fields, positive="1", classes=())
