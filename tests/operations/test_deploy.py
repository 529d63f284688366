import json
import re
import shutil
import subprocess
import sys

import yaml

from tests.operations.helpers import DEPLOY, ROOT, parse, run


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


def test_the_dashboards_panels_tile_its_grid():
    panels = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
    cells = [
        (y, x)
        for place in (panel["gridPos"] for panel in panels)
        for y in range(place["y"], place["y"] + place["h"])
        for x in range(place["x"], place["x"] + place["w"])
    ]
    assert sorted(cells) == [(y, x) for y in range(max(cells)[0] + 1) for x in range(24)]
