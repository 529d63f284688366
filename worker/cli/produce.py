"""`sre produce`."""

import logging
import shlex
from typing import Any

import click

from sre.errors import UserError
from worker.cli import options
from worker.cli.connection import cluster_options, connected
from worker.cli.console import start_logging, with_progress
from worker.cli.options import KAFKA, Command, option
from worker.cli.sources import (
    SOURCE_HELP,
    chosen_source,
    event_format,
    format_options,
    source_options,
)

log = logging.getLogger("sre")


@click.command(cls=Command, help=f"Replay a file or a stream onto a topic.\n{SOURCE_HELP}")
@click.argument("source")
@option("-t", "--topic", required=True, metavar="TOPIC", help="The topic to write to.")
@cluster_options
@format_options
@source_options
@option(
    "--rate",
    type=click.FloatRange(0, min_open=True),
    help="Events a second.  [default: full speed]",
)
@option("--seed", type=click.IntRange(0), default=0, help="Seed of a named stream.")
@options.config
@options.drop
@option("--create-topic", is_flag=True, section=KAFKA, help="Create the topic if it is missing.")
@option(
    "--partitions", type=click.IntRange(1), default=1, section=KAFKA, help="For --create-topic."
)
def produce(source: str, topic: str, **values: Any) -> None:
    from producers.replay import paced, replay
    from worker.kafka.topics import TopicPlan, ensure_topics

    start_logging()
    opened = chosen_source(source, values)
    if classes := opened.fields.classes:
        log.info("the worker will need --classes %s", shlex.quote(",".join(classes)))
    events = opened.events(opened.fields)
    with connected(values) as cluster:
        if values["create_topic"]:
            ensure_topics(cluster, [TopicPlan(topic, values["partitions"], {})])
        elif not cluster.partition_count(topic):
            raise UserError(f"topic {topic} does not exist; check --topic, or add --create-topic")
        batches = with_progress(paced(events, values["rate"]), source, opened.rows)
        sent = replay(cluster.producer(), topic, event_format(values, topic), batches)
    log.info("sent %s events to %s", f"{sent:,}", topic)
