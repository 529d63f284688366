"""The learners that the paper and the survey compare, by the names that `--learner` takes."""

from sre.baselines.aue import AUE
from sre.baselines.awe import AWE
from sre.baselines.bagging import OnlineBagging
from sre.baselines.dwm import DWM
from sre.baselines.learner import Learner
from sre.baselines.musera import MuSeRA
from sre.baselines.nse import LearnNSE
from sre.baselines.oob import OOB
from sre.baselines.sera import SERA
from sre.baselines.smote import SMOTE
from sre.baselines.trivial import LastLabel, Majority
from sre.baselines.ub import UB
from sre.baselines.vfdt import VFDT

BASELINES: dict[str, type[Learner]] = {
    "awe": AWE,
    "sera": SERA,
    "musera": MuSeRA,
    "smote": SMOTE,
    "ub": UB,
    "oob": OOB,
    "vfdt": VFDT,
    "aue": AUE,
    "nse": LearnNSE,
    "dwm": DWM,
    "bagging": OnlineBagging,
    "majority": Majority,
    "last_label": LastLabel,
}
