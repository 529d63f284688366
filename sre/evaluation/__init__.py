"""Backtests: any learners meet a stream's rows as a model would in the worker."""

from sre.evaluation.comparison import compare
from sre.evaluation.trials import Plan, Protocol, Result, evaluate

__all__ = ["Plan", "Protocol", "Result", "compare", "evaluate"]
