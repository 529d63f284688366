"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from producers.files.batch import Batch, in_groups, require_distinct
from producers.files.numerals import typed
from sre.errors import UserError
from sre.fields import number_in
from sre.values import as_category

# Commas and blanks both separate, and % begins a comment. A lone quote is a token, to be refused.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%'"]+|['"]""")
_SPECIAL = re.compile(r"""['"{}%]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MISSING = "?"
_NUMERIC = ("numeric", "real", "integer")
_JAVA_DATE_CODES = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f"},
    **{"a": "%p", "Z": "%z", "X": "%z", "XXX": "%z"},
}


class _Attribute(NamedTuple):
    name: str
    kind: str
    details: list[str]  # a nominal attribute's values, or a date's format
    allowed: frozenset[str] = frozenset()  # the former, unquoted


Line = tuple[int, list[str]]


def read_arff(text: Iterable[str]) -> Iterator[Batch]:
    lines = ((n, tokens) for n, line in enumerate(text, 1) if (tokens := _tokens(n, line)))
    attributes = list(_attributes(lines))
    require_distinct([attribute.name for attribute in attributes])
    declared = {a.name: _values(a, a.details) for a in attributes if a.kind == "nominal"}
    # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
    zeros = [
        "0" if kind in _NUMERIC else details[0] if kind == "nominal" else _MISSING
        for _, kind, details, _ in attributes
    ]
    for group in in_groups(_row(line, zeros) for line in lines):
        columns = zip(attributes, zip(*group, strict=True), strict=True)
        yield Batch({a.name: _values(a, tokens) for a, tokens in columns}, len(group), declared)


def _tokens(number: int, line: str) -> list[str]:
    if not _SPECIAL.search(line):
        return line.replace(",", " ").split()
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if "'" in tokens or '"' in tokens:
        raise UserError(f"line {number:,} has a quote that is never closed; close it")
    return tokens


def _text(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _attributes(lines: Iterator[Line]) -> Iterator[_Attribute]:
    for number, (keyword, *rest) in lines:
        match keyword.lower(), rest:
            case "@relation", _:
                pass
            case "@data", _:
                return
            case "@attribute", [name, "{", *values, "}"] if values:
                yield _Attribute(_text(name), "nominal", values, frozenset(map(_text, values)))
            case "@attribute", [name, kind, *more] if kind.lower() in (*_NUMERIC, "string", "date"):
                yield _Attribute(_text(name), kind.lower(), more)
            case _:
                raise UserError(
                    f"line {number:,} should be @relation, @data, or an @attribute that is "
                    "numeric, nominal, string or date"
                )


def _row(line: Line, zeros: list[str]) -> list[str]:
    number, tokens = line
    if tokens[-3:-2] == ["{"] and tokens[-1] == "}":
        tokens = tokens[:-3]  # the row's weight, which the learner has no use for
    if tokens[:1] == ["{"] and tokens[-1] == "}":
        places, values, tokens = tokens[1:-1:2], tokens[2:-1:2], zeros.copy()
        if len(places) != len(values) or not all(
            place.isdecimal() and int(place) < len(zeros) for place in places
        ):
            raise UserError(f"line {number:,} should hold pairs of an attribute's index and value")
        for place, value in zip(places, values, strict=True):
            tokens[int(place)] = value
    if len(tokens) != len(zeros):
        raise UserError(
            f"line {number:,} has {len(tokens)} values for {len(zeros)} attributes; "
            "write ? for a missing value, and quote one that holds a space"
        )
    return tokens


def _values(attribute: _Attribute, tokens: Sequence[str]) -> list[Any]:
    if attribute.kind in _NUMERIC:
        numbers = typed(tokens, ".")
        if str not in set(map(type, numbers)):
            return numbers
    values = {t: None if t == _MISSING else _value(attribute, t) for t in dict.fromkeys(tokens)}
    return list(map(values.__getitem__, tokens))


def _value(attribute: _Attribute, token: str) -> Any:
    (name, kind, details, allowed), text = attribute, _text(token)
    if kind == "string" or text in allowed:
        return as_category(text)
    if kind in _NUMERIC:
        (number,) = typed([text], ".")
        if not isinstance(number, str) or number_in(number) is not None:
            return number
    if kind == "date":
        try:
            return _date(text, _text(details[0]) if details else None).isoformat()
        except (ValueError, re.error):
            pass
    raise UserError(f"{text!r} does not fit the {kind} attribute {name!r}; correct one of them")


def _date(text: str, java_format: str | None) -> datetime:
    if java_format is None:
        return datetime.fromisoformat(text)
    codes = re.sub(
        r"'([^']*)'|([A-Za-z])\2*",
        lambda part: part[1] or _JAVA_DATE_CODES.get(part[0], part[0]),
        java_format,
    )
    return datetime.strptime(text, codes)
