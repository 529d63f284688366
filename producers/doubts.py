"""Points out, from a file's first rows, what would make a backtest misleading."""

import logging
import re
from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from sre.arrays import Flags, Floats
from sre.fields import folded, number_in
from sre.table import Table
from sre.values import MISSING_MARKS

log = logging.getLogger("sre")

_LEAK_AUC = 0.95
_LEAK_ROWS = 20  # of each class; with fewer, one of many columns would get there by luck
_TIME_PART = re.compile(r"\.(hour|weekday)$")
_OTHER_DATE = re.compile(r"\d{1,4}([/.-]| )(\d{1,2}|[a-z]{3,9})\1\d{1,4}([ t]\d\d?:.*)?")
_DECORATED_NUMBER = re.compile(r"[-+]?[$€£¥] ?[-\d.,]+|[-+]?\d[\d.,]*( ?[%$€£¥]| [^\d\s]{1,5})")


def warn_of_leaks(table: Table, names: Container[str]) -> None:
    """`names` are the file's own: a time is named once, rather than as its hour and weekday."""
    table = table[table.labelled()]
    positive = table.labels > 0
    if min(positive.sum(), (~positive).sum()) < _LEAK_ROWS:
        return
    best: dict[str, float] = {}
    for column, values in zip(table.columns, table.values.T, strict=True):
        auc = _category_auc(values, positive) if column.nominal else _number_auc(values, positive)
        name = column.name if column.name in names else _TIME_PART.sub("", column.name)
        best[name] = max(auc, best.get(name, 0))
    for name, auc in best.items():
        if auc >= _LEAK_AUC:
            log.warning(
                "%r alone all but gives the label away (AUC %.3f); --drop it if it is not known "
                "when an event is scored",
                name,
                auc,
            )


def warn_of_misreading(name: str, cells: Sequence[Any]) -> None:
    """Numbers and dates in a form that is read as a category."""
    if str not in set(map(type, cells)):
        return
    texts = Counter(cell for cell in cells if isinstance(cell, str))
    words = Counter({text: count for text, count in texts.items() if _is_word(text)})
    if not words:
        return
    if _most_match(_OTHER_DATE, words):
        doubt = "dates such as %r, which are read as categories; write them as 2024-01-31"
    elif _most_match(_DECORATED_NUMBER, words):
        doubt = "values such as %r, which are read as categories; leave out the unit"
    elif sum(type(cell) in (int, float) for cell in cells) > words.total():
        doubt = "numbers, but also text such as %r, which is read as a category; correct it"
    else:
        return
    log.warning(f"%r holds {doubt}, or --drop the column", name, next(iter(words)))


def _is_word(cell: str) -> bool:
    text = folded(cell)
    iso_date = re.match(r"\d{4}-\d\d-\d\d", text)
    return text not in MISSING_MARKS and number_in(text) is None and not iso_date


def _most_match(pattern: re.Pattern[str], words: Counter[str]) -> bool:
    matching = sum(count for word, count in words.items() if pattern.fullmatch(folded(word)))
    return matching > 0.9 * words.total()


def _auc(scores: Floats, positive: Flags) -> float:
    negatives = np.sort(scores[~positive])
    below = np.searchsorted(negatives, scores[positive], "left")
    not_above = np.searchsorted(negatives, scores[positive], "right")
    return float((below + not_above).mean() / 2 / len(negatives))


def _number_auc(values: Floats, positive: Flags) -> float:
    """In either direction, with the gaps at either end: being filled in can be the leak."""
    aucs = [_auc(np.where(np.isnan(values), end, values), positive) for end in (-np.inf, np.inf)]
    return max(*aucs, *(1 - auc for auc in aucs))


def _category_auc(values: Floats, positive: Flags) -> float:
    """Each category's rate in half of the rows scores the rest, or unique values would win."""
    codes = np.unique(values, return_inverse=True)[1]
    halves = np.argsort(positive, kind="stable")
    learned, tested = halves[::2], halves[1::2]
    size = codes.max() + 1
    hits = np.bincount(codes[learned], positive[learned], size) + positive.mean()
    rates = hits / (np.bincount(codes[learned], minlength=size) + 1)
    return _auc(rates[codes[tested]], positive[tested])
