"""The quick way of reading messages, beside the one that takes a dict and a field at a time."""

import json
from itertools import product
from unittest.mock import patch

import msgspec
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from producers.formats import JSON, MSGPACK
from sre import records as reading
from sre.alike import unnested
from sre.fields import Fields
from tests.core.strategies import keys, scalars, values
from tests.inputs.helpers import rows_of
from worker.core import packed
from worker.core.decoding import MAX_ID_BYTES, Events, decode_alike, read_events
from worker.core.labels import read_labels
from worker.settings import LabelSettings

options = st.sampled_from(
    [{}, {"nominal": ("a",)}, {"drop": ("b",)}, {"positive": "x"}, {"id_field": "a.b"}]
)
numbers = st.floats() | st.integers(-(2**63), 2**64 - 1) | st.booleans() | st.none()
labels = st.sampled_from([0, 1, 1.0, True, "1", None])
similar_records = st.sampled_from([numbers, scalars, values]).flatmap(
    lambda cells: st.lists(
        st.fixed_dictionaries(
            {"b": numbers}, optional={"id": cells, "a": cells, "label": labels | cells}
        ),
        min_size=1,
        max_size=5,
    )
)
shapes = st.recursive(
    st.sampled_from([numbers, scalars, values]),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda cells: st.tuples(*cells).map(list))
        | st.dictionaries(keys, inner, max_size=3).map(st.fixed_dictionaries)
    ),
    max_leaves=5,
)
records_of_one_shape = st.dictionaries(keys, shapes, max_size=4).flatmap(
    lambda shape: st.lists(st.fixed_dictionaries(shape), min_size=1, max_size=3)
)
json_literals = st.from_regex(
    r"-?(0|[1-9][0-9]{0,25})(\.[0-9]{1,25})?([eE][+-]?[0-9]{1,3})?", fullmatch=True
) | st.sampled_from(["NaN", "null", '"\\ud800"', '"\\u00e9"', "-" + "1" * 4300, '[],"a":1'])


def batch_of(values, key=None):
    count = len(values)
    return Events([key] * count, values, [0] * count, list(range(count)), np.zeros(count, int))


def plainly(format):
    return format._replace(decode=lambda value: format.decode(value))


def check_both_ways(values, format, fields):
    quick = read_events(batch_of(values), format, fields)
    with patch.object(reading, "read_alike", lambda *_: None):
        slow = read_events(batch_of(values), plainly(format), fields)
    assert rows_of(quick.tables) == rows_of(slow.tables)
    assert repr(quick.ids) == repr(slow.ids)
    assert quick.refusals == slow.refusals

    as_labels = (
        read_labels(batch_of(values, b"key"), LabelSettings("labels", each), fields)
        for each in (format, plainly(format))
    )
    assert len(set(map(repr, as_labels))) == 1


@settings(max_examples=300)
@given(similar_records, st.sampled_from([MSGPACK, JSON]), options)
@example([{"a": None, "b": 1}, {"a": "x", "b": None}, {"a": 2.5, "b": True}], MSGPACK, {})
def test_both_ways_read_similar_records_alike(records, format, options):
    check_both_ways(list(map(format.encode, records)), format, Fields(**options))


@settings(max_examples=300)
@given(records_of_one_shape, options)
@example([{"a": {"b": 1}, "a.b": 2}], {})
@example([{"a": {1: 1}}, {"a": {True: 1}}], {})
def test_both_ways_read_nested_records_alike(records, options):
    check_both_ways(list(map(MSGPACK.encode, records)), MSGPACK, Fields(**options))


@settings(max_examples=200)
@given(st.lists(json_literals, min_size=1, max_size=3), options)
def test_both_ways_read_json_literals_alike(literals, options):
    longest = b'{"id":1,"a":1,"b":2}' + b" " * 9000
    others = [f'{{"id":{text},"a":{text},"b":2}}'.encode() for text in literals]
    check_both_ways([*others, longest], JSON, Fields(**options))


@settings(max_examples=200)
@given(st.sampled_from([MSGPACK, JSON]), st.integers(0, 30), st.binary(max_size=2))
def test_both_ways_read_a_damaged_record_alike(format, place, damage):
    good = format.encode({"id": "t-1", "a": 1.5, "b": "x", "label": 1})
    check_both_ways([good, good[:place] + damage + good[place + 1 :], good], format, Fields())


@pytest.mark.parametrize("first", [1.5, "text"])
def test_both_ways_read_every_kind_of_msgpack_value_alike(first):
    longest = MSGPACK.encode({"a": first, "b": "x" * 50})
    for tag, filling in product([0, 0x7F, 0x81, 0x91, 0xA3, *range(0xBF, 0xE1), 0xFF], b"\0\1\xfe"):
        for size in 0, 1, 2, 3, 4, 5, 8, 9, 17, tag & 31:
            value = b"\x81\xa1a" + bytes([tag] + [filling] * size)
            check_both_ways([longest, value], MSGPACK, Fields())


@pytest.mark.parametrize("encode", [msgspec.msgpack.encode, lambda r: json.dumps(r).encode()])
def test_the_quick_way_takes_wide_records_with_nulls_text_and_some_labels(encode):
    wide = {f"feature {number}": number / 7 for number in range(1000)}
    records = [
        {"id": 7} | wide | {"a": None, "b": None, "label": 1, "c": "the longest record"},
        wide | {"a": 1.5, "b": "x"},
    ]
    format = MSGPACK if encode is msgspec.msgpack.encode else JSON
    alike = decode_alike(batch_of(list(map(encode, records))), format, Fields())
    assert reading.read_alike(alike, Fields()).ids == [7, None]


def test_the_quick_way_takes_records_that_are_nested_alike():
    records = [{"id": n, "card": {"age": n}, "tags": [n, "x"], "secret": [0] * n} for n in (1, 2)]
    alike = unnested(records, Fields(drop=("secret",)))
    assert dict(zip(alike.names, alike.rows[1], strict=True)) == {
        "id": 2, "card.age": 2, "tags.0": 2, "tags.1": "x"
    }  # fmt: skip


def test_a_long_id_among_similar_records_is_refused():
    values = [MSGPACK.encode({"id": id, "a": 1}) for id in ("x", "x" * MAX_ID_BYTES, "x")]
    assert read_events(batch_of(values), MSGPACK, Fields()).refusals.keys() == {1}


def test_no_batch_compiles_the_kernel_again():
    packed.compile_kernel()
    read_events(batch_of([MSGPACK.encode({"id": 1, "a": 1.5, "b": "x"})] * 3), MSGPACK, Fields())
    assert len(packed._split.signatures) == 1
