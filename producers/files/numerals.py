"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from string import ascii_letters
from typing import Any

import msgspec

from producers.formats import all_fit
from sre.errors import UserError
from sre.fields import folded, number_in
from sre.values import NULL_MARKS

_USUAL_GAPS = dict.fromkeys(NULL_MARKS | {mark.upper() for mark in NULL_MARKS} | {"NaN"}, "null")
_WORD_STARTS = set(ascii_letters) - set("iInN")  # Those may start inf, nan or null.
_REMEMBERED_LENGTH = 100  # Longer cells seldom recur, and would fill the memory.
_NUMBERS = msgspec.json.Decoder(list[int | float | None])
_NUMERAL = (
    r"[+-]?([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d+|(?=[{mark}]\d))"  # the whole part
    r"([{mark}]\d*)?(e[+-]?\d+)?"
)
_NUMERALS = {
    mark: (
        re.compile(_NUMERAL.format(mark=mark, other=other)),
        str.maketrans(mark, ".", f"{other} '"),
    )
    for mark, other in ((".", ","), (",", "."))
}


def decimal_mark_of(cells: Iterable[str]) -> str | None:
    """The decimal mark, if these cells show one and only one."""
    texts = [cell if cell.isascii() else folded(cell) for cell in cells]  # Marks may be full-width.
    shown = [
        mark
        for mark in _NUMERALS
        if any(_readings(folded(text)).keys() == {mark} for text in texts if mark in text)
    ]
    return shown[0] if len(shown) == 1 else None


def typed(cells: Sequence[str], decimal_mark: str | None) -> list[Any]:
    """Numbers as numbers, marks for "missing" as None, and the rest as text.

    >>> typed(["7", "1.234,5", "NA", " Porto"], ",")
    [7, 1234.5, None, 'Porto']
    """
    is_text = any(isinstance(typed_cell(cell, decimal_mark), str) for cell in cells[:1])
    if not is_text and (numbers := _plain_numerals(cells, decimal_mark)):
        return numbers
    values = {cell: typed_cell(cell, decimal_mark) for cell in dict.fromkeys(cells)}
    return list(map(values.__getitem__, cells))


def _plain_numerals(cells: Sequence[str], decimal_mark: str | None) -> list[Any] | None:
    """Most columns hold nothing else but gaps, and can be read at once as JSON."""
    if decimal_mark == ",":
        cells = [cell.replace(".", "_").replace(",", ".") for cell in cells]  # a point fails below
    for attempt in cells, map(_USUAL_GAPS.get, cells, cells):
        with suppress(msgspec.DecodeError):
            numbers = _NUMBERS.decode(f"[{','.join(attempt)}]")
            if len(numbers) == len(cells) and all_fit(filter(None, numbers)):
                return numbers
    return None


def typed_cell(cell: str, decimal_mark: str | None) -> Any:
    if cell[:1] in _WORD_STARTS:
        return cell.strip()
    return (_remembered if len(cell) <= _REMEMBERED_LENGTH else _read_cell)(cell, decimal_mark)


def _read_cell(cell: str, decimal_mark: str | None) -> Any:
    text = folded(cell).replace("\N{MINUS SIGN}", "-")
    if text in NULL_MARKS:
        return None
    if decimal_mark == "," or number_in(text) is None:
        text = _plain(text, decimal_mark)
    number = number_in(text)
    if number is None:
        return cell.strip()
    if not all_fit([number]):
        return text  # a long id keeps its digits
    digits = text.lstrip("+-")
    if not digits.isdecimal():
        return number
    # An id such as 007 keeps its zeros. As a feature it is still read as a number.
    return text if digits[0] == "0" and digits[1:] else int(text)


_remembered = lru_cache(1 << 14)(_read_cell)


def _readings(text: str) -> dict[str, str]:
    """The text as a plain numeral, under each decimal mark that can read it."""
    return {
        mark: text.translate(to_plain)
        for mark, (numeral, to_plain) in _NUMERALS.items()
        if numeral.fullmatch(text)
    }


def _plain(text: str, decimal_mark: str | None) -> str:
    readings = _readings(text)
    if decimal_mark in readings:
        return readings[decimal_mark]
    if len(set(readings.values())) > 1:
        raise UserError(
            f"{text} may mean {readings['.']} or {readings[',']}; "
            "say which with --decimal-mark . or --decimal-mark ,"
        )
    # With no comma in sight, 192.168.100.200 is more likely an address.
    return next(iter(readings.values()), text) if "," in text or " " in text else text
