"""Files as people save them."""

import csv
import gzip
import io
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from producers.files.numerals import typed, typed_cell
from producers.formats import JSON, MSGPACK
from sre.errors import UserError
from tests.inputs.helpers import file_events, file_rows, read, write_json_lines

RECORDS = [
    {"id": 0, "amount": 1234.5, "city": "Köln", "label": 0},
    {"id": 1, "amount": None, "city": "Sao Paulo", "label": 1},
    {"id": 2, "amount": -0.25, "city": None, "label": 0},
    {"id": 3, "amount": 7, "city": "Köln", "label": None},
]
CLEAN = "amount,city,label\n1234.5,Köln,0\n,Sao Paulo,1\n-0.25,,0\n7,Köln,\n"
SEMICOLONS = CLEAN.replace(",", ";")
SAME = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\N{NO-BREAK SPACE}234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": "Payments, March\n\n" + CLEAN,
    "padded title": "Payments;;\nRows;4;\n;;\n" + SEMICOLONS,
    "Excel's separator line": "sep=;\n" + SEMICOLONS,
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "totals": CLEAN + "Total,,1\n",
    "repeated header": CLEAN.replace("\n7", "\namount,city,label\n7"),
    "label in capitals": CLEAN.replace("label", "LABEL"),
    "truth values": CLEAN.replace(",0\n", ",False\n").replace(",1\n", ",TRUE\n"),
    "missing marks": "amount,city,label\n1234.5,Köln,0\nNA,Sao Paulo,1\n-0.25,?,0\n7,Köln,None\n",
    "label first": "label,amount,city\n0,1234.5,Köln\n1,,Sao Paulo\n0,-0.25,\n,7,Köln\n",
    "label in the middle": "amount,label,city\n1234.5,0,Köln\n,1,Sao Paulo\n-0.25,0,\n7,,Köln\n",
    "pandas' index": pd.read_csv(io.StringIO(CLEAN)).to_csv(),
    "gzip": gzip.compress(CLEAN.encode()),
}
ARFF = r"""% A comment, and a blank line

@RELATION 'a test'
@ATTRIBUTE "the amount" REAL % in euros
@attribute day { 1, 2,none}
@attribute note string
@attribute at date "dd/MM/yyyy HH:mm"
@attribute class {ok, 'not, ok'}
@data
1.5, 2, 'it\'s 5%', "06/01/2024 13:30", ok
% Weka also takes blanks between values, and a weight after them.
?	none	'?'	?	'not, ok', {2}

{2 hello}
"""


