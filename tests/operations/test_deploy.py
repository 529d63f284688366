import json
import re
import shlex
import shutil
import subprocess
import sys

import click
import pytest
import yaml

from tests.operations.helpers import DEPLOY, ROOT, parse, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def command_lines(page):
    """The arguments of each `sre` in a page's shell blocks."""
    for block in re.findall(r"^ *```(?:sh|bash)\n(.*?)```", page, re.MULTILINE | re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            for found in re.finditer(r"(?:^|[\s/])sre (?=[a-z-])([^|&;<>]*)", line.split(" #")[0]):
                if not line.lstrip().startswith("#"):
                    yield shlex.split(found[1])


def test_the_checker_finds_commands_and_refuses_wrong_ones():
    page = "```sh\nA=1 bin/sre worker \\\n  --topic t | cat  # sre x\nsre worker --topics t\n```"
    right, wrong = command_lines(page)
    assert parse(right)["topic"] == "t"
    with pytest.raises(click.NoSuchOption):
        parse(wrong)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_commands_parse(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text()
    configs = re.findall(r"```toml\n(.*?)```", text, re.DOTALL) or ['topic = "events"']
    for arguments in command_lines(text):
        for name in arguments:
            if re.fullmatch(r"[\w-]+\.\w+", name):  # a file that the reader is taken to have
                (tmp_path / name).write_text(configs[0])
        parse(arguments)


def test_compose_file_is_valid_pinned_and_on_loopback(tool, monkeypatch):
    plugin = ["docker", "compose"]
    has_plugin = (
        shutil.which("docker") and subprocess.run(plugin, capture_output=True).returncode == 0
    )
    compose = plugin if has_plugin else [tool("docker-compose")]
    config = run(*compose, "--file", DEPLOY / "compose.yaml", "config", "--format", "json")
    services = json.loads(config)["services"]
    assert services.keys() == {"kafka", "producer", "worker", "prometheus", "grafana"}
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert all(DEPLOY.joinpath(v["source"]).exists() for v in service.get("volumes", []))
        if "build" in service:
            for name, value in service["environment"].items():
                monkeypatch.setenv(name, value)
            assert parse(service["command"])["bootstrap_servers"].startswith("kafka:")
        else:
            assert re.search(r":v?\d+\.\d+\.\d+$", service["image"])


def test_manifests_build_and_start_a_worker(tool, monkeypatch):
    built = yaml.safe_load_all(run(tool("kustomize"), "build", DEPLOY / "kubernetes"))
    kinds = {manifest["kind"]: manifest for manifest in built}
    (container,) = kinds["Deployment"]["spec"]["template"]["spec"]["containers"]
    for name, value in kinds["ConfigMap"]["data"].items():
        monkeypatch.setenv(name, value)
    values = parse(container["args"])
    assert values["kafka"] == {"sasl.mechanism": "SCRAM-SHA-512"}
    assert [port["containerPort"] for port in container["ports"]] == [values["metrics_port"]]
    assert str(values["state_dir"]) in [mount["mountPath"] for mount in container["volumeMounts"]]


def test_the_committed_dashboard_is_current():
    rendered = run(sys.executable, "-m", "deploy.grafana.dashboard", cwd=ROOT)
    is_current = rendered == (DEPLOY / "grafana/dashboard.json").read_text()
    assert is_current, "run `make dashboard`"
