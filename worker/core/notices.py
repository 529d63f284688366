"""Tells the user, once, what the model has made of their records."""

import logging
from itertools import groupby

from sre.model import MAX_COLUMNS, Model
from sre.table import list_names

log = logging.getLogger("sre")

_FIRST_DOUBT_ROWS = 500


class Notices:
    def __init__(self) -> None:
        self._columns_told = 0
        self._next_doubt = _FIRST_DOUBT_ROWS

    def review(self, model: Model) -> None:
        new = sorted(model.columns[self._columns_told :], key=lambda column: column.nominal)
        self._columns_told = len(model.columns)
        for nominal, columns in groupby(new, lambda column: column.nominal):
            kind = "categories" if nominal else "numbers"
            log.info("reading as %s: %s", kind, list_names(columns, most=100))
        if new and len(model.columns) == MAX_COLUMNS:
            log.warning("the model is full at %d features; later ones are ignored", MAX_COLUMNS)

        rows = int(model.learned.sum())
        if rows >= self._next_doubt and rows == model.learned[0]:
            self._next_doubt = 10 * rows
            positive = model.fields.positive
            rare = f"--positive {positive}" if positive else "a rare class"
            log.warning("none of %d labels has matched %s, so nothing is being flagged", rows, rare)
