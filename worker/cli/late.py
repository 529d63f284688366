"""Options for labels that arrive late, or never."""

import re
from typing import Any

import click

from producers.formats import FORMATS
from worker.cli.options import LATE, option, together
from worker.cli.sources import chosen_format
from worker.settings import LabelSettings

_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_LONGEST = 100 * 365 * _MILLISECONDS["d"]


class Duration(click.ParamType[int]):
    """In milliseconds."""

    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(r"(\d+(?:\.\d+)?) *(ms|[smhdw])", str(value).strip())
        if not match or not 1 <= (length := float(match[1]) * _MILLISECONDS[match[2]]) <= _LONGEST:
            self.fail(f"{value!r} is not a duration such as 30s, 15m, 12h or 7d.", param, ctx)
        return round(length)


labels_topic = option(
    "--labels-topic",
    section=LATE,
    metavar="TOPIC",
    help="Where labels come, apart from their events.",
)
timeout_options = together(
    option(
        "--label-timeout",
        type=Duration(),
        default="7d",
        section=LATE,
        help="How long an event waits for its label, in the records' own time.",
    ),
    option(
        "--on-timeout",
        type=click.Choice(["drop", "negative"]),
        default="drop",
        section=LATE,
        help="What becomes of an event with no label. Use negative if only positives are reported.",
    ),
)
label_options = together(
    labels_topic,
    timeout_options,
    option(
        "--labels-format",
        type=click.Choice([*FORMATS, "avro"]),
        section=LATE,
        help="[default: --format]",
    ),
    option(
        "--labels-id-field",
        section=LATE,
        metavar="FIELD",
        help="Without it, the key is the id.  [default: --id-field]",
    ),
    option("--labels-label-field", section=LATE, metavar="FIELD", help="[default: --label-field]"),
    option(
        "--labels-all-positive",
        is_flag=True,
        section=LATE,
        help="Every record on the labels topic reports a positive.",
    ),
)


def label_settings(values: dict[str, Any]) -> LabelSettings | None:
    if not values["labels_topic"]:
        if values["on_timeout"] != "drop" or values["labels_all_positive"]:
            raise click.UsageError("Late labels need --labels-topic.")
        return None
    if values["no_learn"]:
        return None
    return LabelSettings(
        topic=values["labels_topic"],
        format=chosen_format(values | {"format": values["labels_format"] or values["format"]}),
        id_field=values["labels_id_field"],
        label_field=values["labels_label_field"],
        all_positive=values["labels_all_positive"],
        timeout=values["label_timeout"],
        as_negatives=values["on_timeout"] == "negative",
    )
