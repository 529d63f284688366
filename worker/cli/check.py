"""`sre check`."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from worker.cli.connection import connected
from worker.cli.options import Command
from worker.cli.worker import worker_options, worker_settings

if TYPE_CHECKING:
    from worker.core.trainer import Trainer
    from worker.kafka.store import Store
    from worker.settings import WorkerSettings


@click.command(cls=Command)
@worker_options
def check(**values: Any) -> None:
    """Try the worker's options without writing anything.

    It shows how the first records would be read, then the topics, settings and ACLs that the worker
    needs. It exits with 1 if it finds something that would stop the worker.
    """
    from worker.cli.preview import preview
    from worker.kafka.requirements import requirements
    from worker.kafka.store import Store
    from worker.kafka.topics import check_topic, plan_topics, require_topic

    settings = worker_settings(values)
    with connected(values) as cluster:
        protocol = cluster.settings.get("security.protocol", "plaintext").upper()
        click.echo(f"Connected to {cluster.bootstrap_servers} over {protocol}.\n")
        partitions, existing = None, set()
        try:
            partitions = require_topic(cluster, settings.topic)
            if settings.labels:
                require_topic(cluster, settings.labels.topic, "check --labels-topic, or create it")
            for plan in plan_topics(settings.application, partitions):
                if check_topic(cluster, plan):
                    existing.add(plan.name)
            with closing(Store(cluster, settings.application)) as store:
                trainer = _rehearse(store, settings, settings.application.state in existing)
                preview(store, settings, trainer)
        finally:  # whoever was refused needs this most
            click.echo("\n".join(requirements(cluster, settings, partitions, existing)))
    click.echo("\n# Found nothing that would stop the worker.")


def _rehearse(store: Store, settings: WorkerSettings, has_state: bool) -> Trainer:
    """Start as the worker would, in memory alone."""
    from sre.model import Model
    from worker.core.trainer import Ledger, Trainer
    from worker.kafka.handover import check_mode, open_import
    from worker.kafka.positions import choose_first_positions, input_places
    from worker.kafka.recovery import check_topic_stays, load
    from worker.kafka.store import Shelf

    cluster, options, name = store.cluster, settings.model_options, settings.application.name
    loaded = load(store, lambda _: False) if has_state else None
    ledger = loaded.trainer.ledger if loaded else Ledger(settings.topic)
    if loaded and not loaded.trainer.is_new:
        trainer = loaded.trainer
        check_topic_stays(ledger, settings)
        trainer.reconfigure(options, quiet=True)
    else:
        trainer, ledger.labels_topic = Trainer(Model.from_options(options), ledger), None
    if has_state and (imported := store.latest(Shelf.IMPORTS, ledger.imports_offset)):
        trainer.replace_model(open_import(imported, trainer, options))
        click.echo(f"{name} would take the imported model.\n")
    elif not trainer.is_new:
        click.echo(f"{name} would resume from version {trainer.model.version}.\n")
    if not ledger.events:
        choose_first_positions(cluster, settings, trainer, input_places(cluster, settings))
    check_mode(trainer, settings)
    return trainer
