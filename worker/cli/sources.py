"""Options that say where rows come from, and how they are encoded."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from producers.formats import FORMATS, JSON, Format
from sre.errors import UserError
from sre.fields import Fields
from sre.options import apply_options
from sre.settings import LearnerSettings
from worker.cli import options
from worker.cli.options import INPUT_FILE, RECORDS, option, together

if TYPE_CHECKING:
    from producers.avro import Registry
    from producers.sources import Source

SOURCE_HELP = """
SOURCE is a file (CSV, TSV, ARFF, JSON Lines or Parquet, gzipped or not), - for standard input, or
one of the streams sea_s, sea_g, sea_sr, hyper, rbf_gr, domain1, domain2 and elec.
"""

format_options = together(
    option(
        "--format",
        type=click.Choice([*FORMATS, "avro"]),
        default="msgpack",
        help="How events are encoded.",
    ),
    option(
        "--schema-registry-url",
        section=RECORDS,
        metavar="URL",
        help="For --format avro. It may hold USER:PASSWORD@.",
    ),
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
        help="Share of positives in a named stream.  [default: 0.08]",
    ),
    option(
        "--label",
        section=RECORDS,
        metavar="COLUMN",
        help="A file's label.  [default: label, class, target or y, else the last column]",
    ),
    options.labels,
    option(
        "--header/--no-header",
        default=None,
        section=RECORDS,
        help="Whether the first line names the columns. Without one they are x1, x2 and so on.",
    ),
    option(
        "--decimal-mark",
        type=click.Choice([".", ","]),
        section=RECORDS,
        help="For a file whose numbers, such as 1,234, could be read either way.",
    ),
    option(
        "--elec-file",
        type=INPUT_FILE,
        section=RECORDS,
        help="Your copy of Elec2, for the stream elec.  [default: fetched once from OpenML]",
    ),
)


def chosen_source(name: str, values: dict[str, Any]) -> Source:
    from producers.files import Dialect
    from producers.sources import open_source

    settings, fields = apply_options(options.model_options(values), LearnerSettings(), Fields())
    return open_source(
        name,
        values["rows"],
        settings.seed,
        values["minority_share"],
        fields=fields,
        label=values["label"],
        dialect=Dialect(values["header"], values["decimal_mark"]),
        elec_file=values["elec_file"],
        times=(values["event_time"], values["label_time"]) if values.get("event_time") else None,
    )


def chosen_format(values: dict[str, Any]) -> Format:
    """The format as the worker needs it: it reads events, and writes predictions."""
    if values["format"] in FORMATS:
        return FORMATS[values["format"]]
    return Format("avro", _registry(values).decode, JSON.encode)


def event_format(values: dict[str, Any], topic: str) -> Format:
    """The format as `sre produce` needs it: it writes events."""
    format = chosen_format(values)
    if format.name in FORMATS:
        return format
    return format._replace(encode=_registry(values).encoder(topic))


def _registry(values: dict[str, Any]) -> Registry:
    if not values["schema_registry_url"]:
        raise UserError("--format avro needs --schema-registry-url")
    try:
        from producers.avro import Registry
    except ImportError as error:
        raise UserError("--format avro needs an extra: pip install 'sre-stream[avro]'") from error
    return Registry(values["schema_registry_url"])
