"""The rare examples of recent blocks (M), and resampling from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sre.arrays import Floats, Ints
from sre.columns import LIMIT
from sre.lanes import NARROW, padded
from sre.paper.selection import select
from sre.paper.whitening import whiten
from sre.settings import LearnerSettings
from sre.stored import State, read, require

MAX_VALUES = 1_000_000  # Past this many, the oldest examples go early.


class Memory:
    """Encoded rows, oldest first, of every class but the largest of their block."""

    def __init__(self, settings: LearnerSettings) -> None:
        self._settings = settings
        self._width = 0
        self.X: Floats = np.empty((0, NARROW))
        self.y: Ints = np.empty(0, np.int64)
        self._blocks: Ints = np.empty(0, np.int64)

    def widen(self, width: int) -> None:
        if width > self._width:
            self._hold(self.X[:, : self._width], width)

    def choose(self, X: Floats, y: Ints, counts: Ints) -> Ints:
        """The stored rows that bring each class towards `balance_ratio` times the largest."""
        settings, largest = self._settings, int(counts.argmax())
        chosen = [np.empty(0, np.int64)]
        points = None
        for label, count in enumerate(counts.tolist()):
            quota = int(settings.balance_ratio * counts[largest]) - count
            if quota <= 0:  # Algorithm 1, line 2.
                continue
            stored = np.flatnonzero(self.y == label)
            if len(stored) >= quota:  # Algorithm 2, line 1.
                if points is None:
                    points = whiten(X, self.X, self._width)
                rare, common = np.flatnonzero(y == label), np.flatnonzero(y == largest)
                shortlist = int(settings.shortlist_ratio * counts[largest]) - count
                k = settings.neighbours
                stored = select(points, stored + len(X), rare, common, quota, shortlist, k) - len(X)
            chosen.append(stored)
        return np.concatenate(chosen)

    def add(self, X: Floats, y: Ints, counts: Ints, block: int) -> None:
        new = np.flatnonzero(y != counts.argmax())
        blocks = np.concatenate((self._blocks, np.full(len(new), block)))
        expired = int(blocks.searchsorted(block - self._settings.memory_blocks, side="right"))
        start = max(expired, len(blocks) - MAX_VALUES // X.shape[1])
        self.X = np.concatenate((self.X, X.take(new, axis=0)))[start:]
        self.y = np.concatenate((self.y, y[new]))[start:]
        self._blocks = blocks[start:]

    def state(self) -> dict[str, NDArray[Any]]:
        return {
            "memory_rows": self.X[:, : self._width].copy(),
            "memory_labels": self.y.copy(),
            "memory_blocks": self._blocks.copy(),
        }

    def restore(self, state: State, width: int, classes: int, blocks: int) -> None:
        self.y = read(state, "memory_labels", np.int64, (None,), (0, classes - 1))
        self._blocks = read(state, "memory_blocks", np.int64, (len(self.y),), (0, blocks))
        rows = read(state, "memory_rows", np.float64, (len(self.y), width))
        require(not np.any(np.abs(rows) > LIMIT), "memory_rows")
        self._hold(rows, width)

    def _hold(self, rows: Floats, width: int) -> None:
        columns = padded(width, NARROW)
        kept = slice(-(MAX_VALUES // columns), None)
        self._width, self.y, self._blocks = width, self.y[kept], self._blocks[kept]
        self.X = np.full((len(self.y), columns), np.nan)
        self.X[:, : rows.shape[1]] = rows[kept]
