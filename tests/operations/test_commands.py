"""`sre check`, where Kafka's settings come from, and the log."""

import json
import shlex

import pytest
from confluent_kafka.admin import AdminClient

from tests.app import App, stream_events
from tests.operations.helpers import free_port, parse
from tests.processes import Process, sre
from worker.kafka.security import secured

SECRET = "tr0ub4dor"


def test_check_shows_the_reading_and_writes_nothing(broker, topic):
    app = App(broker, topic, partitions=2)
    records = [{"id": n, "city": "Porto", "pin": 9137, "label": n % 4 == 0} for n in range(20)]
    app.send([*records, b"\xc1", None])
    shown = " ".join(sre("check", *app.where, "--drop", "pin").stdout.split())

    assert "20 of 21 records" in shown
    assert "positive 25.0% city category 100.0% 1 would be dead letters" in shown
    assert f"--topic {app.name}.predictions --partitions 2" in shown
    assert "Porto" not in shown
    admin = AdminClient(app.client)
    assert [name for name in admin.list_topics(timeout=30).topics if topic in name] == [topic]
    assert app.name not in [group.group_id for group in admin.list_consumer_groups().result().valid]


def test_check_fails_where_the_worker_would(broker, topic):
    app = App(broker, topic)
    assert "holds no records" in sre("check", *app.where).stdout
    app.send([b'{"x": 1}'])
    assert "pass --format json" in sre("check", *app.where, status=1).stderr
    broker.create_topic(f"{app.name}.state", 3)
    assert "retention.ms=-1" in sre("check", *app.where, "--format", "json", status=1).stderr


def test_check_rehearses_a_warm_start(broker, topic, tmp_path):
    app, other, model = App(broker, topic), App(broker, f"{topic}-other"), tmp_path / "model.sre"
    app.send(stream_events(200))
    other.send([{"a": 1}] * 100)
    assert "--no-learn needs" in sre("check", *app.where, "--no-learn", status=1).stderr

    sre("evaluate", "sea_s", "--rows", 1000, "--drop", "x3", "--save", model)
    app.model("import", model)
    assert "--start-from" in sre("check", *app.where, status=1).stderr
    check = "check", *app.where, "--start-from", "earliest"
    assert "lack fields" in sre(*check, "--topic", other.topic, status=1).stderr
    shown = sre(*check, "--no-learn").stdout
    assert "would take the imported model" in shown
    assert " x2 " in shown
    assert " x3 " not in shown

    app.run("--start-from", "earliest")
    assert "would resume" in sre(*check).stdout
    assert "--topic cannot change" in sre(*check, "--topic", other.topic, status=1).stderr


def test_a_wrong_label_field_is_pointed_out(broker, topic):
    app = App(broker, topic)
    app.send([{"amount": number, "fraud": number % 2} for number in range(500)])
    assert "Check --label-field" in sre("check", *app.where).stdout
    assert "check --label-field" in app.run()
    assert "--label-field" not in app.run("--name", f"{topic}-right", "--label-field", "fraud")


def test_check_shows_how_labels_would_be_read(broker, topic):
    app, labels = App(broker, topic), f"{topic}-labels"
    check = "check", *app.where, "--labels-topic", labels
    assert "check --labels-topic" in sre(*check, status=1).stderr
    broker.create_topic(labels, 2)
    app.send([b'{"id": 1, "label": 1}'] * 3 + [b'{"id": 2, "label": null}', b"{}"], labels)
    assert "pass --labels-format json" in sre(*check, status=1).stderr
    shown = " ".join(sre(*check, "--labels-format", "json").stdout.split())
    assert "4 of 5 labels" in shown
    assert "positive 75.0% withdrawn 25.0% None is negative" in shown

    app.send([b"\xc1", {"id": "1", "shop": 7}])
    check += "--labels-format", "json"
    assert "3 have the id" in sre(*check).stdout
    assert "3 have the id" in sre(*check, "--id-field", "absent", "--labels-id-field", "id").stdout
    assert "None has the id" in sre(*check, "--id-field", "shop", "--labels-id-field", "id").stdout


def test_a_user_name_stays_one_word_in_the_acls(broker, topic):
    user = "a b; echo $HOME"
    login = "-X", f"sasl.username={user}", "-X", "security.protocol=plaintext"
    shown = sre("check", *App(broker, topic).where, *login).stdout
    assert f"User:{user}" in shlex.split(shown[shown.index("kafka-acls.sh") :].splitlines()[0])


def test_flags_override_variables_which_override_the_file(tmp_path, monkeypatch):
    (config := tmp_path / "sre.toml").write_text("[kafka]\na.b = 1\nc.d = 1\ne.f = 1")
    variables = {"C_D": "2 2\n", "E_F": "2", "EMPTY": "", "PORT": "tcp://x", "SERVICE_HOST": "x"}
    for name, value in variables.items():
        monkeypatch.setenv(f"SRE_KAFKA_{name}", value)
    values = parse(["worker", "-t", "t", "-X", "e.f=3=3", "--config", str(config)])
    assert values["kafka"] == {"a.b": "1", "c.d": "2 2", "e.f": "3=3"}


def test_credentials_imply_encryption_unless_told_otherwise():
    login = {"sasl.mechanism": "PLAIN"}
    assert secured({}) == {}
    assert secured(login)["security.protocol"] == "sasl_ssl"
    assert secured({"ssl.ca.location": "ca.pem"})["security.protocol"] == "ssl"
    chosen = login | {"security.protocol": "sasl_plaintext"}
    assert secured(chosen) == chosen


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (f"-X sasl.password {SECRET}", "key=value"),
        (f"-X sasl.password:{SECRET}==", "key=value"),
        (f"-X sasl.password=two {SECRET}", "quote"),
        (f"-X sasl.password.file={SECRET}", "check that path"),
        (f"-X sasl.password={SECRET}", "sasl.mechanism"),
        (f"-X passwort={SECRET}", "passwort"),
        (f"-X ssl.key.pem={SECRET}", "PEM"),
        (f"-X stats_cb={SECRET}", "check -X"),
        ("--config sre.toml", "not TOML"),
    ],
)
def test_a_mistake_with_a_secret_does_not_print_it(arguments, fix, tmp_path):
    (config := tmp_path / "sre.toml").write_text(f"[kafka]\nsasl.password = {SECRET}")
    words = [config if word == config.name else word for word in arguments.split()]
    with Process("check", "--topic", "t", "-b", f"127.0.0.1:{free_port()}", *words) as failed:
        assert failed.wait()
    (line,) = failed.stderr.splitlines()
    assert fix in line
    assert SECRET not in line + failed.stdout


def test_the_log_is_one_line_an_entry_as_text_or_json(broker, topic):
    app = App(broker, topic)
    app.send([{"two\nlines": number, "label": number % 2} for number in range(1000)])
    log = app.run()
    assert "two\\nlines" in log
    assert log.endswith(f"the predictions are on {app.name}.predictions\n")
    lines = app.run("--log-format", "json") + app.run("--log-format", "json", "-Xx=y", status=1)
    assert {json.loads(line)["level"] for line in lines.splitlines()} == {"info", "error"}
    assert app.run("--log-level", "warning") == ""
