"""For each nominal column, the numeric feature whose effect depends most on the category.

Such a feature gives itself away in the rare examples: those of one category rank alike in it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sre.arrays import Floats, Ints
from sre.jit import kernel
from sre.stored import HUGE, State, read, require

MAX_EXAMPLES = 256  # From one block: ranking them takes quadratic time.
SIGNIFICANT = 4.0  # Standard errors of agreement that make a partner,
OUSTS = 2.0  # and how many times the present partner's it takes to replace that.


class Partners:
    def __init__(self) -> None:
        self.chosen: Ints = np.empty(0, np.int64)  # Among the numeric features; -1 for none.
        self._agreement: Floats = np.zeros((2, 0, 0))  # [sum or sum of squares, nominal, numeric]

    def widen(self, nominal: int, numeric: int) -> None:
        extra = np.array([2, nominal, numeric]) - self._agreement.shape
        self._agreement = np.pad(self._agreement, [(0, more) for more in extra])
        self.chosen = np.append(self.chosen, np.full(extra[1], -1))

    def learn(self, codes: Floats, numbers: Floats, decay: float) -> Floats:
        """Take in rare examples. Returns each one's rank in each column's partner, or NaN."""
        if not numbers.shape[1]:
            return np.full(codes.shape, np.nan)
        ranks = np.zeros(numbers.shape)
        _rank(numbers, ranks)
        self._agreement *= decay
        _add_agreement(codes, ranks, self._agreement)
        evidence = self._agreement[0] / np.sqrt(self._agreement[1] + 1e-9)
        present = np.where(self.chosen < 0, 0, evidence[np.arange(len(evidence)), self.chosen])
        ousted = evidence.max(axis=1) > np.maximum(SIGNIFICANT, OUSTS * present)
        self.chosen = np.where(ousted, evidence.argmax(axis=1), self.chosen)
        ranks[np.isnan(numbers)] = np.nan
        return np.where(self.chosen < 0, np.nan, ranks[:, self.chosen])

    def state(self) -> dict[str, NDArray[Any]]:
        return {"partners": self.chosen.copy(), "partner_agreement": self._agreement.copy()}

    def restore(self, state: State, nominal: int, numeric: int) -> None:
        self.chosen = read(state, "partners", np.int64, (nominal,), (-1, numeric - 1))
        shape = (2, nominal, numeric)
        self._agreement = read(state, "partner_agreement", np.float64, shape, (-HUGE, HUGE))
        require(np.all(self._agreement[1] >= 0), "partner_agreement")


@kernel
def _rank(numbers: Floats, ranks: Floats) -> None:
    """From -1 to 1, down each column. Missing values get 0."""
    step = 1 / max(len(numbers), 1)
    for row in range(len(numbers)):
        for other in range(len(numbers)):
            for feature in range(numbers.shape[1]):
                own, rival = numbers[row, feature], numbers[other, feature]
                ranks[row, feature] += step * (int(own > rival) - int(own < rival))


@kernel
def _add_agreement(codes: Floats, ranks: Floats, agreement: Floats) -> None:
    """Multiply each example's ranks by those of the one before it in the same category."""
    for column in range(codes.shape[1]):
        for row in range(len(codes)):
            for earlier in range(row - 1, -1, -1):
                if codes[earlier, column] == codes[row, column]:
                    for feature in range(ranks.shape[1]):
                        product = ranks[row, feature] * ranks[earlier, feature]
                        agreement[0, column, feature] += product
                        agreement[1, column, feature] += product * product
                    break
