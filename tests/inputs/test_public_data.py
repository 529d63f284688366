"""Public files, read from the folder that PUBLIC_DATA names."""

import hashlib

import pytest

from producers import elec
from producers.sources import open_source
from sre.errors import UserError
from sre.model import Model
from sre.scored import Scored
from sre.windower import Windower
from tests.inputs.helpers import DATA, evaluated, needs_data, opened, serving
from tests.processes import sre

THYROID = ("negative", *(f"{k}_hypothyroid" for k in ("compensated", "primary", "secondary")))


@needs_data
@pytest.mark.parametrize(
    ("name", "rows", "positives"),
    [
        ("electricity.csv.gz", 45_312, 19_237),
        ("bank-additional-full.csv.gz", 41_188, 4_640),
        ("hypothyroid.arff.gz", 3_772, 291),
        ("smtp.csv.gz", 95_156, 30),
        ("onehr.data.gz", 2_536, 73),
    ],
)
def test_a_file_scores_the_same_in_a_backtest_and_through_kafka(app, name, rows, positives):
    header = False if name.startswith("onehr") else None
    flags = ["--no-header"] if header is False else []
    result = evaluated(DATA / name, *flags)
    assert (result["rows"], result["positives"]) == (rows, positives)

    sre("produce", DATA / name, *flags, "-b", app.broker.address, "-t", app.topic)
    app.run(*(["--classes", ",".join(THYROID)] if "recall" in result else []))
    source = opened(DATA / name, header=header)
    windower = Windower(Model.from_options({"classes": source.fields.classes}))
    tables = list(source.tables(source.fields))
    backtest = Scored.join([windower.feed(table)[0] for table in tables])
    assert app.scores() == backtest.scores.tolist()
    labels = [label for table in tables for label in table.labels]
    right = (backtest.predictions == labels)[~backtest.warming_up]
    assert result["accuracy"] == pytest.approx(right.mean(), abs=1e-12)


@needs_data
def test_hypothyroid_reports_each_class_and_its_saved_model_fits_its_events(app, tmp_path):
    path, saved = DATA / "hypothyroid.arff.gz", tmp_path / "model.sre"
    recall = evaluated(path, "--save", saved)["recall"]
    assert tuple(recall) == THYROID
    assert None not in recall.values()
    sre("produce", path, "--rows", 500, "-b", app.broker.address, "-t", app.topic)
    app.model("import", saved)
    app.run("--start-from", "earliest")
    predictions = app.predictions()
    assert tuple(predictions[0]["scores"]) == THYROID
    assert {p["prediction"] for p in predictions} >= set(THYROID[:3])
    assert not any(p["warming_up"] for p in predictions)


@needs_data
def test_the_leak_in_the_bank_file_is_pointed_out(log):
    opened(DATA / "bank-additional-full.csv.gz")
    assert [r.args[0] for r in log.records if r.levelname == "WARNING"] == ["duration"]


@needs_data
def test_elec_from_a_path_keeps_every_fall_and_8_percent_rises():
    result = evaluated("elec", "--elec-file", DATA / "electricity.csv.gz")
    assert (result["rows"], result["positives"]) == (26_075 + 2_267, 2_267)


def test_elec_is_fetched_once_and_only_if_it_is_whole(tmp_path, monkeypatch):
    rows = "".join(f"{n},{'UP' if n % 2 else 'DOWN'}\n" for n in range(184))
    content = (
        f"@relation e\n@attribute n real\n@attribute class {{UP,DOWN}}\n@data\n{rows}".encode()
    )
    answers = [(503, b""), (200, content[:-9]), (200, content)]

    def events(seed=0):
        source = open_source("elec", seed=seed)
        return [(e["n"], e["label"]) for batch in source.events(source.fields) for e in batch]

    with serving(lambda *_: answers.pop(0)) as address:
        monkeypatch.setattr(elec, "URL", f"http://{address}/elec.arff")
        monkeypatch.setattr(elec, "MD5", hashlib.md5(content).hexdigest())
        monkeypatch.setattr(elec, "user_cache_path", lambda name: tmp_path / name)
        for _ in range(2):
            with pytest.raises(UserError, match=r"cannot fetch .* --elec-file"):
                events()
        first = events()
    assert first == events() == sorted(first) != events(seed=1)
    assert (len(first), sum(label for _, label in first)) == (100, 8)
    assert all(n % 2 == label for n, label in first)
