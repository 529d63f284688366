"""`sre produce`."""

from __future__ import annotations

import logging
import shlex
import time
from typing import TYPE_CHECKING, Any

import click

from sre.errors import UserError
from worker.cli import options
from worker.cli.connection import cluster_options, connected
from worker.cli.console import start_logging, with_progress
from worker.cli.delays import chosen_reporting, holds_labels_back, reporting_options
from worker.cli.late import Duration, labels_topic
from worker.cli.options import KAFKA, LATE, Command, OutputFile, option
from worker.cli.sources import (
    SOURCE_HELP,
    chosen_source,
    event_format,
    format_options,
    source_options,
)
from worker.heap import keep_freed_memory

if TYPE_CHECKING:
    from worker.kafka.cluster import Cluster

log = logging.getLogger("sre")


@click.command(cls=Command, help=f"Replay a file or a stream onto a topic.\n{SOURCE_HELP}")
@click.argument("source")
@option("-t", "--topic", metavar="TOPIC", help="The topic to write to.")
@option("--out", type=OutputFile(), help="Write a .csv or .jsonl file instead, for other tools.")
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
@labels_topic
@reporting_options
@option(
    "--event-interval",
    type=Duration(),
    section=LATE,
    help="Stamp simulated times this far apart, which end at the present.",
)
@option("--create-topic", is_flag=True, section=KAFKA, help="Create topics that are missing.")
@option(
    "--partitions", type=click.IntRange(1), default=1, section=KAFKA, help="For --create-topic."
)
def produce(source: str, topic: str, **values: Any) -> None:
    from producers.late import Outlet, replay_late
    from producers.replay import paced, replay

    start_logging()
    keep_freed_memory()
    if values["out"]:
        _export(source, values)
        return
    if not topic:
        raise click.UsageError("Missing option '--topic', or '--out' for a file.")
    labels = values["labels_topic"]
    if not labels and (holds_labels_back(values) or values["event_interval"]):
        raise click.UsageError("Late labels and simulated times need --labels-topic.")
    if labels == topic:
        raise click.UsageError("--labels-topic is the topic of events; name another.")
    opened = chosen_source(source, values)
    if classes := opened.fields.classes:
        log.info("the worker will need --classes %s", shlex.quote(",".join(classes)))
    reporting, span = chosen_reporting(values), 0
    if values["event_interval"]:
        if opened.rows is None:
            raise click.UsageError("Simulated times need the length of the file; give --rows.")
        span = (opened.rows + reporting.delay) * reporting.interval
        if span >= time.time() * 1000:
            raise click.UsageError("The times would start before 1970; lower --event-interval.")
    events = opened.events(opened.fields)
    with connected(values) as cluster:
        for flag, name in ("--topic", topic), ("--labels-topic", labels):
            if name:
                _prepare_topic(cluster, flag, name, span, values)
        batches = with_progress(paced(events, values["rate"]), source, opened.rows)
        if labels:
            to_events, to_labels = (Outlet(t, event_format(values, t)) for t in (topic, labels))
            start = int(time.time() * 1000) - span if span else None
            sent, reported = replay_late(
                cluster.producer(), to_events, to_labels, batches, reporting, classes, start
            )
            log.info("sent %s labels to %s", f"{reported:,}", labels)
        else:
            sent = replay(cluster.producer(), topic, event_format(values, topic), batches)
    log.info("sent %s events to %s", f"{sent:,}", topic)


def _export(source: str, values: dict[str, Any]) -> None:
    from producers.export import export

    if holds_labels_back(values):
        raise click.UsageError("--out writes each label beside its row; it cannot delay them.")
    opened = chosen_source(source, values)
    rows = export(with_progress(opened.events(opened.fields), source, opened.rows), values["out"])
    log.info("wrote %s rows to %s", f"{rows:,}", values["out"])


def _prepare_topic(
    cluster: Cluster, flag: str, topic: str, span: int, values: dict[str, Any]
) -> None:
    """`span` is how far back the records' times go. Kafka deletes records by those times."""
    from confluent_kafka.admin import ConfigResource, ResourceType

    from worker.kafka.cluster import REQUEST_SECONDS
    from worker.kafka.topics import TopicPlan, ensure_topics

    if values["create_topic"]:
        config = {"retention.ms": "-1"} if span else {}
        ensure_topics(cluster, [TopicPlan(topic, values["partitions"], config)])
    elif not cluster.partition_count(topic):
        raise UserError(f"topic {topic} does not exist; check {flag}, or add --create-topic")
    if span:
        resource = ConfigResource(ResourceType.TOPIC, topic)
        answer = cluster.admin.describe_configs([resource], request_timeout=REQUEST_SECONDS)
        if 0 <= int(answer[resource].result()["retention.ms"].value) < span:
            raise UserError(
                f"Kafka would delete the oldest simulated records from {topic}; "
                "set retention.ms=-1 on it, or lower --event-interval"
            )
