"""How a sample of the input would be read, for `sre check`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import click
import numpy as np

from producers.formats import likely_format
from sre.errors import UserError
from sre.fields import Fields
from sre.late.entries import WITHDRAWN, keys_of
from sre.table import Table, in_order, presence
from worker.cli.console import percent, print_table, printable
from worker.core.decoding import Events, read_events
from worker.core.labels import read_labels
from worker.core.probation import Probation
from worker.core.trainer import Trainer
from worker.kafka.sample import sample_records
from worker.kafka.store import Store
from worker.settings import LabelSettings, WorkerSettings


def preview(store: Store, settings: WorkerSettings, trainer: Trainer) -> None:
    """Raises UserError if the sample would stop the worker."""
    ids = _show_events(store, settings, trainer)
    if settings.labels:
        _show_labels(store, settings, settings.labels, trainer.model.fields, ids)


def _show_events(store: Store, settings: WorkerSettings, trainer: Trainer) -> list[Any]:
    """Returns the ids under which the sampled events would wait for labels."""
    events = sample_records(store, settings, settings.topic)
    if not events.values:
        click.echo(f"{settings.topic} holds no records to try.\n")
        return []
    fields, parts = trainer.model.fields, list(events.in_parts())
    readings = [read_events(part, settings.format, fields) for part in parts]
    tables = [table for reading in readings for table in reading.tables]
    ids = [id for reading in readings for id in reading.ids]
    reasons = Counter(bad.reason for reading in readings for bad in reading.refusals.values())
    title = f"{len(ids):,} of {len(events.values):,} records sampled are usable."
    if ids:
        print_table(title, ["Field", "Read as", "Present"], _field_rows(tables, ids, fields))
        if settings.learn and not settings.labels and not any(len(t.labelled()) for t in tables):
            click.echo("None has a label. Check --label-field, or pass --labels-topic.")
    _show_refusals(reasons, events, settings.format.name, "--format")
    probation, keys = Probation(settings.format.name, trainer.model.usual_columns), []
    for part, reading in zip(parts, readings, strict=True):
        if not trainer.ledger.events:
            probation.see(part, reading)
        keys += [key for place, key in enumerate(part.keys) if place not in reading.refusals]
    return [key if id is None else id for id, key in zip(ids, keys, strict=True)]


def _show_labels(
    store: Store, settings: WorkerSettings, labels: LabelSettings, fields: Fields, events: list[Any]
) -> None:
    records = sample_records(store, settings, labels.topic)
    if not records.values:
        click.echo(f"{labels.topic} holds no records to try.\n")
        return
    ids, classes, refusals = read_labels(records, labels, fields)
    if classes:
        names = dict(enumerate(_class_names(fields))) | {WITHDRAWN: "withdrawn"}
        rows = (
            (printable(name), percent(classes.count(n) / len(classes))) for n, name in names.items()
        )
        title = f"{len(classes):,} of {len(records.values):,} labels sampled are usable."
        print_table(title, ["Read as", "Share"], rows)
        if 0 not in classes and not labels.as_negatives:
            click.echo("None is negative. If none is ever reported, pass --on-timeout negative.")
        if events:
            _show_matches(ids, [id for id in events if id is not None])
    reasons = Counter(bad.reason for bad in refusals.values())
    _show_refusals(reasons, records, labels.format.name, "--labels-format")


def _show_matches(labels: list[Any], events: list[Any]) -> None:
    if matches := np.isin(keys_of(labels), keys_of(events)).sum():
        click.echo(f"{matches:,} have the id of an event sampled.")
    else:
        click.echo(
            "None has the id of an event sampled. Unless the two samples cover different times, "
            "check --id-field and --labels-id-field."
        )


def _class_names(fields: Fields) -> tuple[str, ...]:
    return fields.classes or ("negative", "positive")


def _show_refusals(reasons: Counter[str], sample: Events, format: str, flag: str) -> None:
    for reason, count in reasons.most_common(5):
        click.echo(f"{count:,} would be dead letters: {printable(reason)}")
    click.echo()
    if reasons.total() == len(sample.values):
        likely = likely_format(sample.values[0])
        fix = f"; pass {flag} {likely}" if likely not in (None, format) else ""
        raise UserError(f"no record sampled is usable: {reasons.most_common(1)[0][0]}{fix}")


def _field_rows(tables: list[Table], ids: list[Any], fields: Fields) -> Iterator[list[str]]:
    """No value is shown, so that the output can be passed on."""
    present = presence(tables)
    labels = Counter(label for table in tables for label in table.labels.tolist())
    rows = [(fields.id_field, "id", sum(id is not None for id in ids))]
    for number, kind in enumerate(_class_names(fields)):
        rows.append((fields.label_field, f"label: {kind}", labels[number]))
    rows += [(c.name, "category" if c.nominal else "number", present[c]) for c in in_order(present)]
    for name, kind, count in rows:
        yield [printable(name), kind, percent(count / len(ids))]