def parquet_bytes(table):
    parquet.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_table_reads_the_same_however_it_was_saved(file, content):
    assert file_events(file(content)) == RECORDS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("a,label\n", "no rows"),
        ("a label\n1 0\n", "one column"),
        ("a,a,label\n1,2,0\n", "two columns are named 'a'"),
        ("1.5,2,0\n2.5,3,1\n", "--no-header"),
        ("x,s,e\nx,s,p\nb,s,e\n", "--no-header"),
        ("a,label\nkg,0/1\n1,0\n2,1\n", "line 2 has words"),
        (CLEAN + "1,Porto\n", "line 6 should have 3 cells, not 2"),
        (CLEAN + "1,Porto, PT,0\n", "line 6 should have 3 cells, not 4"),
        (CLEAN + '1,"Porto,0\n2,Faro,1\n', "line 6 has a stray quote"),
        ("a;label\n1,234;0\n5,678;1\n", "1,234 may mean 1234 or 1.234; .* --decimal-mark"),
        (CLEAN.encode("latin-1"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (b"PK\x03\x04", "spreadsheet"),
        (b"PAR1 and no more", "not sound Parquet"),
        ('{"a": 1}\n\n{"a": \n', "line 3 is not a JSON object"),
        (ARFF + "1,3,x,?,ok\n", "'3' does not fit the nominal attribute 'day'"),
        (ARFF + "one,1,x,?,ok\n", "'one' does not fit the real attribute"),
        (ARFF + "1,1,x,2024,ok\n", "'2024' does not fit the date attribute"),
        (ARFF + "1,1,'x,?,ok\n", "line 15 has a quote"),
        (ARFF + "1,1\n", "line 15 has 2 values for 5"),
        (ARFF + "{9 1}\n", "line 15 should hold pairs"),
        (ARFF.replace("note string", "bag relational"), "line 6 should be"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(file, content, cause):
    with pytest.raises(UserError, match=f"cannot read .*data.csv: .*{cause}"):
        file_rows(file(content))


def test_options_settle_what_is_ambiguous(file):
    path = file("a;label\n1,234;0\n5,678;1\n")
    assert file_events(path, decimal_mark=",")[0]["a"] == 1.234
    assert file_events(path, decimal_mark=".")[0]["a"] == 1234
    path = file("2019,2020,kind\n5,6,a\n7,8,b\n")
    assert file_events(path, header=True)[0] == {"id": 0, "2019": 5, "2020": 6, "label": 0}
    first = file_events(path, header=False, label="1", positive="5", drop=("3",))[0]
    assert first == {"id": 0, "x2": 2020, "label": 0}


@given(
    st.lists(
        st.text("0123456789.,-+e ", max_size=6) | st.sampled_from(["NA", "null", "nan", "inf"])
    ),
    st.sampled_from(".,"),
)
def test_a_cell_reads_the_same_in_any_column(cells, mark):
    assert typed(cells, mark) == [typed_cell(cell, mark) for cell in cells]


@given(st.lists(st.tuples(st.floats(), st.text('ab,;"\n\t', min_size=1)), min_size=2, max_size=5))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("csv") / "data.csv"
    with path.open("w", newline="") as out:
        csv.writer(out).writerows([("n", "text", "label"), *((*row, 1) for row in rows)])
    assert file_rows(path) == read([{"n": n, "text": text, "label": 1} for n, text in rows])


def test_a_column_may_change_its_type_late_in_a_file(file):
    events = file_events(file("a,label\n" + "1,0\n" * 12_000 + "many,1\n2.5,0\n"))
    assert [event["a"] for event in events[-3:]] == [1, "many", 2.5]
    assert [event["id"] for event in events] == list(range(12_002))


def test_arff_is_read_as_weka_reads_it(file):
    names = "id", "the amount", "day", "note", "at", "label"
    assert file_events(file(ARFF, "data.arff")) == [
        dict(zip(names, row, strict=True))
        for row in [
            (0, 1.5, "'2'", "it's 5%", "2024-01-06T13:30:00", 0),
            (1, None, "'none'", "'?'", None, 1),
            (2, 0, "'1'", "hello", None, 0),
        ]
    ]


def test_json_lines_are_read_as_the_worker_reads_records(tmp_path):
    records = [
        {"id": {"k": 1}, "user": {"age": 3, "tags": ["a"]}, "label": 0},
        {"big": 10**30, "far": float("inf"), "label": True},
        *({f"f{n}": n} for n in range(300)),
    ]
    path = write_json_lines(tmp_path / "events", records)
    assert file_rows(path) == read(records)
    assert read([MSGPACK.decode(MSGPACK.encode(e)) for e in file_events(path)]) == read(records)


@pytest.mark.parametrize("nested", [{}, {"card": [{"age": 3, "since": datetime(2024, 1, 6)}]}])
@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_parquet_keeps_its_types_through_any_format(file, nested, wrap):
    moment = datetime(2024, 1, 6, 13, 30, tzinfo=UTC)
    columns = {
        "at": pa.array([moment], pa.timestamp("ns", "Europe/Berlin")),
        "day": [moment.date()],
        "code": pa.array(["7"]).dictionary_encode(),
        "price": [Decimal("1.50")],
        "wait": [timedelta(minutes=1)],
        "raw": [b"ab"],
        "label": [True],
    }
    path = file(wrap(parquet_bytes(pa.table(columns | nested))), "data.parquet")
    record = {"at": moment, "day": "2024-01-06", "code": "'7'", "price": 1.5, "wait": 60}
    expected = read([record | {"raw": "ab", "label": 1} | {k: v[0] for k, v in nested.items()}])
    assert file_rows(path) == expected
    for format in MSGPACK, JSON:
        assert read([format.decode(format.encode(e)) for e in file_events(path)]) == expected


def test_parquet_gaps_leave_the_other_cells_as_they_are(file):
    given = {"id": 2**60 + 1, "share": 0.5, "open": True, "note": "a", "never": None, "label": 1}
    records = [given, dict.fromkeys(given) | {"label": 0}]
    events = file_events(file(parquet_bytes(pa.Table.from_pylist(records)), "data.parquet"))
    assert repr(events) == repr(records)


def test_parquet_from_pandas_keeps_its_categories_and_loses_its_index(file):
    frame = pd.DataFrame({"code": pd.Categorical([7, None, 8]), "label": [0, 1, 0]}, [5, 3, 9])
    events = file_events(file(frame.to_parquet(), "data.parquet"))
    assert events[:2] == [{"id": 0, "code": "'7'", "label": 0}, {"id": 1, "code": None, "label": 1}]


@pytest.mark.parametrize(
    "content",
    [gzip.compress(CLEAN.encode()), parquet_bytes(pa.Table.from_pylist(RECORDS))],
    ids=["csv.gz", "parquet"],
)
def test_standard_input(content):
    command = Path(sys.executable).with_name("sre"), "evaluate", "-", "--json"
    done = subprocess.run(command, input=content, capture_output=True, check=True)
    assert JSON.decode(done.stdout).items() >= {"rows": 4, "positives": 1}.items()


def test_a_full_width_decimal_point_tells_what_a_comma_means(tmp_path):
    wide = {ord(sign): ord(sign) + 0xFEE0 for sign in "0123456789.,"}
    path = tmp_path / "wide.csv"
    path.write_text(f"amount,label\n{'1.5'.translate(wide)},0\n{'1,500'.translate(wide)},1\n")
    assert [event["amount"] for event in file_events(path)] == [1.5, 1500]


@pytest.mark.parametrize("start", ["a", "n", "1"])
def test_a_long_cell_is_not_kept_once_it_is_read(start):
    note = start + " note" * 1000
    holders = sys.getrefcount(note)
    assert typed([note], ".") == [note]
    assert sys.getrefcount(note) == holders
