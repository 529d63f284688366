"""What a model says about rows."""

import numpy as np
from msgspec import Struct, structs

from sre.arrays import Flags, Floats, Ints


class Scored(Struct, frozen=True):
    """What a model said about each of a run of rows."""

    probabilities: Floats  # [row, class]
    predictions: Ints
    versions: Ints
    warming_up: Flags

    def __post_init__(self) -> None:
        rows = self.probabilities.shape[:-1]
        if not rows == self.predictions.shape == self.versions.shape == self.warming_up.shape:
            raise ValueError("scores and predictions differ in shape")

    def __getitem__(self, rows: slice | Ints | Flags) -> "Scored":
        return Scored(
            self.probabilities[rows],
            self.predictions[rows],
            self.versions[rows],
            self.warming_up[rows],
        )

    @property
    def scores(self) -> Floats:
        """The probability of any class but the common one."""
        if self.probabilities.shape[1] == 2:
            return self.probabilities[:, 1]
        return np.maximum(1 - self.probabilities[:, 0], 0)

    def flagging(self, flagged: Flags) -> "Scored":
        """The same, with the likeliest rare class predicted for these rows and for no others."""
        likeliest = 1 + self.probabilities[:, 1:].argmax(axis=1)
        return structs.replace(self, predictions=flagged * likeliest)

    @staticmethod
    def join(parts: list["Scored"]) -> "Scored":
        if len(parts) == 1:
            return parts[0]
        return Scored(
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.predictions for part in parts]),
            np.concatenate([part.versions for part in parts]),
            np.concatenate([part.warming_up for part in parts]),
        )
