"""`sre worker`."""

import gc
import logging
import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from threading import Event
from typing import Any

import click

from sre.errors import UserError
from worker.cli import options
from worker.cli.connection import cluster_options, connected
from worker.cli.late import Duration, label_options, label_settings
from worker.cli.options import KAFKA, LATE, LEARNER, MONITORING, RECORDS, Command, option
from worker.cli.sources import chosen_format, format_options
from worker.settings import Application, StartFrom, WorkerSettings

log = logging.getLogger("sre")

STOP_SECONDS = 4.0


def _start_from(_: click.Context, __: click.Parameter, text: str | None) -> StartFrom | None:
    match text:
        case None | "earliest" | "latest":
            return text
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(
            "use earliest, latest or a time such as 2026-05-01T12:00Z."
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


worker_options = options.together(
    option("-t", "--topic", required=True, metavar="TOPIC", help="The topic of events."),
    cluster_options,
    options.name,
    format_options,
    option("--until-end", is_flag=True, help="Exit once what is on the topic now is committed."),
    option("--no-learn", is_flag=True, help="Only score, with the stored model."),
    options.config,
    option(
        "--id-field",
        section=RECORDS,
        metavar="FIELD",
        help="Copied to the prediction.  [default: id]",
    ),
    option(
        "--label-field",
        section=RECORDS,
        metavar="FIELD",
        help="Events without it are only scored.  [default: label]",
    ),
    options.labels,
    options.features,
    option(
        "--reasons",
        is_flag=True,
        section=LEARNER,
        help="Add to each flagged prediction the three features that raised its score most.",
    ),
    option(
        "--dead-letter-payload",
        is_flag=True,
        section=RECORDS,
        help="Copy unusable records into their dead letters, dropped fields and all.",
    ),
    label_options,
    option(
        "--state-dir",
        type=click.Path(file_okay=False, path_type=Path),
        section=LATE,
        help="A cache of the waiting events.  [default: in the user's cache folder]",
    ),
    options.learner,
    option(
        "--chunk-timeout",
        type=Duration(),
        section=LEARNER,
        help="Learn from a chunk that has been filling for this long, such as 15m.",
    ),
    option(
        "--start-from",
        callback=_start_from,
        section=KAFKA,
        metavar="earliest|latest|TIME",
        help="Where a new application begins. TIME is ISO 8601, in UTC unless it says otherwise.  "
        "[default: earliest]",
    ),
    option(
        "--metrics-host",
        default="127.0.0.1",
        metavar="HOST",
        section=MONITORING,
        help="Where /metrics, /healthz and /readyz are served.",
    ),
    option(
        "--metrics-port",
        type=click.IntRange(0, 65535),
        default=9464,
        metavar="PORT",
        section=MONITORING,
        help="0 turns it off.",
    ),
)


def worker_settings(values: dict[str, Any]) -> WorkerSettings:
    return WorkerSettings(
        topic=values["topic"],
        application=Application.named(values["name"], values["topic"]),
        format=chosen_format(values),
        model_options=options.model_options(values),
        learn=not values["no_learn"],
        reasons=values["reasons"],
        dead_letter_payload=values["dead_letter_payload"],
        start_from=values["start_from"],
        until_end=values["until_end"],
        labels=label_settings(values),
        chunk_timeout=values["chunk_timeout"] and values["chunk_timeout"] / 1000,
        state_dir=values["state_dir"],
    )


@click.command(cls=Command)
@worker_options
def worker(**values: Any) -> None:
    """Score every event on a topic, and learn from the labelled ones.

    A restart resumes exactly where the last commit ended. Options for records and the learner that
    are left out keep the stored model's values.
    """
    _until_signalled(lambda stop: _work(values, stop), int(values["until_end"]))


def _work(values: dict[str, Any], stop: Event) -> None:
    from worker.cli.compiling import announce_compiling
    from worker.kafka.outages import watching
    from worker.kafka.service import Service
    from worker.kafka.topics import ensure_topics, plan_topics, require_topic
    from worker.monitoring import Monitor
    from worker.monitoring.endpoints import serving

    announce_compiling()
    settings = worker_settings(values)
    monitor = Monitor(settings.application.name)
    with ExitStack() as stack:
        if values["metrics_port"]:
            stack.enter_context(serving(monitor, values["metrics_host"], values["metrics_port"]))
        cluster = stack.enter_context(connected(values))
        partitions = require_topic(cluster, settings.topic)
        ensure_topics(cluster, plan_topics(settings.application, partitions))
        stack.enter_context(watching(cluster, settings.topic, monitor.heard_kafka))
        # Each batch makes thousands of short-lived objects, none of them in a cycle.
        gc.set_threshold(100_000)
        service = Service(cluster, settings, monitor)
        service.run(stop)
    if settings.until_end:
        if not service.reached_end:
            raise UserError("stopped before the end; run it again to go on")
        log.info("reached the end; the predictions are on %s", settings.application.predictions)


def _until_signalled(work: Callable[[Event], None], status_if_cut_short: int) -> None:
    """Work on another thread, since Python hears no signal while it waits for a broker."""
    stop = Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stop.set())
    with ThreadPoolExecutor(1) as executor:
        result = executor.submit(work, stop)
        while not result.done() and not stop.is_set():
            wait([result], 0.1)
        if wait([result], STOP_SECONDS).not_done:
            log.warning("stopping without a last commit; the next start redoes that work")
            os._exit(status_if_cut_short)
        result.result()
