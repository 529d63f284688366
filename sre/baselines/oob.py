"""OOB, oversampling-based online bagging (Wang, Minku and Yao, 2015)."""

import numpy as np
import scipy  # It loads `signal` on first use, which takes a third of a second.

from sre.arrays import Floats, Ints
from sre.baselines.bagging import OnlineBagging
from sre.settings import LearnerSettings

DECAY = 0.9


class OOB(OnlineBagging):
    """Repeats a row as many times more often as its class has lately been rarer."""

    def __init__(self, settings: LearnerSettings, classes: int = 2) -> None:
        super().__init__(settings, classes)
        self._carried = np.full((classes, 1), DECAY / classes)

    def rates(self, y: Ints) -> Floats:
        arrivals = np.arange(self.classes)[:, None] == y
        fading = [1 - DECAY], [1, -DECAY]
        shares, self._carried = scipy.signal.lfilter(*fading, arrivals, zi=self._carried)
        rates: Floats = shares.max(axis=0) / shares[y, np.arange(len(y))]
        return rates
