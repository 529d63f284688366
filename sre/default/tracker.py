"""A logistic regression that follows a moving target, as a Kalman filter does.

The chance of a positive is `floor + (ceiling - floor) * sigmoid(weights . inputs)`. Wrong labels
go into the floor and the ceiling, so they neither blur the boundary nor pull it aside. Each row
updates a Gaussian belief about the weights by assumed-density filtering, and each weight learns
how fast it wanders from how far it has had to move.
"""

import math
from typing import NamedTuple

import numpy as np

from sre.arrays import Flags, Floats
from sre.default.parts import LARGE, Part, sigmoid, within
from sre.jit import inlined, kernel
from sre.lanes import NARROW, aligned_zeros, load, padded, repeat, store, total
from sre.stored import State, read

GROUP = 64  # Covariances are kept within groups of this many inputs, so cost is linear in width.
WANDER_ROWS = 32  # Doubt is added once in this many rows.
LONGEST = 60.0  # Weights of this length make a step already.
MOMENTUM = 0.8  # The share of a weight's velocity that is left after 1,000 rows.
BOLDNESS = 1.3  # Expecting more movement than was seen lets a weight that lags catch up.
NOISE_HALF_LIFE = 80  # In rare examples.
INDEPENDENT = 0.5  # Rows that are worth this much count as independent.
FLOOR, CEILING, SLOPE = range(3)


class Temper(NamedTuple):
    """How readily the weights move. Variances per row are shares of the weights' squared length."""

    doubt: float  # Each weight's variance at the start.
    wander: float  # The least variance per row, spread over all weights.
    shift: float = 0.0  # More of it, for the intercept.
    sharpen: float = 0.0  # More of it, for the weights' length.
    pace: float = 0.0  # How fast each weight's own wander is learned, per 1,000 rows.


def lanes_for(inputs: int) -> int:
    """The length of a row of inputs, with its padding of zeros."""
    return padded(inputs, NARROW if inputs <= GROUP else GROUP)


class Tracker(Part):
    """Its first input is the constant 1."""

    def __init__(self, inputs: int, temper: Temper) -> None:
        self._temper, lanes = temper, lanes_for(inputs)
        self.weights: Floats = np.zeros(lanes)
        self.covariance: Floats = aligned_zeros((lanes, min(lanes, GROUP)))
        self.velocity: Floats = np.zeros(lanes)
        self.wander: Floats = np.zeros(lanes)
        self.noise: Floats = np.zeros((2, 2))  # Rows by [side of the boundary, label].
        self.link: Floats = np.array([0.0, 1.0, 1.0])
        self.unsettle(1.0)

    def unsettle(self, share: float) -> None:
        """Doubt the weights again, by a share of the doubt that they started with."""
        lanes, group = self.covariance.shape
        self.covariance[np.arange(lanes), np.arange(lanes) % group] += share * self._temper.doubt
        self.noise *= 1 - share

    def jolt(self, share: float) -> None:
        """Expect the boundary to have moved, by about this share of the weights' length."""
        self.covariance[0, 0] += share**2 * np.square(self.weights).sum()

    def learn(self, inputs: Floats, y: Flags, rare: int, worth: float = 1.0) -> None:
        """`worth` is the share of an independent row's evidence that each row brings."""
        self.noise *= 0.5 ** (rare / NOISE_HALF_LIFE)
        belief = self.weights, self.covariance, self.velocity, self.wander, self.noise, self.link
        _learn(inputs, y, worth, *self._temper, *belief, *np.empty((3, len(self.weights))))

    def restore(self, state: State) -> None:
        for name in "weights", "covariance", "velocity", "wander", "noise", "link":
            least = 0 if name in ("wander", "noise", "link") else -LARGE
            own = getattr(self, name)
            own[:] = read(state, name, np.float64, own.shape, (least, LARGE))


@inlined
def margin(weights: Floats, inputs: Floats, row: int) -> float:
    sums = repeat(0.0)
    for start in range(0, len(weights), NARROW):
        sums += load(weights, (start,)) * load(inputs, (row, start))
    return total(sums)


@inlined
def chance(weights: Floats, link: Floats, inputs: Floats, row: int) -> float:
    side = sigmoid(link[SLOPE] * margin(weights, inputs, row))
    return float(link[FLOOR] + (link[CEILING] - link[FLOOR]) * side)


@inlined
def _dot(left: Floats, right: Floats) -> float:
    product = 0.0
    for place in range(len(left)):
        product += left[place] * right[place]
    return product


@inlined
def multiply(covariance: Floats, inputs: Floats, row: int, out: Floats) -> None:
    group = covariance.shape[1]
    for first in range(0, len(out), group):
        for start in range(0, group, NARROW):
            even = odd = repeat(0.0)
            for place in range(first, first + group, 2):
                even += load(covariance, (place, start)) * inputs[row, np.uint64(place)]
                odd += load(covariance, (place + 1, start)) * inputs[row, np.uint64(place + 1)]
            store(out, (first + start,), even + odd)


