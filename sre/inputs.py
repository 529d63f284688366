"""What Python callers give: arrays, data frames or lists of dicts, and their labels."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec import Struct
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from sre.arrays import Ints
from sre.errors import UserError
from sre.fields import Fields
from sre.records import read_records, tabulate
from sre.table import UNLABELLED, Column, Table

_NUMERIC_KINDS = "biuf"
_CATEGORICAL = ("category", "Categorical", "Enum")  # in pandas, and in Polars


class Interface(Struct):
    """How a caller names classes and columns, as their first rows show."""

    labels: list[Any]  # in the model's order, the common class first
    names: tuple[str, ...] = ()  # of the columns, by position
    named: bool = False  # by the caller, in a data frame

    @classmethod
    def of(cls, X: Any, y: Any, classes: Any = None) -> "Interface":
        labels = _in_model_order(y, classes)
        if names := _frame_names(X):
            return cls(labels, names, named=True)
        return cls(labels, () if _are_records(X) else _by_position(_checked_array(X)))

    def fields(self, X: Any, nominal: tuple[str, ...] = (), drop: tuple[str, ...] = ()) -> Fields:
        typed = zip(self.names, map(str, X.dtypes if _is_frame(X) else ()), strict=False)
        return Fields(
            classes=() if self.labels == [0, 1] else tuple(map(str, self.labels)),
            nominal=nominal + tuple(name for name, kind in typed if kind.startswith(_CATEGORICAL)),
            drop=drop,
        )

    def tables(self, X: Any, fields: Fields, known: tuple[Column, ...] = ()) -> list[Table]:
        """X's rows, unlabelled. A frame must share a name with the `known` columns, if any."""
        if _are_records(X):
            return _from_records(X, fields)
        names = _frame_names(X)
        if not names or (self.names and not self.named):
            array = _checked_array(X)
            names = self.names or _by_position(array)
            if array.shape[1] != len(names):
                raise UserError(
                    f"X has {array.shape[1]} features, but SREClassifier is expecting "
                    f"{len(names)} features as input."
                )
            X = X if _is_frame(X) else array
        if not len(X):
            raise UserError("X has no rows; give at least one")
        if known and names != self.names:
            _require_overlap(names, known)
        return [_from_columns(X, names, fields)]

    def labelled(self, tables: list[Table], y: Any) -> list[Table]:
        labels = self.class_numbers(y, rows=sum(map(len, tables)))
        examples, start = [], 0
        for table in tables:
            examples.append(Table(table.columns, table.values, labels[start : start + len(table)]))
            start += len(table)
        return examples

    def class_numbers(self, y: Any, rows: int) -> Ints:
        if rows != len(y):
            raise UserError(f"X has {rows} rows and y has {len(y)}; they must match")
        if rows == 1 and (label := y.item()) in self.labels:
            return np.array([self.labels.index(label)])
        numbers = np.full(rows, UNLABELLED)
        for number, label in enumerate(self.labels):
            np.putmask(numbers, y == label, number)
        if numbers[first := numbers.argmin()] == UNLABELLED:
            raise UserError(
                f"y holds {y.item(first)!r}, which is not among {self.labels}; "
                "pass every class as `classes` in the first call of partial_fit"
            )
        return numbers


# scikit-learn's checks cost more than scoring a row does, so plain inputs skip them.
def checked_labels(y: Any) -> Any:
    if type(y) is list and set(map(type, y)) in ({int}, {bool}, {str}):
        y = np.array(y)
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU":
        return y
    if y is None:
        raise UserError("SREClassifier requires y to be passed, but the target y is None.")
    y = check_array(column_or_1d(y, warn=True), dtype=None, ensure_2d=False, input_name="y")
    check_classification_targets(y)
    return y


def _checked_array(X: Any) -> Any:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in _NUMERIC_KINDS:
        return X
    return check_array(X, dtype=None, ensure_all_finite=False)


def _in_model_order(y: Any, classes: Any) -> list[Any]:
    """0 and 1 in that order; any other labels from the most common down."""
    labels = np.unique(y if classes is None else classes)
    if labels.dtype.kind in _NUMERIC_KINDS and set(labels.tolist()) <= {0, 1}:
        return list(np.array([0, 1], labels.dtype).tolist())
    if len(labels) < 2:
        raise UserError("y holds one class only; pass every class as `classes` to partial_fit")
    return sorted(labels.tolist(), key=lambda label: -np.count_nonzero(y == label))


def _are_records(X: Any) -> bool:
    if type(X) is dict:
        raise UserError("X is one dict; put it in a list, or make a data frame of its columns")
    return isinstance(X, list | tuple) and len(X) > 0 and isinstance(X[0], dict)


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def _frame_names(X: Any) -> tuple[str, ...]:
    """A data frame's column names. Empty for anything whose columns go by position."""
    names = tuple(np.asarray(X.columns, object).tolist()) if _is_frame(X) else ()
    if len(set(names)) < len(names):
        raise UserError("the data frame has two columns with the same name; rename one")
    return names if all(isinstance(name, str) for name in names) else ()


def _by_position(array: Any) -> tuple[str, ...]:
    return tuple(f"x{number}" for number in range(1, array.shape[1] + 1))


def _require_overlap(names: tuple[str, ...], columns: tuple[Column, ...]) -> None:
    known = {column.name.partition(".")[0] for column in columns}
    if known.isdisjoint(name.partition(".")[0] for name in names):
        raise UserError(f"X has none of the model's features, such as {min(known)!r}; name them")


def _from_records(records: Any, fields: Fields) -> list[Table]:
    if not all(isinstance(record, dict) for record in records):
        raise UserError("X mixes dicts with other rows; make every row a dict")
    reading = read_records(records, _any_label(fields))
    for place, refusal in reading.refusals.items():
        raise UserError(f"cannot use row {place}: {refusal.reason}")
    return reading.tables


@lru_cache(16)
def _any_label(fields: Fields) -> Fields:
    """Labels come in y. One left in a record is kept out of its features, but not judged."""
    return replace(fields, positive="1", classes=())


def _from_columns(X: Any, names: tuple[str, ...], fields: Fields) -> Table:
    """X is a two-dimensional array, or a data frame."""
    labels, columns = np.full(len(X), UNLABELLED), _plain_columns(names, fields)
    dtypes = set(X.dtypes) if _is_frame(X) else [X.dtype]
    if columns and all(isinstance(d, np.dtype) and d.kind in _NUMERIC_KINDS for d in dtypes):
        return Table(columns, np.array(X, np.float64, order="C"), labels)
    cells = (np.asarray(X[column]) for column in X.columns) if _is_frame(X) else X.T
    return tabulate(zip(names, cells, strict=True), labels, fields)


@lru_cache(16)
def _plain_columns(names: tuple[str, ...], fields: Fields) -> tuple[Column, ...] | None:
    plain = all(fields.is_feature(name) and not fields.is_nominal(name) for name in names)
    return tuple(map(Column, names)) if plain else None
