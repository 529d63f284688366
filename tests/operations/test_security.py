"""TLS, SASL and ACLs on a real broker."""

import shlex
from itertools import pairwise, product

import pytest
from confluent_kafka import admin as kafka

from tests.app import App, stream_events
from tests.operations.secured import PASSWORD, USER, secured_broker, token_endpoint
from tests.processes import sre, wait_until

WRONG = "wrong-horse-battery"
KINDS = {"--topic": "TOPIC", "--group": "GROUP", "--transactional-id": "TRANSACTIONAL_ID"}


class Secured:
    def __init__(self, broker, folder, tokens):
        self.broker, self.folder, self.tokens = broker, folder, tokens
        self.admin = kafka.AdminClient({"bootstrap.servers": broker.address, "log_level": 0})
        scram = kafka.ScramCredentialInfo(kafka.ScramMechanism.SCRAM_SHA_512, 4096)
        user = kafka.UserScramCredentialUpsertion(USER, scram, PASSWORD.encode())
        self.admin.alter_user_scram_credentials([user])[USER].result()

    def options(self, way, password=PASSWORD, authority="broker.pem"):
        (secret := self.folder / "secret").write_text(password + "\n")
        settings = {"ssl.ca.location": self.folder / authority}
        if way == "mutual TLS":
            settings = {"ssl.ca.pem": (self.folder / authority).read_text().strip()}
            settings["ssl.certificate.location"] = self.folder / f"{USER}.pem"
            settings["ssl.key.pem.file"] = self.folder / f"{USER}.key"
        elif way == "OAUTHBEARER":
            settings["sasl.oauthbearer.method"] = "oidc"
            settings["sasl.oauthbearer.token.endpoint.url"] = self.tokens
            settings["sasl.oauthbearer.client.id"] = USER
            settings["sasl.oauthbearer.client.secret.file"] = secret
        elif way != "TLS":
            settings |= {"sasl.username": USER, "sasl.password.file": secret}
        if "TLS" not in way:
            settings["sasl.mechanism"] = way
        address = self.broker.tls_address if "TLS" in way else self.broker.sasl_address
        return ["-b", address, *(f"-X{name}={value}" for name, value in settings.items())]

    def carry_out(self, printed):
        """Do what the commands that `sre check` printed say, but let the worker create nothing."""
        for line in printed.splitlines():
            if not line.startswith("kafka-") or "--operation Create" in line:
                continue
            program, *words = shlex.split(line.replace("PRINCIPAL", USER))
            pairs = list(pairwise(words))
            last = dict(pairs)
            if program == "kafka-topics.sh":
                config = dict(value.split("=") for flag, value in pairs if flag == "--config")
                self.broker.create_topic(last["--topic"], int(last["--partitions"]), **config)
                continue
            operations = [value for flag, value in pairs if flag == "--operation"]
            resources = [(KINDS[flag], name) for flag, name in pairs if flag in KINDS]
            pattern = last.get("--resource-pattern-type", "literal")
            for operation, resource in product(operations, resources):
                who = last["--allow-principal"], "*"
                operation = operation.replace("Configs", "_Configs")
                acl = kafka.AclBinding(*resource, pattern, *who, operation, "allow")
                self.admin.create_acls([acl])[acl].result()


@pytest.fixture(scope="module")
def secured(kafka_tools, tool, tmp_path_factory):
    tool("openssl")
    folder = tmp_path_factory.mktemp("secured")
    with secured_broker(folder) as broker, token_endpoint() as tokens:
        yield Secured(broker, folder, tokens)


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
