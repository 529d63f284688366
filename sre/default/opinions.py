"""The one kernel that scores rows: every member's opinion, and then their blend."""

import math

from sre.arrays import Floats, Ints, Singles
from sre.default.forest import find_leaves, sum_leaves
from sre.default.nearby import votes
from sre.default.parts import Bytes, within
from sre.default.ranks import rank
from sre.default.scaling import standardise
from sre.default.tracker import chance
from sre.jit import inlined, kernel

MEMBERS = ("trees", "line", "line on ranks", "neighbours")
CONSTANT, TREES, LINE, RANKED, NEARBY = range(5)  # The columns of a row of opinions.
BOLDEST = 12.0  # No opinion is surer than this, in log-odds.
CERTAINTY = 1e-9  # No score is nearer than this to 0 or 1.


@inlined
def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


@kernel
def consult(
    X: Floats,
    base: float,
    rulers: Floats,
    spans: Floats,
    features: Ints,
    cuts: Floats,
    children: Bytes,
    values: Floats,
    line: Floats,
    line_link: Floats,
    ranked: Floats,
    ranked_link: Floats,
    columns: Ints,
    stretch: Floats,
    voters: Singles,
    blend: Floats,
    blend_link: Floats,
    inputs: Floats,
    leaves: Bytes,
    opinions: Floats,
    chances: Floats,
) -> None:
    """Fill in the last four arrays. `base` is the log-odds of a positive among all rows."""
    standard, ranks = inputs[0], inputs[1]
    for row in range(len(X)):
        standardise(rulers, X, row, standard)
        rank(spans, X, row, ranks)
        find_leaves(features, cuts, children, X, row, leaves)
    for row in range(len(X)):
        against = votes(columns, stretch, voters, 0, standard, row)
        nearby = math.log(votes(columns, stretch, voters, 1, standard, row) / against) / 2
        opinions[row, CONSTANT] = 1.0
        opinions[row, TREES] = within(base + sum_leaves(values, leaves, row), BOLDEST)
        opinions[row, LINE] = within(_log_odds(chance(line, line_link, standard, row)), BOLDEST)
        opinions[row, RANKED] = within(_log_odds(chance(ranked, ranked_link, ranks, row)), BOLDEST)
        opinions[row, NEARBY] = within(nearby, BOLDEST)
    for row in range(len(X)):
        blended = chance(blend, blend_link, opinions, row)
        chances[row] = min(blended, 1 - CERTAINTY) if blended > CERTAINTY else CERTAINTY
