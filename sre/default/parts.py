"""What the learner's parts share: array types, and state that is a set of named arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sre.jit import inlined
from sre.stored import State

Arrays = dict[str, NDArray[Any]]

LARGE = 1e30  # Above any weight or sum that learning can reach.
SURE = 30.0  # Log-odds go no further than this.


class Part:
    """Its state is its public arrays, and those of its public parts under their names."""

    def state(self, prefix: str = "") -> Arrays:
        arrays: Arrays = {}
        for name, value in vars(self).items():
            if isinstance(value, Part):
                arrays |= value.state(f"{prefix}{name}.")
            elif isinstance(value, np.ndarray) and not name.startswith("_"):
                arrays[prefix + name] = value.copy()
        return arrays


def section(state: State, name: str) -> State:
    """The arrays of one part."""
    prefix = f"{name}."
    return {key[len(prefix) :]: array for key, array in state.items() if key.startswith(prefix)}


@inlined
def within(value: float, limit: float) -> float:
    """The nearest value from -limit to limit, or 0 for NaN."""
    return 0.0 if math.isnan(value) else max(-limit, min(value, limit))


@inlined
def sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(-within(log_odds, SURE)))
