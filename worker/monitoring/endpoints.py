"""/metrics, /healthz and /readyz."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from sre.errors import UserError
from worker.monitoring.monitor import Monitor


class _Handler(WSGIRequestHandler):
    timeout = 10  # or a client that says nothing would hold a thread for ever

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingWSGIServer):
    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up or times out is not worth a traceback."""


@contextmanager
def serving(monitor: Monitor, host: str, port: int) -> Iterator[None]:
    try:
        server = _Server(host, port)
    except OSError as error:
        raise UserError(
            f"cannot serve metrics on {host}:{port} ({error.strerror}); "
            "check --metrics-host, or choose another --metrics-port (0 for none)"
        ) from error
    with server:
        server.set_app(_routes(monitor))
        Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _routes(monitor: Monitor) -> WSGIApplication:
    metrics: WSGIApplication = make_wsgi_app(monitor.registry)
    probes = {"/healthz": monitor.why_not_alive, "/readyz": monitor.why_not_ready}

    def answer(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if path == "/metrics":
            return metrics(environ, start)
        if path not in probes:
            status, text = "404 Not Found", "try /metrics, /healthz or /readyz"
        elif problem := probes[path]():
            status, text = "503 Service Unavailable", problem
        else:
            status, text = "200 OK", "ok"
        start(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{text}\n".encode()]

    return answer
