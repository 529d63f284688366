"""A shortcut for one flat dict, where building its table would cost more than the learner does."""

import math
from functools import lru_cache
from operator import itemgetter
from struct import error as StructError
from struct import pack_into
from typing import Any

import numpy as np

from sre.arrays import Floats
from sre.fields import Fields
from sre.nesting import any_nested
from sre.table import Column
from sre.values import read_field

_LONGEST_TEXT = 1000  # Longer texts would fill the memory through the cache of codes.


class OneRecord:
    """Gives what `read_records` would under some columns, or None if a dict needs its care."""

    def __init__(self, columns: tuple[Column, ...], fields: Fields) -> None:
        self.columns, self._names = columns, [column.name for column in columns]
        self._expected = {*self._names, fields.id_field, fields.label_field, *fields.drop}
        self._shape, self._format = (1, len(columns)), f"{len(columns)}d"
        self._nominal = [
            (place, fields.is_nominal(name))
            for place, (name, nominal) in enumerate(columns)
            if nominal
        ]
        # A dotted name may come from a nested map or from a time.
        self._flat = bool(columns) and not any("." in name for name in self._names)
        self._numbers = itemgetter(*self._names) if len(columns) > 1 and not self._nominal else None

    def values(self, X: Any) -> Floats | None:
        """For scoring, which has no use for fields that the columns lack."""
        if type(X) is not list or len(X) != 1 or type(X[0]) is not dict or not self._flat:
            return None
        row = np.empty(self._shape)
        if self._numbers:
            try:
                pack_into(self._format, row, 0, *self._numbers(X[0]))  # type: ignore[arg-type]
                return row
            except (KeyError, StructError):
                pass
        if not {str}.issuperset(map(type, X[0])):  # The key 7 is the column "7".
            return None
        cells = list(map(X[0].get, self._names))
        try:
            for place, declared in self._nominal:
                cells[place] = _code(cells[place], declared)
            numbers = [math.nan if cell is None else cell for cell in cells]
            pack_into(self._format, row, 0, *numbers)  # type: ignore[arg-type]
        except (TypeError, StructError):
            return None
        return row

    def all_values(self, X: Any) -> Floats | None:
        """For learning, where another field may become a column."""
        values = self.values(X)
        return values if values is not None and X[0].keys() <= self._expected else None


@lru_cache(1 << 14, typed=True)
def _code(cell: Any, declared: bool) -> float:
    """A cell's value in a nominal column. TypeError if it belongs in another, or is long."""
    if isinstance(cell, str | bytes) and len(cell) > _LONGEST_TEXT:
        raise TypeError
    columns, values = read_field("", [cell], declared)
    if any_nested([cell]) or not (columns[0].nominal or np.isnan(values).all()):
        raise TypeError
    return float(values[0, 0])
