"""The README and docs/: their examples run, and what they name exists."""

import re
import shutil

import click
import pytest
from confluent_kafka.admin import AclBinding

from tests.operations.helpers import ROOT
from tests.operations.manual import PAGES, Reader, prose, topics
from tests.operations.secured import PASSWORD, USER
from tests.registry import fake_registry
from worker.cli import cli
from worker.cli.config import all_options


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@each([page for page in PAGES if not topics(page)])
def test_examples(page, monkeypatch):
    Reader(monkeypatch, {}).follow(page)


@each([page for page in PAGES if topics(page)])
def test_examples_on_kafka(page, secured, tmp_path, monkeypatch):
    for kind in "TOPIC", "GROUP":
        acl = AclBinding(kind, "*", "literal", f"User:{USER}", "*", "read", "allow")
        secured.admin.create_acls([acl])[acl].result()
    shutil.copy(secured.folder / "broker.pem", "ca.pem")
    (tmp_path / "password.txt").write_text(PASSWORD)
    with fake_registry() as registry:
        addresses = {
            "localhost:9092": secured.broker.address,
            "kafka:9093": secured.broker.sasl_address,
            "https://USER:PASSWORD@HOST:8081": registry.url,
        }
        Reader(monkeypatch, addresses).follow(page)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sh", "sre evaluate sea_s \\\n  --row 5"),
        ("sh", "sre evaluate payments.csv --label absent"),
        ("sh", "make absent"),
        ("sh", "pip install '.[absent]'"),
        ("sh", "kubectl apply --kustomize deploy/absent"),
        ("toml", "absent = 1"),
        ("python", "assert False"),
    ],
)
def test_a_wrong_example_is_caught(language, text, tmp_path, monkeypatch):
    (page := tmp_path / "page.md").write_text(f"```{language}\n{text}\n```\n")
    with pytest.raises((AssertionError, click.UsageError)):
        Reader(monkeypatch, {}).follow(page)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", prose(ROOT / "README.md"), re.MULTILINE)
    assert {ROOT / path for path in listed} == set(ROOT.glob("docs/*.md"))


@each(PAGES)
def test_the_options_and_variables_named_exist(page):
    known = {"--help"}
    for option in all_options(cli):
        known |= {*option.opts, *option.secondary_opts, option.envvar}
    for script in ROOT.glob("benchmarks/*.py"):
        known |= set(re.findall(r'"(--[\w-]+)"', script.read_text()))
    named = re.findall(r"(?<![\w-])(--[a-z][\w-]*|SRE_(?!KAFKA_)[A-Z_]+)", prose(page))
    assert set(named) <= known
