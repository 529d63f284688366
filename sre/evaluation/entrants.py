"""Any learner, dressed as a model, so that all share SRE's chunks, columns and metrics."""

from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from sre.arrays import Ints
from sre.baselines import BASELINES
from sre.baselines.foreign import RiverStyle, SklearnStyle
from sre.default.corrector import Corrector
from sre.errors import UserError
from sre.evaluation.calls import Call, build, parse
from sre.evaluation.threshold import Threshold
from sre.fields import Fields
from sre.gate import AlertGate
from sre.model import Model
from sre.scored import Scored
from sre.settings import LearnerSettings
from sre.table import Table
from sre.windower import OpenChunk

_TREE = "river.tree:HoeffdingTreeClassifier()"
_DETECTORS = {
    "ddm": "binary:DDM",
    "eddm": "binary:EDDM",
    "hddm": "binary:HDDMW",
    "adwin": "adwin:ADWIN",
    "page_hinkley": "page_hinkley:PageHinkley",
}
SHORTHANDS = {"leveraging_bagging": f"river.ensemble:LeveragingBaggingClassifier({_TREE})"} | {
    name: f"river.drift:DriftRetrainingClassifier({_TREE}, river.drift.{detector}(), False)"
    for name, detector in _DETECTORS.items()
}
OURS = ("sre", *BASELINES)


class Entrant(Model):
    """`learner` is text as `--learner` takes it, or a classifier, which is copied."""

    def __init__(
        self, learner: Any, settings: LearnerSettings, fields: Fields, tuned: bool = False
    ) -> None:
        self.name = learner if isinstance(learner, str) else type(learner).__name__
        self.kind, classifier = "", None
        if not isinstance(learner, str):
            classifier = deepcopy(learner)
        elif (call := parse(SHORTHANDS.get(learner, learner), settings.seed)).name in OURS:
            self.kind, settings = call.name, _overridden(settings, call)
        elif "." in call.name:
            classifier = build(call, settings.seed)
        else:
            names = ", ".join((*OURS, *SHORTHANDS))
            raise UserError(f"there is no learner {learner}; use module:Class or one of {names}")
        super().__init__(settings, fields)
        self.learner: Any = self.ensemble
        if self.kind in BASELINES:
            self.learner = BASELINES[self.kind](settings, self.classes)
        elif not self.kind:
            self.learner = self._adapt(classifier)
        self.ensemble = self.learner
        self._threshold = Threshold() if tuned else None
        self._gate = AlertGate()
        self.has_rivals = False

    def score(self, table: Table) -> Scored:
        scored = self._decide(super().score(table))
        # SRE starts early, but is measured on no row that its rivals are not.
        first_block = OpenChunk(1, self.settings.chunk_size).training_size
        if self.has_rivals and self.learned.sum() < first_block:
            scored.warming_up[:] = True
        return scored

    def correct(self, scored: Scored, labels: Ints, corrector: Corrector) -> Scored:
        return self._decide(super().correct(scored, labels, corrector))

    def learn(self) -> None:
        if self._threshold and self.learner.ready:
            labels = np.concatenate([table.labels for table in self.gathered])
            self._threshold.tune(labels, Scored.join(list(map(self.score, self.gathered))).scores)
        super().learn()

    def test_then_train(self, examples: Table, warming_up: bool) -> Scored:
        """For an online learner: score each row, and learn it before the next."""
        rows = len(examples)
        self._admit_columns([examples], rows)
        nominal = np.array([column.nominal for column in self.columns], np.bool_)
        said = self.learner.test_then_train(examples.select(self.columns), examples.labels, nominal)
        versions, flags = np.full(rows, self.version), np.full(rows, warming_up)
        scored = self._decide(Scored(said[0], said[1], versions, flags))
        if self._threshold and not warming_up:
            self._threshold.tune(examples.labels, scored.scores)
        if self.settings.alert_rate and not warming_up:
            scored = scored.flagging(self._gate.flags(scored.scores, self.settings.alert_rate))
        self.learned += np.bincount(examples.labels, minlength=self.classes)
        return scored

    def _decide(self, scored: Scored) -> Scored:
        if self._threshold is None or self._threshold.value is None:
            return scored
        return scored.flagging(scored.scores > self._threshold.value)

    def _adapt(self, classifier: Any) -> RiverStyle | SklearnStyle:
        for method, style in ("learn_one", RiverStyle), ("partial_fit", SklearnStyle):
            if hasattr(classifier, method):
                return style(self.settings, self.classes, classifier, lambda: self.columns)
        raise UserError(f"{self.name} is not incremental; it needs learn_one or partial_fit")


def _overridden(settings: LearnerSettings, call: Call) -> LearnerSettings:
    if call.arguments or call.keywords.keys() - asdict(settings):
        raise UserError(f"{call.name} takes only these, by name: {', '.join(asdict(settings))}")
    return replace(settings, **call.keywords)
