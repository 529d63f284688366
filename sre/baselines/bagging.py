"""Online bagging (Oza and Russell, 2001)."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.baselines.ensembles import OnlineEnsemble


class OnlineBagging(OnlineEnsemble):
    """Each tree learns each row a Poisson number of times, which mimics a bootstrap sample."""

    def rates(self, y: Ints) -> Floats:
        return np.ones(len(y))

    def repeats(self, y: Ints) -> Floats:
        shape = (self.settings.ensemble_size, len(y))
        return self.random.poisson(self.rates(y), shape).astype(np.float64)
