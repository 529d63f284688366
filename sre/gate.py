"""Holds the share of flagged events at `alert_rate`, with or without labels."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from sre.arrays import Flags, Floats
from sre.jit import kernel

LIMIT = 25.0  # Scores are told apart up to these log-odds.
CALM_STEP = 0.01
MEMORY = 20  # The surplus fades over this many expected alerts.
HASTE = 0.002  # The step grows by this times the surplus squared,
LARGEST_STEP = 2.0  # up to this.


class AlertGate(Struct):
    """A level in log-odds, which each alert raises and each other event lowers.

    The two cancel at the wanted rate. So over any run of events, the alerts differ from their due
    only by the steps that the level needed to move, and steps grow while it is far off. Each
    worker has its own gate, and events pass it one by one, so batching changes nothing.
    """

    level: Annotated[float, Meta(ge=-1e3, le=1e3)] = 0.0
    surplus: Annotated[float, Meta(ge=-1e9, le=1e9)] = 0.0  # Recent alerts, less their due.

    def flags(self, scores: Floats, rate: float) -> Flags:
        flags = np.empty(len(scores), np.bool_)
        self.level, self.surplus = _pass(scores.copy(), rate, self.level, self.surplus, flags)
        return flags


@kernel
def _pass(
    scores: Floats, rate: float, level: float, surplus: float, flags: Flags
) -> tuple[float, float]:
    for row, score in enumerate(scores):
        flags[row] = max(-LIMIT, min(math.log(score / (1 - score)), LIMIT)) > level
        excess = flags[row] - rate
        surplus += excess - surplus * rate / MEMORY
        level += excess * min(CALM_STEP + HASTE * surplus**2, LARGEST_STEP)
    return level, surplus
