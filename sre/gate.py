"""Holds the share of flagged events at `alert_rate`, with or without labels."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from sre.arrays import Flags, Floats
from sre.jit import kernel

LIMIT = 25.0  # Scores are told apart up to these log-odds.
GENTLE = 0.03  # Each alert too many raises the bar by this much,
STEEP = 20  # and from about this many on, it rises steeply: at 45 it is past any score.
PATIENCE = 60  # The level takes over from the surplus within this many expected alerts.


class AlertGate(Struct):
    """A bar in log-odds: a slowly moving level, plus more for each alert beyond those due.

    Whatever the scores do, the surplus stays within 45 alerts either way. Each worker has its own
    gate, and events pass it one by one, so batching changes nothing.
    """

    level: Annotated[float, Meta(ge=-LIMIT, le=LIMIT)] = 0.0
    surplus: Annotated[float, Meta(ge=-100, le=100)] = 0.0

    def flags(self, scores: Floats, rate: float) -> Flags:
        flags = np.empty(len(scores), np.bool_)
        self.level, self.surplus = _pass(scores.copy(), rate, self.level, self.surplus, flags)
        return flags


@kernel
def _pass(
    scores: Floats, rate: float, level: float, surplus: float, flags: Flags
) -> tuple[float, float]:
    for row, score in enumerate(scores):
        raised = GENTLE * surplus + (surplus / STEEP) ** 5
        flags[row] = max(-LIMIT, min(math.log(score / (1 - score)), LIMIT)) > level + raised
        surplus += flags[row] - rate
        level = max(-LIMIT, min(level + raised * rate / PATIENCE, LIMIT))
    return level, surplus
