"""The one kernel that scores rows: every member's opinion, and then their blend."""

import math
from functools import lru_cache

import numpy as np

from sre.arrays import Bytes, Floats, Ints, Singles
from sre.default import forest
from sre.default.forest import find_leaves, sum_leaves
from sre.default.nearby import MAX_COLUMNS, count_votes, locate
from sre.default.parts import within
from sre.default.ranks import rank
from sre.default.scaling import standardise
from sre.default.tracker import chance, lanes_for
from sre.jit import inlined, kernel
from sre.lanes import NARROW, aligned_zeros

MEMBERS = ("trees", "line", "line on ranks", "neighbours")
CONSTANT, TREES, LINE, RANKED, NEARBY = range(5)  # The columns of a row of opinions.
TILE = 32  # Rows that are worked on together.
BOLDEST = 12.0  # No opinion is surer than this, in log-odds.
CERTAINTY = 1e-9  # No score is nearer than this to 0 or 1.


@lru_cache(16)
def space(width: int) -> tuple[Floats, Singles, Floats, Bytes, Floats]:
    """For `consult` to work in. Threads can share it, as a kernel holds the GIL."""
    lines = aligned_zeros((2, TILE, lanes_for(width + 1)))
    return lines, np.zeros((TILE, MAX_COLUMNS), np.float32), np.zeros((TILE, 2)), *sheets(TILE)


def sheets(rows: int) -> tuple[Bytes, Floats]:
    """For each row's leaves, and its members' opinions."""
    return np.empty((rows, forest.TREES), np.uint8), np.zeros((rows, NARROW))


@inlined
def _log_odds(probability: float) -> float:
    return within(math.log(probability / (1 - probability)), BOLDEST)


@kernel
def consult(
    X: Floats,
    chances: Floats,
    label: int,
    blend: Floats,
    blend_link: Floats,
    base: float,
    rulers: Floats,
    spans: Floats,
    features: Ints,
    cuts: Floats,
    children: Bytes,
    steps: Bytes,
    values: Floats,
    line: Floats,
    line_link: Floats,
    ranked: Floats,
    ranked_link: Floats,
    columns: Ints,
    stretch: Floats,
    voters: Singles,
    lines: Floats,
    points: Singles,
    votes: Floats,
    leaves: Bytes,
    opinions: Floats,
) -> None:
    """Fill in column `label` of `chances`. `base` is the log-odds of a positive among all rows.

    The last five arrays come from `space`. To keep `leaves` and `opinions`, give them a row each.
    """
    standard, ranks = lines[0], lines[1]
    for start in range(0, len(X), TILE):
        rows, first = X[start : start + TILE], start % len(leaves)
        found, said = leaves[first:], opinions[first:]
        for row in range(len(rows)):
            standardise(rulers, rows, row, standard)
            rank(spans, rows, row, ranks)
            locate(columns, stretch, standard, row, points)
            find_leaves(features, cuts, children, steps, rows, row, found)
        count_votes(voters, points, len(rows), votes)
        for row in range(len(rows)):
            said[row, CONSTANT] = 1.0
            said[row, TREES] = within(base + sum_leaves(values, found, row), BOLDEST)
            said[row, LINE] = _log_odds(chance(line, line_link, standard, row))
            said[row, RANKED] = _log_odds(chance(ranked, ranked_link, ranks, row))
            said[row, NEARBY] = within(math.log(votes[row, 1] / votes[row, 0]) / 2, BOLDEST)
        for row in range(len(rows)):
            blended = min(chance(blend, blend_link, said, row), 1 - CERTAINTY)
            chances[start + row, label] = blended if blended > CERTAINTY else CERTAINTY
