"""Corrects each score by the errors just before it, without waiting for the model to learn.

It is a logistic regression that adds to the model's log-odds, and takes a Kalman step after every
labelled event. Its inputs compare the latest labels with their scores, over three spans of time.
"""

import math

import numpy as np
from msgspec import Struct

from sre.arrays import Flags, Floats, Ints
from sre.default.opinions import CERTAINTY
from sre.default.parts import LARGE, sigmoid, within
from sre.default.tracker import margin, multiply, narrow
from sre.jit import inlined, kernel
from sre.lanes import NARROW
from sre.table import UNLABELLED

SPANS = (0.0, 0.8, 0.99)  # The share of each memory that is left after a row.
SMOOTHING = 0.2  # Rows of each class that a memory is credited with.
SCALE = 1 / 3  # Of log-odds, as an input.
DOUBT, WANDER = 0.2, 1e-5  # A weight's variance at the start, and what each row adds.
NEEDED, ENOUGH = 8.0, 20.0  # Scores change only past this much log-likelihood gained.
UPKEEP = 0.03  # And this much must be gained for each rare example that the model expects.

# The rows of the state, after those of the weights' covariance. The last four hold a sum a span.
WEIGHTS, GAINED, ROWS, LABELS, CHANCES, LOG_ODDS = range(NARROW, NARROW + 6)
SHAPE = LOG_ODDS + 1, NARROW


class Corrector(Struct):
    """Events pass it one by one, so batching changes nothing. One without a label ends the run."""

    state: bytes = (DOUBT * np.eye(*SHAPE)).tobytes()

    def __post_init__(self) -> None:
        if not np.abs(np.frombuffer(self.state).reshape(SHAPE)).max() < LARGE:
            raise ValueError("the corrector's state is not one that it could have reached")

    def correct(self, probabilities: Floats, labels: Ints) -> Ints:
        """Change the rare classes' probabilities in proportion. Returns the rows that changed."""
        state = np.frombuffer(self.state).reshape(SHAPE).copy()
        changed = np.zeros(len(labels), np.bool_)
        _pass(probabilities, labels.copy(), state, np.zeros((2, NARROW)), changed)
        self.state = state.tobytes()
        return np.flatnonzero(changed)


@inlined
def _describe(log_odds: float, state: Floats, inputs: Floats) -> None:
    """For each span, how far labels outran scores, and how far this score exceeds those."""
    for span, kept in enumerate(SPANS):
        rows, seen, expected = state[ROWS, span], state[LABELS, span], state[CHANCES, span]
        surplus = (seen + SMOOTHING) * (rows - expected + SMOOTHING)
        surplus /= (expected + SMOOTHING) * (rows - seen + SMOOTHING)
        inputs[0, 2 * span] = within(math.log(surplus), LARGE)
        inputs[0, 2 * span + 1] = SCALE * (1 - kept) * (rows * log_odds - state[LOG_ODDS, span])
    inputs[0, 2 * len(SPANS)] = SCALE * state[ROWS, 0] * log_odds


@inlined
def _learn(positive: bool, corrected: float, state: Floats, inputs: Floats) -> None:
    covariance, direction = state[:NARROW], inputs[1]
    multiply(covariance, inputs, 0, direction)
    curvature = corrected * (1 - corrected)
    gain = 1 / (1 + curvature * max(margin(direction, inputs, 0), 0.0))
    narrow(covariance, direction, curvature * gain)
    for place in range(NARROW):
        state[WEIGHTS, place] += direction[place] * gain * (positive - corrected)
        covariance[place, place] += WANDER if covariance[place, place] < DOUBT else 0.0


@kernel
def _pass(
    probabilities: Floats, labels: Ints, state: Floats, inputs: Floats, changed: Flags
) -> None:
    for row, label in enumerate(labels):
        if label == UNLABELLED and not state[ROWS, 0]:
            continue
        rare = 0.0
        for number in range(1, probabilities.shape[1]):
            rare += probabilities[row, number]
        chance = max(CERTAINTY, min(rare, 1 - CERTAINTY))
        log_odds = math.log(chance / (1 - chance))
        _describe(log_odds, state, inputs)
        corrected = sigmoid(log_odds + margin(state[WEIGHTS], inputs, 0))
        if state[GAINED, 0] > NEEDED and state[ROWS, 0]:
            changed[row], probabilities[row, 0] = True, 1 - corrected
            for number in range(1, probabilities.shape[1]):
                probabilities[row, number] = corrected * (probabilities[row, number] / rare)

        known, positive = label != UNLABELLED, label > 0
        if known:
            gained = math.log(corrected / chance if positive else (1 - corrected) / (1 - chance))
            gained += state[GAINED, 0] - UPKEEP * min(chance, 1 - chance)
            state[GAINED, 0] = max(0.0, min(gained, ENOUGH))
            _learn(positive, corrected, state, inputs)
        for place, value in enumerate((1.0, 1.0 * positive, chance, log_odds)):
            for span, kept in enumerate(SPANS):
                total = kept * state[ROWS + place, span] + value
                state[ROWS + place, span] = total if known else 0.0
