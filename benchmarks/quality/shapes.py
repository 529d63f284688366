"""Streams beyond the paper's: some that the default learner was tuned on, and some to check it.

Each concept is a score of Gaussian or uniform factors, whose top share is positive. The learner
sees the factors skewed, among irrelevant ones.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sre.arrays import Floats, Ints

Shape = Callable[[Floats, Generator], Floats]


def boxes(Z: Floats, random: Generator) -> Floats:
    corners = [Z[:, random.permutation(6)[:3]] * random.choice([-1, 1], 3) for _ in range(3)]
    return np.max([corner.min(axis=1) for corner in corners], axis=0)


def balls(Z: Floats, random: Generator) -> Floats:
    return np.max([-np.square(Z[:, :3] - at).sum(axis=1) for at in random.normal(size=(4, 3))], 0)


def plane(Z: Floats, random: Generator) -> Floats:
    return (Z[:, :6] * random.normal(size=6)).sum(axis=1) / 2


def products(Z: Floats, random: Generator) -> Floats:
    a, b, c, d, e = Z[:, random.permutation(6)[:5]].T
    return np.asarray(a * b + np.abs(c) * d / 2 + e / 2)


def rules(Z: Floats, random: Generator) -> Floats:
    parts = [Z[:, random.permutation(20)[:3]] * random.choice([-1, 1], 3) for _ in range(10)]
    return np.max([part.min(axis=1) for part in parts], axis=0)


def sphere(Z: Floats, random: Generator) -> Floats:
    return np.asarray(np.square(Z[:, :8]).sum(axis=1) / 4)


def ring(Z: Floats, random: Generator) -> Floats:
    return np.asarray(-np.abs(np.hypot(*(Z[:, :2] - random.normal(size=2) / 2).T) - 1))


def wave(Z: Floats, random: Generator) -> Floats:
    return np.asarray(Z[:, 1] + np.sin(3 * Z[:, 0] + random.uniform(0, 6)))


def network(Z: Floats, random: Generator) -> Floats:
    hidden = np.maximum(np.einsum("ij,jk->ik", Z[:, :6], random.normal(size=(6, 8))), 0)
    return (hidden * random.normal(size=8)).sum(axis=1) / 4


class Recipe(NamedTuple):
    shape: Shape
    features: int
    share: float
    concept_rows: int
    rows: int = 120_000
    blur: float = 0.0
    """Noise in the score, which makes the classes overlap."""
    skew: float = 0.0
    concepts: int = 1000
    """After this many, they recur."""

    def draw(self, seed: int) -> tuple[Floats, Ints]:
        random = np.random.default_rng(seed)
        Z = random.normal(size=(self.rows, self.features))
        y = np.empty(self.rows, np.int64)
        for number, start in enumerate(range(0, self.rows, self.concept_rows)):
            rows = slice(start, start + self.concept_rows)
            score = self.shape(Z[rows], np.random.default_rng([seed, number % self.concepts]))
            score = score + self.blur * random.normal(size=len(score))
            y[rows] = score > np.quantile(score, 1 - self.share)
        return (np.exp(self.skew * Z) if self.skew else Z), y


TUNING = {
    "boxes": Recipe(boxes, 20, 0.03, 40_300, skew=1.5),
    "balls": Recipe(balls, 8, 0.05, 8_300, concepts=3),
    "rare boxes": Recipe(boxes, 10, 0.002, 150_300, rows=300_000, skew=1.0),
    "products": Recipe(products, 12, 0.02, 60_300, blur=0.4),
    "plane": Recipe(plane, 10, 0.01, 30_300, blur=0.3, skew=1.0),
    "wide boxes": Recipe(boxes, 200, 0.01, 60_000, rows=60_000),
    "rules": Recipe(rules, 40, 0.02, 60_000, rows=60_000, skew=1.0),
    "sphere": Recipe(sphere, 12, 0.02, 60_000, rows=60_000),
}
CHECKING = {
    "ring": Recipe(ring, 10, 0.05, 30_500),
    "wave": Recipe(wave, 6, 0.02, 5_500, skew=1.0, concepts=4),
    "network": Recipe(network, 30, 0.01, 60_500, blur=0.1, skew=0.7),
    "rare balls": Recipe(balls, 6, 0.001, 200_500, rows=400_000),
}
