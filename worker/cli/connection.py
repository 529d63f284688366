"""Connecting a command to Kafka."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from sre.errors import UserError
from worker.cli.console import log_options
from worker.cli.options import KAFKA, option, together

if TYPE_CHECKING:
    from worker.kafka.cluster import Cluster

# Kubernetes describes a Service named sre-kafka in variables that end in PORT and SERVICE_*.
_VARIABLE = re.compile(r"SRE_KAFKA_(?!PORT|SERVICE_)(\w+)")


def _client_settings(ctx: click.Context, _: click.Parameter, pairs: tuple[str, ...]) -> Any:
    """librdkafka's settings: those of --config, then of SRE_KAFKA_*, then of -X."""
    # A malformed pair is not quoted, since it may be a secret.
    if not all(re.match(r"[a-z][a-z0-9._]*=", pair) for pair in pairs):
        raise click.BadParameter("it takes key=value, as in linger.ms=50.")
    variables = {
        found[1].lower().replace("_", "."): value.rstrip("\r\n")  # as made from a file
        for name, value in os.environ.items()
        if value and (found := _VARIABLE.fullmatch(name))
    }
    return ctx.meta.get("kafka", {}) | variables | dict(pair.split("=", 1) for pair in pairs)


cluster_options = together(
    option(
        "-b",
        "--bootstrap-servers",
        default="localhost:9092",
        metavar="HOST:PORT",
        help="Kafka's address.",
    ),
    option(
        "-X",
        "--kafka",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_client_settings,
        section=KAFKA,
        help="A librdkafka setting, such as sasl.mechanism=PLAIN or ssl.ca.location=ca.pem. "
        "Repeat it for more. Give a secret as sasl.password.file=PATH, or in a variable such as "
        "SRE_KAFKA_SASL_PASSWORD.",
    ),
    log_options,
)


@contextmanager
def connected(values: dict[str, Any]) -> Iterator[Cluster]:
    """The cluster that the options name. A fault that nothing inside handles ends the command."""
    from confluent_kafka import KafkaException

    from producers.formats import Unavailable
    from worker.kafka.cluster import Cluster, Retry, describe

    cluster = Cluster(values["bootstrap_servers"], values["kafka"])
    try:
        cluster.connect()
        yield cluster
    except Unavailable as fault:
        raise UserError(str(fault)) from fault
    except (KafkaException, Retry) as fault:
        raise UserError(
            f"Kafka failed: {describe(fault)}; check the cluster and try again"
        ) from fault
