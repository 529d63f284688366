"""How options are declared and listed, and those that describe a model."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from sre.fields import Fields
from sre.settings import PRESETS, LearnerSettings
from worker.cli.config import key_of, read_config

Function = TypeVar("Function", bound=Callable[..., Any])

EVERYDAY, COMPARING, RECORDS, LATE, LEARNER, KAFKA, MONITORING, ADVANCED = SECTIONS = (
    "Options",
    "Comparing learners",
    "Records",
    "Late labels",
    "Learner",
    "Kafka",
    "Monitoring",
    "The paper's parameters",
)
_OF_ANY_PRESET = "preset", "chunk_size", "seed", "objective", "alert_rate"
PAPER_OPTIONS = {f.name for f in dataclasses.fields(LearnerSettings)}.difference(_OF_ANY_PRESET)
MODEL_OPTIONS = [f.name for kind in (LearnerSettings, Fields) for f in dataclasses.fields(kind)]
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class Option(click.Option):
    def __init__(self, *names: Any, section: str = EVERYDAY, **settings: Any) -> None:
        super().__init__(*names, **{"show_default": True, **settings})
        self.section = section
        self.envvar = f"SRE_{key_of(self).upper()}"


class Command(click.Command):
    """Lists its options in sections, the everyday ones first."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section in SECTIONS:
            options = (param for param in self.get_params(ctx) if isinstance(param, click.Option))
            own = [param for param in options if getattr(param, "section", EVERYDAY) == section]
            if rows := list(filter(None, (param.get_help_record(ctx) for param in own))):
                with formatter.section(section):
                    formatter.write_dl(rows)


class Texts(click.types.StringParamType):
    """The values of a repeated option. They may hold spaces, so a variable lists them otherwise."""

    def __init__(self, separator: str) -> None:
        self._separator = separator

    def split_envvar_value(self, rv: str) -> list[str]:
        return rv.split(self._separator)


class OutputFile(click.Path):
    """A file to write. A missing folder is reported now, and not after the work is done."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not Path(value).resolve().parent.is_dir():
            self.fail(f"there is no folder {Path(value).parent}.", param, ctx)
        return super().convert(value, param, ctx)


def option(*names: str, **settings: Any) -> Callable[[Function], Function]:
    return click.option(*names, cls=Option, **settings)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def model_options(values: dict[str, Any]) -> dict[str, Any]:
    """The model's options that the user gave."""
    return {name: values[name] for name in MODEL_OPTIONS if values.get(name) is not None}


def names_option(flag: str, help: str) -> Callable[[Function], Function]:
    def split(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Any:
        names = (name.strip() for group in given for name in group.split(","))
        return tuple(filter(None, names)) if given else None

    return option(
        flag,
        type=Texts(","),
        multiple=True,
        callback=split,
        metavar="A,B",
        section=RECORDS,
        help=help,
    )


def _learner_option(setting: dataclasses.Field[Any]) -> Callable[[Function], Function]:
    return option(
        "--" + setting.name.replace("_", "-"),
        type=click.Choice(PRESETS) if setting.name == "preset" else setting.type,
        section=ADVANCED if setting.name in PAPER_OPTIONS else LEARNER,
        help=f"{setting.metadata['help']}  [default: {setting.default}]",
    )


config = option(
    "--config",
    type=INPUT_FILE,
    is_eager=True,
    expose_value=False,
    callback=read_config,
    help="A TOML file of options. Flags and SRE_* variables override it.",
)
name = option(
    "--name",
    metavar="NAME",
    help="Names the model's topics and consumer group.  [default: TOPIC.sre]",
)
drop = names_option("--drop", "Fields to leave out. They are stored nowhere.")
features = together(
    names_option("--features", "Use only these fields.  [default: all]"),
    drop,
    names_option("--nominal", "Fields whose numbers are codes for categories."),
)
labels = together(
    option(
        "--positive",
        section=RECORDS,
        metavar="LABEL",
        help="The rare class; every other label is negative.  [default: 1 or true]",
    ),
    names_option("--classes", "All the labels, the common one first, for more than two classes."),
)
learner = together(*map(_learner_option, dataclasses.fields(LearnerSettings)))
