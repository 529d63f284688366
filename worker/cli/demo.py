"""`sre demo`."""

import logging

import click

from worker.cli.console import start_logging
from worker.cli.delays import label_delay
from worker.cli.options import Command, config, option

MAX_DELAY = 200_000  # the last labels are sent at once, and must all fit


@click.command(cls=Command)
@click.argument("stream", default="domain1")
@option(
    "--rows",
    type=click.IntRange(1, 10**9),
    default=400_000,
    help="How many events. The stream keeps all of its drifts.",
)
@label_delay
@config
def demo(stream: str, rows: int, label_delay: int | None) -> None:
    """Watch a worker learn a drifting stream, on an embedded broker. It needs no Kafka.

    STREAM is one of sea_s, sea_g, sea_sr, hyper, rbf_gr, domain1 (the default) and domain2.
    """
    from producers.streams import STREAMS
    from worker.demo.run import run_demo

    if stream not in STREAMS:
        raise click.UsageError(
            f"The demo has no stream {stream!r}; give one of {', '.join(STREAMS)}, "
            "or try it with `sre evaluate`."
        )
    if label_delay and label_delay > MAX_DELAY:
        raise click.UsageError(f"The embedded broker is small; keep --label-delay to {MAX_DELAY}.")
    # The embedded broker cannot trim topics, and the worker would say so.
    start_logging(logging.ERROR)
    run_demo(stream, rows, label_delay)
