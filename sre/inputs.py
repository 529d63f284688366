"""What the estimator is given: arrays, data frames or lists of dicts, and their labels."""

from array import array
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from sre.arrays import Floats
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


class OneRecord:
    """A shortcut for scoring one dict, where building a table would cost more than the trees do."""

    def __init__(self, columns: tuple[Column, ...]) -> None:
        # A dotted name may come from a nested map or from a time, so it needs the whole path.
        plain = len(columns) > 1 and not any(c.nominal or "." in c.name for c in columns)
        self._pick = itemgetter(*(column.name for column in columns)) if plain else None

    def values(self, X: Any) -> Floats | None:
        """X's values under the columns, if X is one dict with a number for each."""
        if self._pick is None or type(X) is not list or len(X) != 1 or type(X[0]) is not dict:
            return None
        try:
            numbers = array("d", self._pick(X[0]))
        except (KeyError, TypeError, ValueError, OverflowError):
            return None
        return np.ndarray((1, len(numbers)), np.float64, numbers)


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


# scikit-learn's checks cost more than scoring a row does, so plain arrays skip them.
def checked_array(X: Any) -> Any:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in NUMERIC_KINDS:
        return X
    return check_array(X, dtype=None, ensure_all_finite=False)


def checked_labels(y: Any) -> Any:
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu":
        return y
    if y is None:
        raise UserError("SREClassifier requires y to be passed, but the target y is None.")
    y = check_array(column_or_1d(y, warn=True), dtype=None, ensure_2d=False, input_name="y")
    check_classification_targets(y)
    return y


def in_model_order(y: Any, classes: Any) -> list[Any]:
    """0 and 1 in that order; any other labels from the most common down."""
    labels = np.unique(y if classes is None else classes)
    if labels.dtype.kind in NUMERIC_KINDS and set(labels.tolist()) <= {0, 1}:
        return list(np.array([0, 1], labels.dtype).tolist())
    if len(labels) < 2:
        raise UserError("y holds one class only; pass every class as `classes` to partial_fit")
    return sorted(labels.tolist(), key=lambda label: -np.count_nonzero(y == label))
