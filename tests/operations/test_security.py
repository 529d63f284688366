"""TLS, SASL and ACLs on a real broker."""

import pytest

from tests.app import App, stream_events
from tests.operations.secured import USER
from tests.processes import sre, wait_until

WRONG = "wrong-horse-battery"


def granted(secured, topic, options):
    app = App(secured.broker, topic)
    refused = sre("check", "--topic", topic, *options, status=1)
    assert f"refused access to topic {topic}" in refused.stderr
    secured.carry_out(refused.stdout)
    return app


@pytest.mark.parametrize("way", ["PLAIN", "OAUTHBEARER", "mutual TLS"])
def test_the_worker_logs_in(secured, topic, way):
    app = granted(secured, topic, options := secured.options(way))
    app.send(stream_events(10))
    app.run(*options)
    assert len(app.predictions()) == 10


def test_the_worker_needs_no_more_than_check_asks_for(secured, topic):
    app = granted(secured, topic, options := secured.options("SCRAM-SHA-512"))
    log = ""
    for _ in range(3):  # the third checkpoint makes the first one obsolete
        app.send(stream_events(1000))
        log += app.run(*options)
    assert len(app.predictions()) == 3000
    assert "WARNING" not in log
    assert wait_until(lambda: next(app.messages("state")).offset() > 0)
    assert app.model("list", *options).stdout.count("current") == 1
    assert "would resume" in sre("check", "--topic", topic, *options).stdout


@pytest.mark.parametrize(
    ("way", "mistake", "cause"),
    [
        ("PLAIN", {"password": WRONG}, "Invalid username or password"),
        ("SCRAM-SHA-512", {"password": WRONG}, "invalid credentials"),
        ("OAUTHBEARER", {"password": WRONG}, "Failed to acquire SASL OAUTHBEARER token"),
        ("PLAIN", {"authority": f"{USER}.pem"}, "certificate verify failed"),
        ("TLS", {}, "client certificate"),
    ],
)
def test_a_refusal_is_one_line_without_the_secret(secured, way, mistake, cause):
    failed = sre("produce", "sea_s", "--topic", "t", *secured.options(way, **mistake), status=1)
    (line,) = failed.stderr.splitlines()
    assert cause in line
    assert "horse" not in line + failed.stdout
