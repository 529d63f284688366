"""The SRE learner: a library that knows nothing of Kafka or Prometheus."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sre.estimator import SREClassifier

__all__ = ["SREClassifier"]


def __getattr__(name: str) -> object:
    # Imported on first use: the command line starts without numba, and runs without scikit-learn.
    if name == "SREClassifier":
        from sre.estimator import SREClassifier

        return SREClassifier
    raise AttributeError(f"module 'sre' has no attribute {name!r}")
