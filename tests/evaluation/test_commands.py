import csv
import json
import re
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from tests.inputs.helpers import file_rows
from tests.processes import sre
from worker.cli import cli

OWN_CLASS = """
class Rule:
    def __init__(self, cut): self.cut = cut
    def learn_one(self, x, y): pass
    def predict_one(self, x): return x["x1"] + x["x2"] < self.cut
"""


def lines(*arguments):
    return list(map(json.loads, sre("evaluate", *arguments, "--json").stdout.splitlines()))


def test_evaluate_prints_a_line_for_each_learner(tmp_path, monkeypatch):
    (tmp_path / "rules.py").write_text(OWN_CLASS)
    monkeypatch.chdir(tmp_path)
    learners = ["sre", "rules:Rule(cut=8)", "majority"]
    results = lines("sea_s", "--rows", 4000, "--runs", 2, *(f"--learner={x}" for x in learners))
    assert [result["learner"] for result in results] == learners
    assert [result["g_mean"] > 0.7 for result in results] == [True, True, False]
    assert results[0]["recovery"]["drifts"] == [1000, 2000, 3000]
    assert results[0]["sd"]["f1"] > 0


def test_an_exported_stream_scores_as_the_stream_does(tmp_path):
    options = "--rows", 2000, "--learner", "vfdt"
    (expected,) = lines("sea_s", *options)
    for name in "sea.csv", "sea.jsonl":
        sre("produce", "sea_s", "--rows", 2000, "--out", tmp_path / name)
        assert lines(tmp_path / name, *options)[0]["auc"] == expected["auc"]


def test_names_stay_text_in_a_spreadsheet_and_in_a_plot(tmp_path):
    rows = "".join(f"{n % 7 - 3},{'@A' if n % 2 else 'b'},{int(n % 5 == 0)}\n" for n in range(50))
    (source := tmp_path / "$x^$ <b>.csv").write_text(f"=1+1,kind,label\n{rows}")
    sre("produce", source, "--out", out := tmp_path / "out.csv")
    assert out.read_text().splitlines()[:3] == ["id,'=1+1',kind,label", "0,-3,b,1", "1,-2,'@A',0"]
    written, read = ([sorted(row.values()) for _, row in file_rows(p)] for p in (out, source))
    assert written == read
    learners = "--learner=oob", "--learner=awe"
    done = sre(
        "evaluate",
        source,
        "--chunk-size=10",
        "--drifts=30",
        *learners,
        "--plot",
        plot := tmp_path / "p.svg",
    )
    assert "Rows to recover from the drifts at 30" in done.stdout
    texts = set(ElementTree.parse(plot).getroot().itertext())
    assert texts >= {"$x^$ <b>.csv, prequential", "oob", "awe", "drift", "G-mean"}


@pytest.mark.parametrize(
    ("arguments", "status", "hint"),
    [
        (["evaluate", "sea_s", "--plot", "a.doc"], 2, ".png"),
        (["evaluate", "sea_s", "--learner", "oob", "--save", "a.sre"], 2, "sre alone"),
        (["evaluate", "sea_s", "--window", "9", "--fading", "0.9"], 1, "choose one"),
        (["evaluate", "sea_s", "--drifts", "soon"], 2, "row numbers"),
        (["evaluate", "-", "--runs", "2"], 2, "only once"),
        (["produce", "sea_s"], 2, "--out"),
        (["produce", "sea_s", "--out", "a.xls"], 1, ".csv"),
    ],
)
def test_a_mistake_gets_one_line(arguments, status, hint):
    (line,) = sre(*arguments, status=status).stderr.splitlines()
    assert hint in line


def test_reproduce_reports_resumes_and_takes_elec_later(tmp_path, monkeypatch):
    def reproduce(*more):
        arguments = ["reproduce", "--rows=2000", "--jobs=1", f"--out={tmp_path}", *more]
        assert CliRunner().invoke(cli, arguments, catch_exceptions=False).exit_code == 0
        return (tmp_path / "report.html").read_text()

    def kept():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("backtests/*")}

    with monkeypatch.context() as without_plots:
        without_plots.setitem(sys.modules, "matplotlib", None)
        without_plots.delitem(sys.modules, "sre.evaluation.plots", raising=False)
        page = reproduce()
    assert "Elec was left out" in page
    assert "sre-stream[plot]" in page
    before = kept()
    before.popitem()[0].unlink()

    rows = "".join(f"{n % 3},{n},{'DOWN' if n % 3 else 'UP'}\n" for n in range(3300))
    (elec := tmp_path / "<b>$a.csv").write_text(f"<i>,=n,class\n{rows}")
    page = reproduce(f"--elec-file={elec}")
    assert before.items() <= kept().items()
    assert len(kept()) == 8 * 17
    assert "&lt;b&gt;$a.csv" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 3

    with (tmp_path / "comparison.csv").open() as file:
        cells = {tuple(row[:3]): row[3:5] for row in csv.reader(file)}
    (oob,) = lines("sea_s", "--rows=2000", "--learner=oob", "--preset=paper", "--protocol=holdout")
    expected = 100 * oob["chunk_mean"]["f1"], 58.81
    assert list(map(float, cells["sea_s", "OOB", "F1"])) == pytest.approx(expected, abs=1e-3)
    assert cells["elec", "SRE, default preset", "AUC"][1] == ""
