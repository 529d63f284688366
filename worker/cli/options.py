"""Options that commands share, and where their values come from: flags, SRE_* and --config."""

import dataclasses
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from sre.fields import Fields
from sre.settings import PRESETS, LearnerSettings

Function = TypeVar("Function", bound=Callable[..., Any])

EVERYDAY, COMPARING, RECORDS, LATE, LEARNER, KAFKA, ADVANCED = SECTIONS = (
    "Options",
    "Comparing learners",
    "Records",
    "Late labels",
    "Learner",
    "Kafka",
    "The paper's parameters",
)
_OF_ANY_PRESET = "preset", "chunk_size", "seed", "objective", "alert_rate"
MODEL_OPTIONS = [f.name for kind in (LearnerSettings, Fields) for f in dataclasses.fields(kind)]


class Option(click.Option):
    def __init__(self, *names: Any, section: str = EVERYDAY, **settings: Any) -> None:
        super().__init__(*names, **{"show_default": True, **settings})
        self.section = section
        self.key = max(self.opts, key=len).lstrip("-").replace("-", "_")
        self.envvar = f"SRE_{self.key.upper()}"


class Command(click.Command):
    """Lists its options in sections, the everyday ones first."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section in SECTIONS:
            options = (param for param in self.get_params(ctx) if isinstance(param, click.Option))
            own = [param for param in options if getattr(param, "section", EVERYDAY) == section]
            if rows := list(filter(None, (param.get_help_record(ctx) for param in own))):
                with formatter.section(section):
                    formatter.write_dl(rows)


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


class _Names(click.types.StringParamType):
    envvar_list_splitter = ","  # field names may hold spaces


def names_option(flag: str, help: str) -> Callable[[Function], Function]:
    def split(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Any:
        names = (name.strip() for group in given for name in group.split(","))
        return tuple(filter(None, names)) if given else None

    return option(
        flag,
        type=_Names(),
        multiple=True,
        callback=split,
        metavar="A,B",
        section=RECORDS,
        help=help,
    )


def _all_keys(command: click.Command) -> Iterator[str]:
    yield from (param.key for param in command.params if isinstance(param, Option))
    for child in getattr(command, "commands", {}).values():
        yield from _all_keys(child)


def _read_config(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    """One file can serve every command: each takes the keys that it knows."""
    if path is None:
        return
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise click.BadParameter(f"{path} is not TOML in UTF-8: {error}.") from error
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if unknown := values.keys() - set(_all_keys(ctx.find_root().command)):
        raise click.BadParameter(f"{path} sets {min(unknown)}, which is not an option.")
    ctx.meta["kafka"] = dict(_dotted(values.pop("kafka", {})))
    ctx.default_map = {}
    for param in ctx.command.params:
        if isinstance(param, Option) and param.key in values and param.name:
            value = values[param.key]
            if param.multiple:
                value = [str(item) for item in (value if isinstance(value, list) else [value])] or [
                    ""
                ]
            ctx.default_map[param.name] = value if param.multiple else str(value)


def _dotted(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads `fetch.max.bytes = 1` as nested tables."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _dotted(inner, f"{name}.{key}" if name else key)
    elif not name:
        raise click.BadParameter("kafka must be a table, as in [kafka].")
    else:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)


def _learner_option(setting: dataclasses.Field[Any]) -> Callable[[Function], Function]:
    return option(
        "--" + setting.name.replace("_", "-"),
        type=click.Choice(PRESETS) if setting.name == "preset" else setting.type,
        section=LEARNER if setting.name in _OF_ANY_PRESET else ADVANCED,
        help=f"{setting.metadata['help']}  [default: {setting.default}]",
    )


config = option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    is_eager=True,
    expose_value=False,
    callback=_read_config,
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
