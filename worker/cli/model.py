"""`sre model`."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sre.errors import SnapshotError, UserError
from worker.cli import options
from worker.cli.connection import cluster_options, connected
from worker.cli.console import print_table, printable, start_logging
from worker.cli.options import Command, OutputFile, option
from worker.settings import Application

if TYPE_CHECKING:
    from sre.model import Model
    from worker.kafka.catalogue import Listing
    from worker.kafka.store import Store

log = logging.getLogger("sre")

FILE = click.Path(dir_okay=False, path_type=Path)

application_options = options.together(
    option(
        "-t", "--topic", metavar="TOPIC", help="The application's topic, unless --name is given."
    ),
    options.name,
    cluster_options,
    options.config,
)
version_option = option(
    "--version",
    "model_version",
    type=click.IntRange(0),
    help="A version that `sre model list` shows.",
)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")


@click.group()
def model() -> None:
    """Move models between files and applications."""
    start_logging()


@model.command("list", cls=Command)
@application_options
@json_option
def list_models(as_json: bool, **values: Any) -> None:
    """List an application's models of the last seven days."""
    from worker.kafka.catalogue import listings

    with _store(values) as store:
        rows = [_listed(listing) for listing in listings(store)]
    if as_json:
        for row in rows:
            click.echo(json.dumps(row))
    else:
        cells = ([_show(value) for value in row.values()] for row in rows)
        header = ["State", "Version", "Time", "Rows learned"]
        print_table(f"Models of {store.application.name}", header, cells)


def _listed(listing: Listing) -> dict[str, Any]:
    from worker.kafka.store import Shelf

    shelf, saved_at, found = listing
    state = {Shelf.HISTORY: "history", Shelf.CURRENT: "current", Shelf.IMPORTS: "imported"}[shelf]
    time = saved_at and datetime.fromtimestamp(saved_at, UTC).isoformat(timespec="seconds")
    row = {"state": state, "version": None, "time": time, "rows_learned": None}
    if isinstance(found, SnapshotError):
        return row | {"state": f"{state}, but {found}"}
    # An import gets its version when a worker takes it.
    version = None if shelf is Shelf.IMPORTS else found.version
    return row | {"version": version, "rows_learned": int(found.learned.sum())}


@model.command(cls=Command)
@click.argument("file", type=OutputFile())
@application_options
@version_option
def export(file: Path, model_version: int | None, **values: Any) -> None:
    """Write an application's model to FILE, which only you can read."""
    from sre.model_file import pack_model
    from sre.snapshot import write_file

    found = _chosen(None, model_version, values)
    write_file(file, pack_model(found))
    log.info("wrote version %d to %s", found.version, file)


@model.command("import", cls=Command)
@click.argument("file", type=FILE, required=False)
@application_options
@version_option
@option("--replace", is_flag=True, help="Replace the application's model. Its offsets stay.")
def import_model(
    file: Path | None, model_version: int | None, replace: bool, **values: Any
) -> None:
    """Give an application the model in FILE, or go back to one of its own with --version.

    A running worker takes it at once, under a new version number.
    """
    from worker.kafka.catalogue import submit

    if file is None and model_version is None:
        raise click.UsageError("Give a FILE or --version.")
    found = _chosen(file, model_version, values)
    with _store(values, create=True) as store:
        submit(store, found, replace)
    log.info("imported into %s", store.application.name)


@model.command(cls=Command)
@click.argument("file", type=FILE, required=False)
@application_options
@version_option
@json_option
def inspect(file: Path | None, model_version: int | None, as_json: bool, **values: Any) -> None:
    """Describe the model in FILE, or an application's. It shows none of the stored rows."""
    from sre.explanations import importance

    found = _chosen(file, model_version, values)
    facts = {
        "version": found.version,
        "warming_up": not found.ensemble.ready,
        "rows_learned": dict(zip(found.fields.class_names, found.learned.tolist(), strict=True)),
        "rows_waiting": found.gathered_rows,
        "numbers": [column.name for column in found.columns if not column.nominal],
        "categories": [column.name for column in found.columns if column.nominal],
        "importance": {name: round(share, 3) for name, share in importance(found).items()},
        "member_weights": found.ensemble.member_weights.round(3).tolist(),
        "member_ages": found.ensemble.member_ages.tolist(),
    }
    if as_json:
        click.echo(json.dumps(facts | {"settings": found.options}))
    else:
        idle = () if found.settings.preset == "paper" else options.PAPER_OPTIONS
        facts |= {name: value for name, value in found.options.items() if name not in idle}
        rows = ((name.replace("_", " "), printable(_show(value))) for name, value in facts.items())
        print_table(f"Model in {file}" if file else "Stored model", ["", "Value"], rows, "left")


def _chosen(file: Path | None, version: int | None, values: dict[str, Any]) -> Model:
    from sre.model_file import Snapshot, read_model_file
    from worker.kafka.catalogue import find

    if file and version is not None:
        raise click.UsageError("Give a FILE or --version, not both.")
    if file:
        return read_model_file(file, Snapshot)[0]
    with _store(values) as store:
        return find(store, version)


@contextmanager
def _store(values: dict[str, Any], create: bool = False) -> Iterator[Store]:
    from worker.kafka.store import Store
    from worker.kafka.topics import ensure_topics, plan_logs

    application = Application.named(values["name"], values["topic"])
    with connected(values) as cluster:
        if create:
            ensure_topics(cluster, plan_logs(application))
        elif not cluster.partition_count(application.state):
            raise UserError(f"there is no application {application.name}; check --name or --topic")
        with closing(Store(cluster, application)) as store:
            yield store


def _show(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {count:,}" for name, count in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "-"
    return "-" if value is None else str(value)
