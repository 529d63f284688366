"""One way to tune a threshold, for learners to be compared by their scores alone."""

from collections import deque

import numpy as np

from sre.arrays import Floats, Ints

BLOCKS = 10


class Threshold:
    """The cut that would have given the last blocks the best mean of G-mean and F1."""

    def __init__(self) -> None:
        self.value: float | None = None
        self._recent: deque[tuple[Ints, Floats]] = deque(maxlen=BLOCKS)

    def tune(self, labels: Ints, scores: Floats) -> None:
        """Take a block's labels, and the scores that its rows got before they were learned."""
        self._recent.append((labels, scores))
        labels, scores = map(np.concatenate, zip(*self._recent, strict=True))
        values, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
        missed = np.bincount(places, labels > 0).cumsum()
        passed = counts.cumsum() - missed
        positives, negatives = missed[-1], passed[-1]
        if positives and negatives and len(values) > 1:
            caught = positives - missed
            g_mean = np.sqrt(caught / positives * passed / negatives)
            f1 = 2 * caught / (caught + positives + negatives - passed)
            best = (g_mean + f1)[:-1].argmax()
            self.value = float(values[best : best + 2].mean())