@inlined
def narrow(covariance: Floats, direction: Floats, amount: float) -> None:
    group = covariance.shape[1]
    for first in range(0, len(direction), group):
        for place in range(first, first + group):
            step = amount * direction[np.uint64(place)]
            for start in range(0, group, NARROW):
                change = load(direction, (first + start,)) * step
                store(covariance, (place, start), load(covariance, (place, start)) - change)


@inlined
def _bounds(noise: Floats, worth: float) -> tuple[float, float]:
    """The floor and the ceiling. They start near 0 and 1, and keep the base rate between them.

    Errors that come in runs are not wrong labels, so they get neither.
    """
    if worth < INDEPENDENT:
        return 0.0, 1.0
    below, above = noise[0, 0] + noise[0, 1], noise[1, 0] + noise[1, 1]
    share = (noise[0, 1] + noise[1, 1] + 1) / (below + above + 2)
    floor = min((noise[0, 1] + 0.3 * share) / (below + 6), 0.7 * share)
    return floor, 1 - min((noise[1, 0] + 0.3 * (1 - share)) / (above + 6), 0.9 * (1 - share))


@inlined
def _filter(
    inputs: Floats,
    y: Flags,
    worth: float,
    added: Floats,
    most_doubt: float,
    weights: Floats,
    covariance: Floats,
    noise: Floats,
    link: Floats,
    direction: Floats,
) -> None:
    group, slopes, closeness, floor, ceiling = covariance.shape[1], 0.0, 0.0, 0.0, 1.0
    for row in range(len(y)):
        if row % WANDER_ROWS == 0:
            floor, ceiling = _bounds(noise, worth)
            rows = min(WANDER_ROWS, len(y) - row)
            for place in range(len(weights)):
                if covariance[place, place % group] < most_doubt:
                    covariance[place, place % group] += added[place] * rows
        multiply(covariance, inputs, row, direction)
        variance = max(0.0, within(margin(direction, inputs, row), LARGE))
        slope = 1 / math.sqrt(1 + math.pi / 8 * variance)
        side = sigmoid(slope * margin(weights, inputs, row))
        above, below = (ceiling, floor) if y[row] else (1 - ceiling, 1 - floor)
        side_after = side * above / (side * above + (1 - side) * below)
        noise[1, int(y[row])] += side_after
        noise[0, int(y[row])] += 1 - side_after
        slopes, closeness = slopes + slope * side * (1 - side), closeness + side * (1 - side)
        # The first and second derivatives of the label's log-likelihood in the margin.
        pull = worth * slope * (side_after - side)
        curvature = worth * slope**2 * (side * (1 - side) - side_after * (1 - side_after))
        for start in range(0, len(weights), NARROW):
            store(weights, (start,), load(weights, (start,)) + load(direction, (start,)) * pull)
        if abs(curvature) * variance > 1e-5:
            narrow(covariance, direction, curvature)
    # Scoring uses the slope that doubt left near the boundary, and so needs no covariances.
    link[FLOOR], link[CEILING] = floor, ceiling
    link[SLOPE] += (slopes / closeness - link[SLOPE]) * min(1.0, len(y) / 100)


@kernel
def _learn(
    inputs: Floats,
    y: Flags,
    worth: float,
    doubt: float,
    least_wander: float,
    shift: float,
    sharpen: float,
    pace: float,
    weights: Floats,
    covariance: Floats,
    velocity: Floats,
    wander: Floats,
    noise: Floats,
    link: Floats,
    before: Floats,
    added: Floats,
    direction: Floats,
) -> None:
    rows, lanes, square = len(y), len(weights), _dot(weights, weights)
    for place in range(lanes):
        before[place] = weights[place]
        added[place] = BOLDNESS * wander[place] + least_wander * (1 + square) / lanes
    added[0] += shift * (1 + square)
    narrow(covariance, weights, -sharpen * rows)
    _filter(inputs, y, worth, added, doubt + square, weights, covariance, noise, link, direction)

    # Growing longer is not wandering: only a turn counts.
    growth = _dot(before, weights) / square if square else 1.0
    kept = MOMENTUM ** (rows / 1000)
    shrink = min(1.0, LONGEST / math.sqrt(_dot(weights, weights)))
    for place in range(lanes):
        turn = weights[place] - growth * before[place]
        velocity[place] = within(kept * velocity[place] + turn, LONGEST)
        seen = (1 - kept**2) * velocity[place] ** 2 / rows
        wander[place] += (seen - wander[place]) * pace * min(1.0, rows / 1000)
        weights[place] = within(weights[place] * shrink, LONGEST)
        for other in range(covariance.shape[1]):
            covariance[place, other] = within(covariance[place, other] * shrink**2, LARGE)
