import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.operations.helpers import parse
from tests.processes import sre

SRE = Path(sys.executable).with_name("sre")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", SRE, "check", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "worker.cli.check" in imports
    for heavy in "numba", "sklearn", "confluent_kafka", "pyarrow":
        assert heavy not in imports


def test_the_demo_answers_every_event():
    done = subprocess.run([SRE, "demo", "--rows", "20000"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (0, "")
    assert "20 chunks" in done.stdout
    assert "Every one of the 20,000 events got exactly one prediction." in done.stdout


def test_compiling_is_announced_once():
    code = """
import sys, numba, worker.cli.compiling, worker.cli.console
sys.stderr.isatty = lambda: True
worker.cli.console.start_logging()
worker.cli.compiling.announce_compiling()
for number in 1, 1.0:
    numba.njit(lambda x: x)(number)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stderr.count("compiling") == 1


def test_evaluate_prints_a_table_or_json():
    assert "G-mean" in sre("evaluate", "domain1", "--rows", 3000).stdout
    result = json.loads(sre("evaluate", "domain1", "--rows", 3000, "--json").stdout)
    assert result.items() >= {"source": "domain1", "protocol": "prequential", "rows": 3000}.items()
    assert 150 < result["positives"] < 330
    assert 0 < result["auc"] <= 1
    assert result["chunk_mean"].keys() <= result.keys()


def test_flags_override_variables_which_override_the_config_file(tmp_path, monkeypatch):
    config = tmp_path / "sre.toml"
    config.write_text('rows = 100\nchunk-size = 50\nseed = 3\ndrop = "x3"\nmetrics_port = 1\n')
    monkeypatch.setenv("SRE_CHUNK_SIZE", "60")
    monkeypatch.setenv("SRE_SEED", "4")
    path = tmp_path / "model.sre"
    sre("evaluate", "sea_s", "--config", config, "--seed", "5", "--save", path)
    model = json.loads(sre("model", "inspect", path, "--json").stdout)
    assert model["settings"].items() >= {"chunk_size": 60, "seed": 5, "drop": ["x3"]}.items()
    assert model["numbers"] == ["x1", "x2"]


@pytest.mark.parametrize(
    ("arguments", "status", "hint"),
    [
        (["evaluate", "sea"], 1, "sea_s"),
        (["evaluate", "sea_s", "--protocol", "x"], 2, "holdout"),
        (["evaluate", "sea_s", "--rows", "0"], 2, "--rows"),
        (["evaluate", "sea_s", "--config", __file__], 2, "not TOML"),
        (["evaluate", "sea_s", "--save", "/no/such/folder/model"], 2, "no folder"),
        (["demo", __file__], 2, "domain1"),
        (["worker"], 2, "--topic"),
        (["worker", "-t", "a", "--start-from", "noon"], 2, "earliest"),
        (["worker", "-t", "a", "--name", "a b"], 1, "--name"),
        (["model", "inspect", __file__], 1, "not in sre-stream's format"),
        (["model", "list"], 1, "--name"),
        (["wroker"], 2, "worker"),
    ],
)
def test_a_mistake_gets_one_line(arguments, status, hint):
    (line,) = sre(*arguments, status=status).stderr.splitlines()
    assert hint in line


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device stands for a full disk")
def test_a_full_disk_gets_one_line(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with open("/dev/full", "w") as full:
        done = subprocess.run([SRE, "--help"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode
    assert done.stderr.splitlines() == ["sre: [Errno 28] No space left on device"]


def test_a_wrong_variable_is_named(monkeypatch):
    monkeypatch.setenv("SRE_ROWS", "many")
    for flags, blamed in ([], "SRE_ROWS: 'many'"), (["--rows", "few"], "'--rows': 'few'"):
        assert blamed in sre("evaluate", "sea_s", *flags, status=2).stderr


def test_an_option_without_effect_is_named():
    command = "evaluate", "sea_s", "--rows", 200, "--neighbours", 3
    assert "--neighbours has an effect only" in sre(*command).stderr
    assert "--neighbours" not in sre(*command, "--preset", "paper").stderr


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("chunk-sise = 5", "chunk-sise"),
        ("kafka = 1", "[kafka]"),
        # As text, this would drop nothing, and the field would be stored.
        ("drop.card = 'number'", "drop takes plain values"),
    ],
)
def test_a_mistake_in_the_config_file_is_named(text, hint, tmp_path):
    (config := tmp_path / "sre.toml").write_text(text)
    assert hint in sre("evaluate", "sea_s", "--config", config, status=2).stderr


def test_a_variable_can_list_values_that_hold_spaces(monkeypatch):
    monkeypatch.setenv("SRE_DROP", "card number,pin")
    monkeypatch.setenv("SRE_LEARNER", "oob;sre(seed=1, chunk_size=50)")
    values = parse(["evaluate", "sea_s"])
    assert values["drop"] == ("card number", "pin")
    assert values["learner"] == ("oob", "sre(seed=1, chunk_size=50)")


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_inspect_shows_the_settings_that_have_an_effect(preset, tmp_path):
    (source := tmp_path / "a.csv").write_text("x\x1b[2J,label\n" + "1,0\n2,0\n3,1\n" * 50)
    sre("evaluate", source, "--preset", preset, "--chunk-size", 50, "--save", tmp_path / "m")
    shown = sre("model", "inspect", tmp_path / "m").stdout
    assert ("neighbours" in shown) == (preset == "paper")
    assert "x\\x1b[2J" in shown
