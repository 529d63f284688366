"""The features behind a model's alerts, by name. The paper preset names none."""

from collections import defaultdict

import numpy as np

from sre.default.learner import DefaultLearner
from sre.model import Model
from sre.scored import Scored
from sre.table import Table

REASONS = 3


def reasons(model: Model, table: Table, scored: Scored) -> list[list[str]]:
    """For each flagged row, the features that raised its score most."""
    names: list[list[str]] = [[] for _ in range(len(table))]
    flagged = np.flatnonzero(scored.predictions)
    if isinstance(model.ensemble, DefaultLearner) and len(flagged):
        values = table[flagged].select(model.columns)
        raised = model.ensemble.reasons(values, scored.predictions[flagged])
        best = np.argsort(-raised, axis=1, kind="stable")[:, :REASONS].tolist()
        for row, places, amounts in zip(flagged, best, raised, strict=True):
            names[row] = [model.columns[place].name for place in places if amounts[place] > 0]
    return names


def importance(model: Model) -> dict[str, float]:
    """Each useful feature's share of the reasons, largest first."""
    shares: defaultdict[str, float] = defaultdict(float)
    if isinstance(model.ensemble, DefaultLearner):
        for column, share in zip(model.columns, model.ensemble.importance().tolist(), strict=True):
            shares[column.name] += share
    ranked = sorted(shares.items(), key=lambda pair: -pair[1])
    return {name: share for name, share in ranked if share}
