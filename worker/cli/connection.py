"""Connecting a command to Kafka."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from sre.errors import UserError
from worker.cli.options import KAFKA, option, together

if TYPE_CHECKING:
    from worker.kafka.cluster import Cluster


def _client_settings(ctx: click.Context, _: click.Parameter, pairs: tuple[str, ...]) -> Any:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("it takes key=value.")
    return ctx.meta.get("kafka", {}) | dict(pair.split("=", 1) for pair in pairs)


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
        help="A librdkafka setting. Repeat it for more.",
    ),
)


@contextmanager
def connected(values: dict[str, Any]) -> Iterator[Cluster]:
    """The cluster that the options name. A fault that nothing inside handles ends the command."""
    from confluent_kafka import KafkaException

    from worker.kafka.cluster import Cluster, Retry, describe

    cluster = Cluster(values["bootstrap_servers"], values["kafka"])
    try:
        cluster.connect()
        yield cluster
    except (KafkaException, Retry) as fault:
        raise UserError(
            f"Kafka failed: {describe(fault)}; check the cluster and try again"
        ) from fault
