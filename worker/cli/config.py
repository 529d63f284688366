"""The TOML file of --config. One file can serve every command: each takes the keys it knows."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click


def key_of(option: click.Parameter) -> str:
    """An option's name in the file, and after SRE_ in a variable: its long flag's."""
    return max(option.opts, key=len).lstrip("-").replace("-", "_")


def read_config(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Make the file's values the command's defaults, and keep its [kafka] table for -X."""
    if path is None:
        return
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise click.BadParameter(f"{path} is not TOML in UTF-8: {error}.") from error
    known = {key_of(option) for option in all_options(ctx.find_root().command)}
    if unknown := [key for key in table if key.replace("-", "_") not in known]:
        raise click.BadParameter(f"{path} sets {unknown[0]}, which is not an option.")
    if not isinstance(kafka := table.pop("kafka", {}), dict):
        raise click.BadParameter("kafka must be a table, as in [kafka].")
    ctx.meta["kafka"] = dict(_dotted(kafka))
    values = {key.replace("-", "_"): value for key, value in table.items()}
    ctx.default_map = {
        option.name: _as_typed(option, values[key_of(option)])
        for option in all_options(ctx.command)
        if option.name and key_of(option) in values
    }


def all_options(command: click.Command) -> Iterator[click.Option]:
    """A command's options, and those of the commands under it."""
    yield from (param for param in command.params if isinstance(param, click.Option))
    for child in getattr(command, "commands", {}).values():
        yield from all_options(child)


def _as_typed(option: click.Option, value: Any) -> str | list[str]:
    """A value as it would be given on the command line."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise click.BadParameter(f"{key_of(option)} takes plain values, not a table or lists.")
    if option.multiple:
        return [str(item) for item in items] or [""]
    return ",".join(map(str, items))


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads `fetch.max.bytes = 1` as nested tables."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value).lower() if isinstance(value, bool) else str(value)
