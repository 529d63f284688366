"""Tests for comparing methods over several streams. Arrays are [stream, method]."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from sre.arrays import Floats

ALPHA = 0.05


class Anova(NamedTuple):
    f: float
    p: float
    partial_eta_squared: float


def ranks(scores: Floats) -> Floats:
    """1 is the highest score on a stream. Ties share their ranks, and NaN comes last."""
    return np.array(stats.rankdata(-np.nan_to_num(scores, nan=-np.inf), axis=1), np.float64)


def friedman(ranks: Floats) -> float:
    """The chance of mean ranks this far apart, if the methods were all alike."""
    return float(stats.friedmanchisquare(*ranks.T).pvalue) if np.ptp(ranks) else 1.0


def critical_difference(streams: int, methods: int) -> float:
    """Bonferroni-Dunn: the least significant gap in mean rank between a method and the control."""
    quantile = float(stats.norm.isf(ALPHA / 2 / (methods - 1)))
    return quantile * math.sqrt(methods * (methods + 1) / 6 / streams)


def wilcoxon(control: Floats, other: Floats) -> float:
    """One-sided, as in the paper: the chance of such a lead for a control that is no better."""
    leads = np.nan_to_num(control - other)
    return float(stats.wilcoxon(leads, alternative="greater").pvalue) if leads.any() else 1.0


def anova(scores: Floats) -> Anova:
    """The effect of the level in [stream, level, run], with the stream as a second factor.

    A single run has no spread of its own, so the interaction then stands in for the error.
    """
    streams, levels, runs = scores.shape
    cells = scores.mean(axis=2)
    effects = cells.mean(axis=0) - cells.mean()
    explained = streams * runs * np.square(effects).sum()
    if runs > 1:
        residuals, freedom = scores - cells[..., None], streams * levels * (runs - 1)
    else:
        residuals = cells - cells.mean(axis=1, keepdims=True) - effects
        freedom = (streams - 1) * (levels - 1)
    error = np.square(residuals).sum()
    f = float(explained / (levels - 1) / (error / freedom))
    return Anova(f, float(stats.f.sf(f, levels - 1, freedom)), explained / (explained + error))
