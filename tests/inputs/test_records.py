"""Fields, values, and the path from records to tables."""

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from producers.formats import JSON, MSGPACK, portable
from sre import values
from sre.errors import UserError
from sre.fields import Fields
from sre.records import read_records
from sre.table import UNLABELLED, Column
from tests.inputs.helpers import read, rows_of

scalars = st.one_of(
    st.sampled_from([None, True, 1, 1.0, "1", "?", "'1'", 2**60, 2.0**60, 10**400, "2024-01-06"]),
    st.floats(),
    st.integers(),
    st.text(max_size=3),
    st.binary(max_size=2),
    st.datetimes(timezones=st.none() | st.just(UTC)),
    st.decimals(-9, 9, places=2),
    st.timedeltas(),
)
names = st.sampled_from(["a", "b", "a.b", "a.hour", "id", "label", 1])
anything = scalars | st.lists(scalars, max_size=2) | st.dictionaries(names, scalars, max_size=2)
any_records = st.lists(st.dictionaries(names, anything, max_size=4), max_size=6)
alike_records = st.lists(st.fixed_dictionaries({"a": anything, "b": st.floats()}), max_size=6)


def features(value, **fields):
    ((_, found),) = read([{"a": value}], **fields)
    return found


@settings(max_examples=300)
@given(any_records | alike_records, st.sampled_from([{}, {"nominal": ("a",)}, {"drop": ("a",)}]))
@example([{"a": 2**60}, {"a": 2.0**60}], {"nominal": ("a",)})
@example([{"a": 1.5}, {"a": (1, 2)}, {"b": 2}], {})
def test_a_record_means_the_same_in_any_batch(records, options):
    together = read_records(records, Fields(**options))
    singly = [read_records([record], Fields(**options)) for record in records]
    assert rows_of(together.tables) == rows_of(t for one in singly for t in one.tables)
    assert together.refusals == {i: one.refusals[0] for i, one in enumerate(singly) if one.refusals}
    assert len(together.ids) == len(records) - len(together.refusals)


@settings(max_examples=200)
@given(scalars, st.sampled_from([MSGPACK, JSON]), st.sampled_from([(), ("a",)]))
def test_a_portable_value_means_the_same_after_the_wire(value, format, nominal):
    (arrived,) = format.decode(format.encode(portable([value])))
    assert features(arrived, nominal=nominal) == features(value, nominal=nominal)


@pytest.mark.parametrize(
    ("number", "spellings"),
    [
        (12.5, ["12.5", " 12.5 ", "1.25E1", b"12.5", Decimal("12.5"), timedelta(seconds=12.5)]),
        (1, [True, "TRUE", "1.", "+1", "\N{FULLWIDTH DIGIT ONE}"]),
        (math.inf, ["inf", "Infinity", 10**400]),
    ],
)
def test_numbers(number, spellings):
    for value in spellings:
        assert features(value) == {Column("a"): number}


@pytest.mark.parametrize("value", [None, math.nan, "", " ", "?", "N/A", "null", "None", {}, []])
@pytest.mark.parametrize("nominal", [(), ("a",)])
def test_missing_values(value, nominal):
    assert features(value, nominal=nominal) == {}


def test_categories():
    assert features("Köln") == features(" KO\N{COMBINING DIAERESIS}LN") != features("Koln")
    assert features("1_2").keys() == features("'none'").keys() == {Column("a", nominal=True)}
    assert features("'7'") == features(7, nominal=("a",)) == features("7.0", nominal=("a",))
    assert features(2**60, nominal=("a",)) != features(2**60 + 1, nominal=("a",))


def test_a_time_gives_its_hour_and_weekday_in_utc():
    saturday = {Column("a.hour"): 13.5, Column("a.weekday"): 5}
    for value in "2024-01-06T13:30Z", "2024-01-06 15:30+02:00", datetime(2024, 1, 6, 13, 30):
        assert features(value) == saturday
    assert features(date(2024, 1, 6), drop=("a.hour",)) == {Column("a.weekday"): 5}


def test_remembered_values_are_bounded():
    read([{"a": f"user-{number}"} for number in range(60_000)])
    assert len(values._MEANINGS) <= 50_000


def test_the_id_and_the_label_are_never_features():
    record = {"key": {"n": 1}, "y": 1, "y.why": 2, "user": {"age": 3, "tags": [4]}, "secret": 5}
    options = {"id_field": "key", "label_field": "y"}
    assert read([record], drop=("secret", "user.tags"), **options) == [(1, {Column("user.age"): 3})]
    assert read([record], features=("secret", "y", "key"), **options) == [
        (1, {Column("secret"): 5})
    ]
    assert read_records([record], Fields(**options)).ids == [{"n": 1}]


def test_records_that_share_no_fields_do_not_fill_the_memory():
    tables = read_records([{f"f{n}": n} for n in range(5000)], Fields()).tables
    assert sum(table.values.size for table in tables) < 100 * 5000


def test_labels():
    def classes(labels, **fields):
        return [label for label, _ in read([{"label": label} for label in labels], **fields)]

    assert classes([1, "1", 1.0, True, "TRUE", "0.", False]) == [1] * 5 + [0] * 2
    assert classes(["Fraud", "ok", 1, None, ""], positive="fraud") == [1, 0, 0, *[UNLABELLED] * 2]
    assert classes(["c", "A", "2.50"], classes=("a", "2.5", "c")) == [2, 0, 1]
    refusals = read_records([{"label": x} for x in (2, 0, "yes", [1])], Fields()).refusals
    assert refusals.keys() == {0, 2, 3}
    assert "--positive" in refusals[2].reason


@pytest.mark.parametrize(
    "options",
    [
        {"id_field": "label"},
        {"positive": " "},
        {"classes": ("a",)},
        {"classes": ("a", "A", "b")},
        {"positive": "a", "classes": ("a", "b")},
    ],
)
def test_options_that_cannot_work_are_refused(options):
    with pytest.raises(UserError, match="--"):
        Fields(**options)
