"""Follows a page of the manual as its reader would, on the tests' files and servers.

`sre` and Python really run. Of other programs, the targets, extras and paths that they name are
checked.
"""

import json
import random
import re
import shlex
import tomllib
import uuid
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from tests.operations.helpers import ROOT, parse, run
from tests.processes import sre

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
MAX_ROWS = 3000


def examples(page):
    """Each block's language and text."""
    return BLOCK.findall(page.read_text())


def prose(page):
    return BLOCK.sub("", page.read_text())


def topics(page):
    shell = " ".join(text for language, text in examples(page) if language == "sh")
    return set(re.findall(r"--(?:labels-)?topic (\w+)", shell))


def write_payments(path):
    chance, lines = random.Random(0), ["amount,country,refund_date,paid_at,reported_at,fraud"]
    for number in range(MAX_ROWS):
        amount, paid = chance.randrange(1000), 1_700_000_000 + 3600 * number
        fraud = chance.random() < (amount / 1000) ** 8
        report = f"2024-05-01,{paid},{paid + 86400},1" if fraud else f",{paid},,0"
        lines.append(f"{amount},{chance.choice(['PT', 'BR'])},{report}")
    path.write_text("\n".join(lines))


class Reader:
    """`addresses` maps those that the manual gives to the tests' own."""

    def __init__(self, monkeypatch, addresses):
        self._setenv, self._addresses = monkeypatch.setenv, addresses
        self._variables, self._topics = {}, set()
        for name in "payments.csv", "history.csv":
            write_payments(Path(name))
        Path("electricity.arff").touch()
        self._setenv("SRE_BOOTSTRAP_SERVERS", addresses.get("localhost:9092", ""))
        self._setenv("SRE_UNTIL_END", "1")
        self._setenv("SRE_METRICS_PORT", "0")
        self._setenv("SRE_STATE_DIR", "state")

    def follow(self, page):
        own = {topic: f"{topic}_{uuid.uuid4().hex[:8]}" for topic in topics(page)}
        for language, text in examples(page):
            for theirs, ours in (self._addresses | own).items():
                text = re.sub(rf"(?<![\w-]){re.escape(theirs)}(?![\w-]|\.csv)", ours, text)
            match language:
                case "python":
                    exec(compile(text, page.name, "exec"), self._variables)
                case "sh":
                    for line in text.replace("\\\n", " ").splitlines():
                        self.type(shlex.split(line, comments=True))
                case "toml":
                    Path("sre.toml").write_text(text)
                    parse(["worker", "--config", "sre.toml"])
                case "json":
                    json.loads(text)
                case _:
                    assert language in ("", "text"), f"no test knows how to run {language}"

    def type(self, words):
        for word in words:
            if word.startswith(("benchmarks/", "deploy/", "tests/")):
                assert (ROOT / word).exists(), word
        match words:
            case ["sre", *arguments]:
                self._sre(arguments)
            case ["export", assignment]:
                self._setenv(*assignment.split("=", 1))
            case ["make", *arguments]:
                run("make", "--dry-run", *arguments, cwd=ROOT)
            case ["pip", "install", requirement]:
                project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
                folder, *extras = re.findall(r"[\w.-]+", requirement)
                assert folder == "."
                assert set(extras) <= project["optional-dependencies"].keys()
            case ["python", "-m", module, *_]:
                assert find_spec(module), module
            case ["docker", "run", *arguments]:
                parse(arguments[arguments.index("worker") :])

    def _sre(self, arguments):
        values = parse(arguments)
        if arguments[0] == "reproduce" or values.get("source") == "elec":
            return  # minutes of work, or a download
        if topic := values.get("topic") or values.get("name"):
            assert values["bootstrap_servers"] in self._addresses.values()
            if topic not in self._topics and arguments[0] != "produce":
                _fill_topics(arguments)
            self._topics.add(topic)
        sre(*arguments, *(["--rows", MAX_ROWS] if "rows" in values else []))


def _fill_topics(arguments):
    """The reader is taken to have events on the topics that a command names."""
    flags = "--topic", "--labels-topic", "--format"
    where = [word for pair in pairwise(arguments) if pair[0] in flags for word in pair]
    sre("produce", "payments.csv", *where, "--create-topic")
