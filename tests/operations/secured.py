"""A broker that asks for TLS and credentials and enforces ACLs, and a token endpoint for it."""

import base64
import json
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from tests.broker import HOST, Broker
from tests.operations.helpers import free_port, run

USER = "worker"
PASSWORD = "correct-horse-battery"
LOGIN = "org.apache.kafka.common.security.{}LoginModule required {};"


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


class _Tokens(BaseHTTPRequestHandler):
    """Gives unsigned tokens, which a broker accepts unless it is told whose to trust."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        login = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        parts = {"alg": "none"}, {"sub": USER, "exp": int(time.time()) + 3600}
        encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()) for part in parts)
        token = "".join(part.decode().rstrip("=") + "." for part in encoded)
        known = login == f"{USER}:{PASSWORD}"
        self.send_response(200 if known else 401)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        answer = {"access_token": token} if known else {"error": f"who is {login}"}
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def token_endpoint():
    with HTTPServer((HOST, 0), _Tokens) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://{HOST}:{server.server_port}/token"
        server.shutdown()
