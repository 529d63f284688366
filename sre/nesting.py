"""Flattens nested records, within limits that keep one record from filling the memory."""

from collections.abc import Collection, Iterable
from typing import Any

from sre.errors import UserError
from sre.fields import Fields

Record = dict[str, Any]

MAX_FIELDS = 10_000
MAX_NAME_BYTES = 200_000  # all of a record's field names together
MAX_DEPTH = 32

_CONTAINERS = (dict, list, tuple)
_SCALARS = frozenset({float, int, str, bool, type(None)})


def any_nested(values: Iterable[Any]) -> bool:
    kinds = set(map(type, values))
    return not kinds <= _SCALARS and any(issubclass(kind, _CONTAINERS) for kind in kinds)


def are_plain(names: Collection[Any]) -> bool:
    """Whether these are all text, and few and short enough for one record."""
    return (
        len(names) <= MAX_FIELDS
        and set(map(type, names)) <= {str}
        and _size("".join(names)) <= MAX_NAME_BYTES
    )


def flatten(record: Record, fields: Fields) -> Record:
    """Give nested values dotted names. The id and the label also stay whole.

    >>> flatten({"a": {"b": [5]}}, Fields())
    {'a.b.0': 5}
    """
    flat: Record = {}
    count = name_bytes = 0
    pending: list[tuple[str, Any, int]] = [("", record, 1)]
    while pending:
        prefix, inner, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise UserError(f"nested more than {MAX_DEPTH} deep; --drop that field")
        count += len(inner)
        name_bytes += _size(prefix) * len(inner)
        is_map = isinstance(inner, dict)
        if count <= MAX_FIELDS:
            keys = inner if is_map else range(len(inner))
            name_bytes += _size("".join(map(str, keys)))
        if count > MAX_FIELDS or name_bytes > MAX_NAME_BYTES:
            raise UserError(
                f"more than {MAX_FIELDS:,} fields, or {MAX_NAME_BYTES:,} bytes of field names"
            )
        for key, value in inner.items() if is_map else enumerate(inner):
            name = f"{prefix}{key}"
            if type(value) in _SCALARS or not isinstance(value, _CONTAINERS):
                flat[name] = value
            elif name in (fields.id_field, fields.label_field):
                flat[name] = value
                pending.append((f"{name}.", value, depth + 1))
            elif not fields.is_dropped(name):
                pending.append((f"{name}.", value, depth + 1))
    return flat


def _size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))
