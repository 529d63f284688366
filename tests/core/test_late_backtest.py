"""Backtests whose labels come late."""

import json

import numpy as np
import pytest

from producers.sources import open_source
from sre.errors import UserError
from sre.evaluation import evaluate
from sre.late.entries import Rules
from sre.late.schedule import Reporting
from sre.model import Model
from tests.processes import sre

SECOND, DAY = 1000, 86_400_000
DROP = Rules(7 * DAY, as_negatives=False)


def backtest(source, reporting=None, rules=DROP, protocol="prequential"):
    model = Model.from_options({"chunk_size": 100})
    delays = (reporting, rules) if reporting else None
    return evaluate(model, source.tables(model.fields), protocol, delays), model


def timed_file(tmp_path, rows):
    (path := tmp_path / "timed.csv").write_text("\n".join(["at,x,fraud,reported", *rows]))
    return open_source(str(path), times=("at", "reported"))


@pytest.mark.parametrize("protocol", ["prequential", "holdout"])
def test_without_delay_the_join_changes_nothing(protocol):
    source = open_source("sea_s", 2001)
    inline, late = (backtest(source, how, protocol=protocol)[0] for how in (None, Reporting()))
    assert late["chunk_mean"] == inline["chunk_mean"]


def test_no_label_is_known_early_and_only_the_given_share_is_reported():
    source = open_source("sea_s", 2000, minority_share=0.3)
    result, model = backtest(source, Reporting(delay=1500))
    assert model.learned.sum() + model.gathered_rows == 490  # the last step starts at row 1,990
    result, model = backtest(source, Reporting(share=0.5))
    assert 900 < result["late"]["events"]["labelled"] < 1100


def test_positives_only_teach_the_truth_once_the_timeout_has_passed():
    source = open_source("sea_s", 3000)
    reporting = Reporting(delay=200, positives_only=True)
    result, model = backtest(source, reporting, Rules(200 * SECOND, as_negatives=True))
    truth = np.concatenate([table.labels for table in source.tables(model.fields)])
    assert 2000 < model.learned.sum() < 3000 - 200
    assert model.learned[1] == truth[: model.learned.sum()].sum()
    assert result["late"]["labels"]["unmatched"] == 0


def test_a_files_times_decide_what_is_known_and_are_not_features(tmp_path):
    reported = ["2024-01-01T06:00", "", "2024-01-02", "1704070800"]
    rows = [f"2024-01-0{1 + n // 400},{n % 7},{n % 2},{reported[n % 4]}" for n in range(400)]
    result, model = backtest(timed_file(tmp_path, [*rows, "2024-01-02,1,1,"]), Reporting())
    assert result["late"]["events"]["labelled"] == 200
    assert [column.name for column in model.columns] == ["x"]


@pytest.mark.parametrize(
    ("row", "hint"),
    [("5,1,0,", "row 2 goes back"), (",1,0,", "row 2 has no 'at'"), ("9,1,0,soon", "'soon'")],
)
def test_unusable_times_are_refused(tmp_path, row, hint):
    with pytest.raises(UserError, match=hint):
        backtest(timed_file(tmp_path, ["7,1,1,8", row]), Reporting())


def test_the_command_says_what_the_metrics_cover():
    done = sre("evaluate", "sea_s", "--rows", 3000, "--label-delay", 1000, "--json")
    late = json.loads(done.stdout)["late"]
    assert (late["metrics_cover"], late["events"]["labelled"]) == ("labelled rows", 1900)
    assert "--on-timeout" in sre("evaluate", "sea_s", "--positives-only", status=2).stderr
