"""The weights of members and of examples, and the vote (Eqs. 7-17).

The paper gives the minority a cost of 1 and the majority the imbalance ratio. With more classes,
each gets the smallest class's size over its own, which for two is the same.
"""

import numpy as np

from sre.arrays import Floats, Ints
from sre.jit import kernel


def class_costs(counts: Floats) -> Floats:
    """Eqs. 10-12, along the last axis. An absent class is never charged, and gets 1."""
    smallest = np.where(counts > 0, counts, np.inf).min(axis=-1, keepdims=True)
    costs: Floats = smallest / np.maximum(counts, smallest)
    return costs


def member_weights(probabilities: Floats, y: Ints, candidate: Floats) -> tuple[Floats, float]:
    """The members' weights (Eq. 13), and the candidate's (Eq. 16), given its class sizes."""
    shares = np.bincount(y) / len(y)
    random_error = (shares * (1 - shares) ** 2).sum()  # Eq. 14.
    errors = np.empty(len(probabilities))
    _mean_errors(probabilities, y, class_costs(candidate), errors)
    return np.exp(random_error - errors), float(np.exp(random_error))


def update_weights(
    votes: Ints, y: Ints, weights: Floats, trained_on: Floats, candidate: Floats, mean: float
) -> Floats:
    """[member, row]: Eq. 7, scaled to `mean`.

    `trained_on` and `candidate` are the class sizes of the members' and the candidate's first
    training sets, after resampling.
    """
    # The first cost weight times Eq. 11 use ratios after resampling, and Eq. 9 the block's own.
    start = class_costs(candidate) * class_costs(trained_on + candidate)
    costs = class_costs(np.bincount(y, minlength=len(candidate)) / len(y))
    right = start * np.exp(-weights[:, None] * (0.5 - 0.5 * costs))  # Eqs. 8-9.
    wrong = start * np.exp(weights[:, None] * (0.5 + 0.5 * costs))
    out = np.empty(votes.shape)
    _spread(votes, y, np.stack((wrong, right), axis=2), mean, out)
    return out


@kernel
def _mean_errors(probabilities: Floats, y: Ints, costs: Floats, errors: Floats) -> None:
    """Eq. 15."""
    for member in range(len(errors)):
        error = 0.0
        for row, label in enumerate(y):
            error += costs[label] * (1 - probabilities[member, label, row]) ** 2
        errors[member] = error / len(y)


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
