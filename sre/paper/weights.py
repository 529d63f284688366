"""The weights of members and of examples, and the vote (Eqs. 7-17).

The paper gives the minority a cost of 1 and the majority the imbalance ratio. With more classes,
each gets the smallest class's size over its own, which for two is the same.
"""

import math

import numpy as np

from sre.arrays import Floats, Ints
from sre.jit import inlined, kernel


def random_error(y: Ints) -> float:
    """Eq. 14: the mean squared error of guessing by the classes' shares."""
    shares = [count / len(y) for count in np.bincount(y).tolist()]
    return float(sum(share * (1 - share) ** 2 for share in shares))


def member_weights(probabilities: Floats, y: Ints, candidate: Floats) -> tuple[Floats, float]:
    """The members' weights (Eq. 13), and the candidate's (Eq. 16), given its class sizes."""
    guessing, errors = random_error(y), np.empty(len(probabilities))
    _mean_errors(probabilities, y, candidate, np.empty(len(candidate)), errors)
    return np.exp(guessing - errors), math.exp(guessing)


def update_weights(
    votes: Ints, y: Ints, weights: Floats, trained_on: Floats, candidate: Floats, mean: float
) -> Floats:
    """[member, row]: Eq. 7, scaled to `mean`.

    `trained_on` and `candidate` are the class sizes of the members' and the candidate's first
    training sets, after resampling.
    """
    table, out = np.empty((len(votes), len(candidate), 2)), np.empty(votes.shape)
    block = np.bincount(y, minlength=len(candidate)) / len(y)
    _tabulate(weights, block, candidate, trained_on + candidate, table)
    _spread(votes, y, table, mean, out)
    return out


@inlined
def _cost(sizes: Floats, label: int) -> float:
    """Eqs. 10-12. An absent class is never charged, and gets 1."""
    smallest = math.inf
    for size in sizes:
        smallest = size if 0 < size < smallest else smallest
    return float(smallest / max(sizes[label], smallest))


@kernel
def _mean_errors(
    probabilities: Floats, y: Ints, sizes: Floats, costs: Floats, errors: Floats
) -> None:
    """Eq. 15."""
    for label in range(len(sizes)):
        costs[label] = _cost(sizes, label)
    for member in range(len(errors)):
        error = 0.0
        for row, label in enumerate(y):
            error += costs[label] * (1 - probabilities[member, label, row]) ** 2
        errors[member] = error / len(y)


@kernel
def _tabulate(
    weights: Floats, block: Floats, candidate: Floats, joint: Floats, table: Floats
) -> None:
    """Eqs. 8-9: a row's weight by member, class, and whether the member's vote was right."""
    for member, weight in enumerate(weights):
        for label in range(len(block)):
            # The first cost weight and Eq. 11 use ratios after resampling, and Eq. 9 the block's.
            start, cost = _cost(candidate, label) * _cost(joint[member], label), _cost(block, label)
            table[member, label, 0] = start * math.exp(weight * (0.5 + 0.5 * cost))
            table[member, label, 1] = start * math.exp(-weight * (0.5 - 0.5 * cost))


@kernel
def _spread(votes: Ints, y: Ints, table: Floats, mean: float, out: Floats) -> None:
    for member in range(len(votes)):
        mass = 0.0
        for row, label in enumerate(y):
            weight = out[member, row] = table[member, label, int(votes[member, row] == label)]
            mass += weight
        scale = mean * len(y) / mass
        for row in range(len(y)):
            out[member, row] *= scale


@kernel
def vote(probabilities: Floats, votes: Ints, weights: Floats, means: Floats, winners: Ints) -> None:
    """Each row's weighted mean of probabilities, and its weighted vote (Eq. 17)."""
    mass = 0.0
    for weight in weights:
        mass += weight
    for row in range(len(winners)):
        best = -1.0
        for label in range(means.shape[1]):
            mean = support = 0.0
            for member, weight in enumerate(weights):
                mean += weight * probabilities[member, label, row]
                support += weight * (votes[member, row] == label)
            means[row, label] = mean / mass
            winners[row] = label if support > best else winners[row]
            best = max(best, support)
