"""Scoring events in their turn, where what is said of one depends on those before it."""

from msgspec import Struct, field

from sre.default.corrector import Corrector
from sre.gate import AlertGate
from sre.model import Model
from sre.scored import Scored
from sre.table import Table


class Publisher(Struct):
    """Each worker has its own. The model itself keeps no state while it scores."""

    corrector: Corrector = field(default_factory=Corrector)
    gate: AlertGate = field(default_factory=AlertGate)
    lineage: int = 0

    def serve(self, lineage: int) -> None:
        """A model from elsewhere has a new lineage, and errors of its own to be corrected."""
        if lineage != self.lineage:
            self.corrector, self.lineage = Corrector(), lineage

    def publish(self, model: Model, table: Table, inline_labels: bool) -> Scored:
        """With `inline_labels`, a row's label may be used as soon as that row is scored."""
        scored, rate = model.score(table), model.settings.alert_rate
        if not model.ensemble.ready:
            return scored
        if inline_labels:
            scored = model.correct(scored, table.labels, self.corrector)
        return scored.flagging(self.gate.flags(scored.scores, rate)) if rate else scored
