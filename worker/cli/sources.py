"""Options that say where rows come from, and how they are encoded."""

from typing import Any

import click

from producers.formats import FORMATS, Format
from worker.cli.options import option, together

format_options = option(
    "--format",
    type=click.Choice(list(FORMATS)),
    default="msgpack",
    help="How events are encoded.",
)
source_options = together(
    option(
        "--rows",
        type=click.IntRange(1),
        help="How many rows. A synthetic stream keeps all of its drifts.",
    ),
    option(
        "--minority-share",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        help="Share of positives in a synthetic stream.  [default: 0.08]",
    ),
)


def chosen_format(values: dict[str, Any]) -> Format:
    return FORMATS[values["format"]]
