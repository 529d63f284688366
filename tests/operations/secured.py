"""A broker that asks for TLS and credentials and enforces ACLs, and a token endpoint for it."""

import base64
import json
import shlex
import time
from itertools import pairwise, product

from confluent_kafka import admin as kafka

from tests.broker import HOST, Broker
from tests.operations.helpers import free_port, run

USER = "worker"
PASSWORD = "correct-horse-battery"
LOGIN = "org.apache.kafka.common.security.{}LoginModule required {};"
KINDS = {"--topic": "TOPIC", "--group": "GROUP", "--transactional-id": "TRANSACTIONAL_ID"}


def certify(folder, name):
    """Write NAME.key and a self-signed NAME.pem."""
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    subject = "-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{HOST}"
    files = "-keyout", key, "-out", certificate
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files)
    return key.read_text() + certificate.read_text()


def secured_broker(folder):
    """Its own `address` is open, for a test to act as the administrator."""
    (folder / "keystore.pem").write_text(certify(folder, "broker"))
    certify(folder, USER)
    ports = {name: free_port() for name in ("PLAINTEXT", "SASL_SSL", "SSL", "CONTROLLER")}
    sasl = "listener.name.sasl_ssl.{}.sasl.jaas.config".format
    settings = {
        "listeners": ",".join(f"{name}://{HOST}:{port}" for name, port in ports.items()),
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,"
        "CONTROLLER:PLAINTEXT",
        "controller.quorum.voters": f"1@{HOST}:{ports['CONTROLLER']}",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "keystore.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / f"{USER}.pem",
        "ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        sasl("plain"): LOGIN.format("plain.Plain", f'user_{USER}="{PASSWORD}"'),
        sasl("scram-sha-512"): LOGIN.format("scram.Scram", ""),
        sasl("oauthbearer"): LOGIN.format(
            "oauthbearer.OAuthBearer", 'unsecuredLoginStringClaim_sub="broker"'
        ),
    }
    broker = Broker(settings, ports["PLAINTEXT"])
    broker.sasl_address, broker.tls_address = (f"{HOST}:{ports[n]}" for n in ("SASL_SSL", "SSL"))
    return broker


def give_token(request, _):
    """An unsigned one, which a broker accepts unless it is told whose to trust."""
    login = base64.b64decode(request.headers["Authorization"].split()[1]).decode()
    if login != f"{USER}:{PASSWORD}":
        return 401, json.dumps({"error": f"who is {login}"}).encode()
    parts = {"alg": "none"}, {"sub": USER, "exp": int(time.time()) + 3600}
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()) for part in parts)
    token = "".join(part.decode().rstrip("=") + "." for part in encoded)
    return 200, json.dumps({"access_token": token}).encode()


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
