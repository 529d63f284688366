"""A real Prometheus scrapes two real workers."""

import json
import re
import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
import yaml

from tests.app import App, stream_events
from tests.operations.helpers import DEPLOY, free_port, get, run
from tests.processes import wait_until

ALERTS = DEPLOY / "prometheus/alerts.yaml"
ROWS_A_ROUND = 2000
LABELS_TOPIC = "watched-labels"  # it carries every other label


def rules():
    return [
        rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]
    ]


@pytest.fixture(scope="module")
def system(broker, tool, tmp_path_factory):
    folder, program = tmp_path_factory.mktemp("prometheus"), tool("prometheus")
    app, port, workers = (
        App(broker, "watched", partitions=2),
        free_port(),
        [free_port(), free_port()],
    )
    targets = [f"127.0.0.1:{worker}" for worker in workers]
    config = {
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "sre", "static_configs": [{"targets": targets}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    sent = []
    broker.create_topic(LABELS_TOPIC, 1)

    def query(expression):
        status, body = get(port, "/api/v1/query?" + urlencode({"query": expression}))
        assert status in (200, 503, None), body
        results = json.loads(body)["data"]["result"] if status == 200 else []
        return [float(result["value"][1]) for result in results if result["value"][1] != "NaN"]

    def send_and_wait():
        events = stream_events(ROWS_A_ROUND, seed=len(sent))
        sent.extend(events := [event | {"id": len(sent) + event["id"]} for event in events])
        labels = [{"id": event["id"], "label": event.pop("label")} for event in events[::2]]
        app.send([*events, b"not a record"])
        app.send(labels, LABELS_TOPIC)
        for counter in "events", "labels":
            wait_until(lambda name=counter: query(f"sum(sre_{name}_total)") == [len(sent)])

    with ExitStack() as stack:
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error"]
        server = subprocess.Popen(
            [program, *flags, f"--web.listen-address=127.0.0.1:{port}"], cwd=folder
        )
        stack.enter_context(server)
        stack.callback(server.kill)
        for worker in workers:
            stack.enter_context(app.start("--metrics-port", worker, "--labels-topic", LABELS_TOPIC))
        wait_until(lambda: query("sum(sre_ready)") == [2])
        for _ in range(3):
            send_and_wait()
        wait_until(lambda: query("sum(sre_learning_seconds_count) >= 6"))
        yield SimpleNamespace(query=query, workers=workers, name=app.name)


def without_data(system, expressions):
    """Rates and recorded series take a few scrapes to appear."""
    deadline = time.monotonic() + 30
    while expressions and time.monotonic() < deadline:
        expressions = [expression for expression in expressions if not system.query(expression)]
    return expressions


@pytest.mark.parametrize("choice", [0, 1])
def test_every_dashboard_query_returns_data(system, choice):
    board = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
    values = {"application": system.name, "__rate_interval": "5m"}
    for variable in board["templating"]["list"]:
        if variable["type"] == "custom":
            values[variable["name"]] = variable["query"].split(",")[choice]
    targets = [target for panel in board["panels"] for target in panel.get("targets", [])]
    queries = [re.sub(r"\$(\w+)", lambda name: values[name[1]], t["expr"]) for t in targets]
    assert len(queries) > 30
    assert not without_data(system, [query.removesuffix(" or vector(0)") for query in queries])


def test_every_alert_expression_returns_data(system):
    # With `bool`, a comparison that does not hold gives 0 instead of nothing.
    compared = [re.sub(r" (==|[<>]=?) ", r" \1 bool ", rule["expr"]) for rule in rules()]
    assert not without_data(system, compared)


def test_one_worker_speaks_for_the_model(system):
    assert system.query("sum(sre_trainer)") == [1]
    assert system.query('count(sre_g_mean_ratio{protocol="holdout", window="rolling"})') == [1]
    assert system.query("count(sre_model_version)") == [2]
    assert system.query("count(sre_waiting_events)") == [1]


def test_series_follow_the_naming_rules_and_are_documented(system, tool):
    manual = (DEPLOY.parent / "docs/operations.md").read_text()
    for port in system.workers:
        _, text = get(port, "/metrics")
        run(tool("promtool"), "check", "metrics", input=text)
        names = re.findall(r"^# TYPE (sre_\w+)", text, re.MULTILINE)
        assert [name for name in names if f"`{name}`" not in manual] == []


def test_alerts_fire_and_stay_silent(tool):
    cases = ALERTS.with_name("alerts.test.yaml")
    run(tool("promtool"), "test", "rules", cases)
    run(tool("promtool"), "check", "config", ALERTS.with_name("prometheus.yml"))
    manual = (DEPLOY.parent / "docs/operations.md").read_text()
    for rule in rules():
        if "alert" in rule:
            assert f'alertname="{rule["alert"]}"' in cases.read_text()
            assert rule["annotations"]["runbook"] in manual
