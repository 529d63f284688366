"""Records of the labels topic, as the ids and classes that the join takes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sre.errors import UserError
from sre.fields import Fields
from sre.late.entries import WITHDRAWN
from sre.nesting import Record
from sre.records import Refusal
from worker.core.decoding import Events, decode_alike, decode_each
from worker.settings import LabelSettings

_ABSENT = object()


class LabelReading(NamedTuple):
    ids: list[Any]
    classes: list[int]
    refusals: dict[int, Refusal]


def read_labels(records: Events, settings: LabelSettings, fields: Fields) -> LabelReading:
    fields = replace(
        fields,
        id_field=settings.id_field or fields.id_field,
        label_field=settings.label_field or fields.label_field,
    )
    return _read_alike(records, settings, fields) or _read_each(records, settings, fields)


def _read_alike(records: Events, settings: LabelSettings, fields: Fields) -> LabelReading | None:
    """The quick way, for flat, usable records that all have an id and a label."""
    alike = decode_alike(records, settings.format, fields)
    if alike is None:
        return None
    ids, labels = alike.cells(fields.id_field), alike.cells(fields.label_field)
    try:
        classes = {label: _class_of(label, settings, fields) for label in set(labels)}
    except UserError:
        return None
    if None in ids or None in classes:  # null, or absent
        return None
    return LabelReading(ids, list(map(classes.__getitem__, labels)), {})


def _read_each(records: Events, settings: LabelSettings, fields: Fields) -> LabelReading:
    decoded = _decode_with_tombstones(records, settings, fields)
    reading = LabelReading([], [], {})
    known: dict[Any, int] = {}
    for place, (key, record) in enumerate(zip(records.keys, decoded, strict=True)):
        if isinstance(record, Refusal):
            reading.refusals[place] = record
            continue
        id, label = record.get(fields.id_field), record.get(fields.label_field, _ABSENT)
        if id is None and (id := _nested(record, fields.id_field)) in (None, _ABSENT):
            id = key
        if label is _ABSENT:
            label = _nested(record, fields.label_field)
        try:
            if id is None:
                raise UserError(f"no {fields.id_field!r} and no key; check --labels-id-field")
            if isinstance(label, dict | list):
                label = (str(label),)  # hashable, and still no class's name
            if label not in known:
                known[label] = _class_of(label, settings, fields)
        except UserError as error:
            reading.refusals[place] = Refusal("unknown_label", str(error))
        else:
            reading.ids.append(id)
            reading.classes.append(known[label])
    return reading


def _class_of(label: object, settings: LabelSettings, fields: Fields) -> int:
    if settings.all_positive:
        return WITHDRAWN if label is None else 1
    if label is _ABSENT:
        raise UserError(
            f"no {fields.label_field!r}; name it with --labels-label-field, "
            "or pass --labels-all-positive if every record reports a positive"
        )
    number = fields.class_of(label)
    return WITHDRAWN if number is None else number


def _decode_with_tombstones(
    records: Events, settings: LabelSettings, fields: Fields
) -> Sequence[Record | Refusal]:
    """A tombstone is a null label for its key."""
    if None not in records.values:
        return decode_each(records, settings.format, fields)
    decoded = iter(decode_each(records.without_tombstones(), settings.format, fields))
    return [{fields.label_field: None} if v is None else next(decoded) for v in records.values]


def _nested(record: Any, name: str) -> Any:
    for key in name.split("."):
        record = record.get(key, _ABSENT) if isinstance(record, dict) else _ABSENT
    return record
