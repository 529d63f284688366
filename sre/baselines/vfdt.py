"""VFDT, a single Hoeffding tree (Domingos and Hulten, 2000)."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.baselines.ensembles import OnlineEnsemble


class VFDT(OnlineEnsemble):
    """Learns every row once, and forgets nothing."""

    def repeats(self, y: Ints) -> Floats:
        return np.ones((1, len(y)))
