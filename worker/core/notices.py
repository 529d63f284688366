"""Tells the user, once, what the trainer has made of their records."""

import logging
from contextlib import suppress
from itertools import groupby

from sre.errors import UserError
from sre.fields import Fields
from sre.model import MAX_COLUMNS, Model
from sre.nesting import flatten
from sre.table import list_names
from worker.core.decoding import Events, decode_each
from worker.core.engine import Engine, Role
from worker.core.outbox import Outbox

log = logging.getLogger("sre")

_FIRST_DOUBT_ROWS = 500
_POSITIVES_IN_A_ROW = 20
_PATIENCE_SECONDS = 2.0
_SAMPLE_RECORDS = 100


class Notices:
    def __init__(self) -> None:
        self._columns_told = 0
        self._next_doubt = _FIRST_DOUBT_ROWS
        self._doubted_at = 0.0
        self._unmatched_run = 0
        self._records_seen = self._settings_seen = False
        self._told: set[str] = set()

    def review(self, model: Model) -> None:
        self._review_columns(model)
        if not self._settings_seen:
            self._settings_seen = True
            for name in model.settings.without_effect:
                log.warning("--%s has an effect only with --preset paper", name.replace("_", "-"))
        rows = int(model.learned.sum())
        if rows >= self._next_doubt and rows == model.learned[0]:
            self._next_doubt = 10 * rows
            positive = model.fields.positive
            rare = f"--positive {positive}" if positive else "a rare class"
            log.warning("none of %d labels has matched %s, so nothing is being flagged", rows, rare)

    def review_commit(self, engine: Engine, outbox: Outbox) -> None:
        model, chunk = engine.trainer.model, engine.trainer.windower.chunk
        self.review(model)
        rows = int(model.learned.sum())
        if outbox.dead_letters:
            self._once(f"unusable records are going to {engine.settings.application.dead_letter}")

        labels = engine.settings.labels
        if not (labels or rows or chunk.rows) and engine.trainer.ledger.events >= _FIRST_DOUBT_ROWS:
            self._once(
                f"no event has had a label in {model.fields.label_field!r}, so nothing is learned; "
                "check --label-field, or pass --labels-topic"
            )
        only_positives = not model.learned[0] and chunk.rows == chunk.positives
        if (
            labels
            and not labels.as_negatives
            and only_positives
            and rows + chunk.rows >= _POSITIVES_IN_A_ROW
        ):
            self._once(
                "only positive labels have come, so the model stays warming_up; "
                "if negatives are never reported, pass --on-timeout negative"
            )
        self._unmatched_run = (
            0 if outbox.late.labels["matched"] else self._unmatched_run + len(outbox.late_classes)
        )
        if self._unmatched_run >= _FIRST_DOUBT_ROWS and engine.role is Role.ALONE:
            self._once("labels are finding no event; `sre check` compares their ids")
        silence = "the labels topic has gone silent; timeouts are paused, and scoring goes on"
        if labels and engine.feed.is_silent(engine.trainer.horizon):
            self._once(silence)
        else:
            self._told.discard(silence)

    def review_records(self, events: Events, engine: Engine) -> None:
        """A misspelt --drop would let the real field be stored."""
        fields = engine.trainer.model.fields
        if self._records_seen or not events.keys or not fields.drop:
            return
        self._records_seen = True
        sample = next(events.without_tombstones().in_parts(_SAMPLE_RECORDS), None)
        names: set[str] = set()
        for record in decode_each(sample, engine.settings.format, fields) if sample else ():
            with suppress(UserError):
                names.update(flatten(record, Fields()) if isinstance(record, dict) else ())
        for dropped in fields.drop if names else ():
            if not any(
                f"{a}.".startswith(f"{b}.")
                for name in names
                for a, b in ((name, dropped), (dropped, name))
            ):
                log.warning(
                    "the first records have no field %r to drop; check its spelling", dropped
                )

    def holding_back(self, doubt: str, now: float) -> None:
        self._doubted_at = self._doubted_at or now
        if now - self._doubted_at > _PATIENCE_SECONDS and "doubt" not in self._told:
            self._told.add("doubt")
            log.warning("committing nothing so far, because %s", doubt)

    def _review_columns(self, model: Model) -> None:
        new = sorted(model.columns[self._columns_told :], key=lambda column: column.nominal)
        self._columns_told = len(model.columns)
        for nominal, columns in groupby(new, lambda column: column.nominal):
            kind = "categories" if nominal else "numbers"
            log.info("reading as %s: %s", kind, list_names(columns, most=100))
        if new and len(model.columns) == MAX_COLUMNS:
            log.warning("the model is full at %d features; later ones are ignored", MAX_COLUMNS)

    def _once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            log.warning("%s", message)
