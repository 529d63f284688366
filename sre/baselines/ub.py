"""UB, uncorrelated bagging (Gao et al., 2007), as the SRE paper describes it."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.baselines.ensembles import BlockEnsemble


class UB(BlockEnsemble):
    """Adds every stored rare example to the block, similar or not, and bags new trees on it."""

    resamples = True

    def amplify(self, X: Floats, y: Ints) -> dict[int, Floats]:
        return self.past.exchange(X, y)

    def renew(self, X: Floats, y: Ints) -> None:
        self.bag(X, y, np.ones(len(y)))
