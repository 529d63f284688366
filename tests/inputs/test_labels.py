"""What is made of a file's columns, and what the user is told."""

import numpy as np
import pytest

from sre.errors import UserError
from tests.inputs.helpers import file_events, file_rows, opened, read, write_json_lines
from tests.processes import sre


@pytest.fixture
def labelled(file):
    return lambda labels: file("a,outcome\n" + "".join(f"5,{label}\n" for label in labels))


@pytest.mark.parametrize(
    ("labels", "options", "sent", "said"),
    [
        ("1 1 0.", {}, [1, 1, 0], "taking 'outcome' as the label"),
        ("1 1 -1", {}, [1, 1, 0], "taking 1 as positive"),
        ("Yes no NO ?", {}, [1, 0, 0, None], "taking 'Yes' as positive"),
        ("none none dos", {}, [0, 0, 1], "taking 'dos' as positive"),
        ("a b c NA", {"positive": "B"}, [0, 1, 0, None], ""),
        ("0 1 none", {}, [0, 1, None], "1 of 3 rows have no label"),
        ("a a b", {"classes": ("b", "a")}, [1, 1, 0], ""),
        ("B c a a a b", {}, ["B", "c", "a", "a", "a", "B"], "the common one first: a, B, c"),
        ("a b", {"positive": "c"}, [0, 0], "NO ROW IS POSITIVE: 'outcome' holds a, b"),
    ],
)
def test_labels_as_they_are_sent(labelled, log, labels, options, sent, said):
    assert [e["label"] for e in file_events(labelled(labels.split()), **options)] == sent
    assert said in log.text


def test_the_first_10000_rows_decide_which_label_is_rare(labelled):
    path = labelled(["a"] * 5001 + ["b"] * 9000)
    assert file_events(path)[-1]["label"] == 1
    assert [event["label"] for event in file_events(path, rows=3)] == [0, 0, 0]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["ok"] * 10_000 + ["bad"], "always 'ok'; name the rare class with --positive"),
        (["a", "b"] * 6000 + ["c"], "row 12,001 has the label 'c'"),
        (range(200), "200 different values.*--label"),
    ],
)
def test_labels_that_cannot_be_worked_out(labelled, labels, cause):
    with pytest.raises(UserError, match=cause):
        file_rows(labelled(labels))


def test_a_wrong_label_lists_the_columns_in_one_line(labelled):
    stderr = sre("evaluate", labelled([0, 1]), "--label", "result", status=1).stderr
    assert stderr == "sre: there is no column 'result'; give --label one of: a, outcome\n"


def test_a_files_own_id_and_label_columns(file):
    path = file("ID,label,Fraud,Secret\n007,red,1,5\nt-2,blue,0,6\n")
    options = {"label": "fraud", "drop": ("secret",)}
    events = file_events(path, **options)
    assert events[0] == {"id": "007", "label_": "red", "label": 1}
    assert file_rows(path, **options) == read(events)


def test_a_nested_label_and_a_dropped_map(tmp_path):
    record = {"a": 1, "User": {"name": "x"}, "outcome": {"fraud": True}}
    path = write_json_lines(tmp_path / "a.jsonl", [record])
    assert file_events(path, label="outcome.fraud", drop=("user",)) == [
        {"id": 0, "a": 1, "label": 1}
    ]


def test_fields_that_give_the_label_away_are_pointed_out(tmp_path, log):
    random = np.random.default_rng(0)
    records = [
        {
            "honest": random.normal(y),
            "unique": f"u{number}",
            "refund": random.normal(-9 * y),
            "case": random.random() if y else None,
            "status": "closed" if y else f"open-{number % 3}",
            "paid": "2024-01-31" if y else None,
            "dropped": y,
            "label": y,
        }
        for number, y in enumerate((random.random(1000) < 0.1).astype(int).tolist())
    ]
    opened(write_json_lines(tmp_path / "a.jsonl", records), drop=("dropped",))
    assert sorted(record.args[0] for record in log.records) == ["case", "paid", "refund", "status"]


def test_numbers_and_dates_that_are_read_as_categories_are_pointed_out(file, log):
    rows = "31/01/2024,12 kg,1,4y,2024-01-31,0\n" * 3 + "01/02/2024,$5,about 2,6y,?,1\n"
    opened(file("date,weight,count,school,at,label\n" + rows), drop=("typo",))
    assert {record.args[0] for record in log.records} == {"date", "weight", "count", "--drop"}
