import logging
import socket
import subprocess
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import click

from worker.cli import cli

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def get(port, path):
    """The status and the body, or None and the reason if nothing listens."""
    try:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}") as answer:
            return answer.status, answer.read().decode()
    except HTTPError as error:
        with error:
            return error.code, error.read().decode()
    except OSError as error:
        return None, str(error)


def parse(arguments):
    """Parse a command line as `sre` would, without running it."""
    log = logging.getLogger("sre")
    level = log.level  # which --log-level changes as it is parsed
    command, context = cli, click.Context(cli)
    while isinstance(command, click.Group) and arguments and not arguments[0].startswith("-"):
        _, command, arguments = command.resolve_command(context, arguments)
    try:
        return command.make_context("sre", list(arguments), context).params
    except click.exceptions.Exit:  # --help or --version
        return {}
    finally:
        log.setLevel(level)


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
