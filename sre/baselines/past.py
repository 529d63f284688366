"""The rare examples of the last few blocks."""

from collections import deque

import numpy as np

from sre.arrays import Floats, Ints


class Past:
    def __init__(self, blocks: int) -> None:
        self._blocks: deque[tuple[Floats, Ints]] = deque(maxlen=blocks)

    def exchange(self, X: Floats, y: Ints) -> dict[int, Floats]:
        """Store a block's rare examples, and return earlier ones by class, the newest first."""
        earlier = [(_widened(rows, X.shape[1]), labels) for rows, labels in self._blocks]
        self._blocks.appendleft((X[y > 0], y[y > 0]))
        if not earlier:
            return {}
        rows, labels = map(np.concatenate, zip(*earlier, strict=True))
        return {label: rows[labels == label] for label in np.unique(labels).tolist()}

    def size(self) -> int:
        return sum(rows.nbytes + labels.nbytes for rows, labels in self._blocks)


def _widened(rows: Floats, width: int) -> Floats:
    new = width - rows.shape[1]
    return np.pad(rows, ((0, 0), (0, new)), constant_values=np.nan) if new else rows
