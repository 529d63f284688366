"""A model's settings and fields as one flat map, as the command line gives them."""

from dataclasses import asdict, replace
from typing import Any

from sre.fields import Fields
from sre.settings import LearnerSettings

Options = dict[str, Any]


def apply_options(
    options: Options, settings: LearnerSettings, fields: Fields
) -> tuple[LearnerSettings, Fields]:
    def given(defaults: LearnerSettings | Fields) -> Options:
        return {name: options[name] for name in asdict(defaults).keys() & options.keys()}

    return replace(settings, **given(settings)), replace(fields, **given(fields))
