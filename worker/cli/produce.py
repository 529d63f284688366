"""`sre produce`."""

import logging
from typing import Any

import click

from sre.errors import UserError
from sre.fields import Fields
from worker.cli import options
from worker.cli.connection import cluster_options, connected
from worker.cli.console import start_logging, with_progress
from worker.cli.options import KAFKA, Command, option
from worker.cli.sources import chosen_format, format_options, source_options

log = logging.getLogger("sre")


@click.command(cls=Command)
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
@option("--seed", type=click.IntRange(0), default=0, help="Seed of a synthetic stream.")
@options.config
@options.drop
@option("--create-topic", is_flag=True, section=KAFKA, help="Create the topic if it is missing.")
@option(
    "--partitions", type=click.IntRange(1), default=1, section=KAFKA, help="For --create-topic."
)
def produce(source: str, topic: str, **values: Any) -> None:
    """Replay a stream onto a topic.

    SOURCE is one of sea_s, sea_g, sea_sr, hyper, rbf_gr, domain1 and domain2.
    """
    from producers.replay import paced, replay
    from producers.sources import open_source
    from worker.kafka.topics import TopicPlan, ensure_topics

    start_logging()
    opened = open_source(source, values["rows"], values["seed"], values["minority_share"])
    events = opened.events(Fields(drop=values["drop"] or ()))
    with connected(values) as cluster:
        if values["create_topic"]:
            ensure_topics(cluster, [TopicPlan(topic, values["partitions"], {})])
        elif not cluster.partition_count(topic):
            raise UserError(f"topic {topic} does not exist; check --topic, or add --create-topic")
        batches = with_progress(paced(events, values["rate"]), source, opened.rows)
        sent = replay(cluster.producer(), topic, chosen_format(values), batches)
    log.info("sent %s events to %s", f"{sent:,}", topic)
