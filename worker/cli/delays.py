"""Options that hold a source's labels back, in a replay or a backtest."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from worker.cli.late import Duration, timeout_options
from worker.cli.options import LATE, option, together

if TYPE_CHECKING:
    from sre.late.entries import Rules
    from sre.late.schedule import Reporting

label_delay = option(
    "--label-delay",
    type=click.IntRange(0, 10**9),
    metavar="ROWS",
    section=LATE,
    help="Report each label this many events after its own.",
)
reporting_options = together(
    label_delay,
    option(
        "--label-share",
        type=click.FloatRange(0, 1, min_open=True),
        section=LATE,
        help="Report only this share of the labels, chosen at random.",
    ),
    option("--positives-only", is_flag=True, section=LATE, help="Report no negatives."),
)
backtest_options = together(
    reporting_options,
    option(
        "--event-interval",
        type=Duration(),
        section=LATE,
        help="The time between rows, which --label-timeout is measured in.  [default: 1s]",
    ),
    option("--event-time", section=LATE, metavar="COLUMN", help="When each row happened."),
    option(
        "--label-time",
        section=LATE,
        metavar="COLUMN",
        help="When each row's label came; empty if it never did.",
    ),
    timeout_options,
)


def holds_labels_back(values: dict[str, Any]) -> bool:
    fewer = bool(values["label_share"] or values["positives_only"])
    return fewer or values["label_delay"] is not None


def chosen_reporting(values: dict[str, Any]) -> Reporting:
    from sre.late.schedule import Reporting

    given = {
        "delay": values["label_delay"],
        "share": values["label_share"],
        "positives_only": values["positives_only"],
        "interval": values["event_interval"],
        "seed": values["seed"],
    }
    return Reporting(**{name: value for name, value in given.items() if value is not None})


def backtest_delays(values: dict[str, Any]) -> tuple[Reporting, Rules] | None:
    """None if labels come with their events."""
    from sre.late.entries import Rules

    rules = Rules(values["label_timeout"], values["on_timeout"] == "negative")
    reporting = chosen_reporting(values)
    if bool(values["event_time"]) != bool(values["label_time"]):
        raise click.UsageError("--event-time and --label-time go together; give both.")
    if values["event_time"] and (values["label_delay"] or values["event_interval"]):
        raise click.UsageError("The file has times; leave out --label-delay and --event-interval.")
    if not (values["event_time"] or holds_labels_back(values)):
        return None
    if reporting.delay * reporting.interval > rules.timeout:
        raise click.UsageError(
            "Every label would come too late; raise --label-timeout, or lower --event-interval."
        )
    if reporting.positives_only and not rules.as_negatives:
        raise click.UsageError("No negative would be learned; add --on-timeout negative.")
    return reporting, rules
