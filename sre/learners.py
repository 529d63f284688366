"""The learner of each preset. Both have one interface."""

import numpy as np

from sre.default.corrector import Corrector
from sre.default.learner import DefaultLearner
from sre.gate import AlertGate
from sre.paper.ensemble import Ensemble
from sre.paper.ensemble import compile_kernels as compile_paper_kernels
from sre.settings import LearnerSettings

Learner = DefaultLearner | Ensemble

LEARNERS: dict[str, type[Learner]] = {"default": DefaultLearner, "paper": Ensemble}


def compile_kernels() -> None:
    """Compile every kernel, or load it from the cache, so that no later call has to wait."""
    compile_paper_kernels()
    learner = DefaultLearner(LearnerSettings())
    X = np.random.default_rng(0).random((100, 2))
    for _ in range(2):
        learner.learn(X, (X[:, 0] < 0.2).astype(np.int64), np.array([False, True]))
    probabilities, predictions = learner.score(X)
    learner.notice(probabilities, predictions)
    Corrector().correct(probabilities, predictions)
    AlertGate().flags(probabilities[:, 1], 0.1)
