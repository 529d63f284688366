"""The concepts that the synthetic streams drift between: where each class's rows lie.

A concept draws features for labels that are already chosen. That gives the same distribution as
drawing rows and undersampling one class, and wastes no work however rare the class is.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from sre.arrays import Flags, Floats


class Concept(Protocol):
    @property
    def prior(self) -> float:
        """The minority class's share before label noise and undersampling."""

    def draw(self, rng: Generator, minority: Flags) -> Floats:
        """One row of features for each noise-free label."""


@dataclass(frozen=True)
class Sea:
    """Three features in [0, 10]; the minority lies where x1 + x2 <= threshold."""

    threshold: float
    balanced: bool = False

    @property
    def prior(self) -> float:
        return 0.5 if self.balanced else self.threshold**2 / 200

    def draw(self, rng: Generator, minority: Flags) -> Floats:
        X = np.empty((len(minority), 3))
        wrong = np.arange(len(minority))
        while len(wrong):
            X[wrong] = drawn = rng.uniform(0, 10, (len(wrong), 3))
            wrong = wrong[(drawn[:, 0] + drawn[:, 1] <= self.threshold) != minority[wrong]]
        return X


@dataclass(frozen=True)
class Checkerboard:
    """A square of cells with an empty centre; unless flipped, the corners' colour is minority."""

    cells: int
    flipped: bool = False
    side: float = 1.0
    prior: float = 0.5

    def draw(self, rng: Generator, minority: Flags) -> Floats:
        grid = np.argwhere(np.ones((self.cells, self.cells)))
        grid = np.delete(grid, len(grid) // 2, axis=0)
        cell_is_minority = (grid.sum(axis=1) % 2 == 0) != self.flipped
        X = rng.random((len(minority), 2))
        for label in (False, True):
            rows = minority == label
            X[rows] += rng.choice(grid[cell_is_minority == label], rows.sum())
        return X * (self.side / self.cells)


class RandomRbf:
    """MOA's random radial basis functions: weighted centres, each with a class and a spread."""

    prior = 0.5

    def __init__(self, rng: Generator, features: int, centres: int) -> None:
        self._centres = rng.random((centres, features))
        self._is_minority = rng.random(centres) < 0.5
        self._deviations = rng.random(centres)
        self._weights = rng.random(centres)

    def draw(self, rng: Generator, minority: Flags) -> Floats:
        centre = np.empty(len(minority), np.int64)
        for label in (False, True):
            rows = minority == label
            weights = self._weights * (self._is_minority == label)
            centre[rows] = rng.choice(len(weights), rows.sum(), p=weights / weights.sum())
        X = rng.uniform(-1, 1, (len(centre), self._centres.shape[1]))
        distance = rng.normal(0, self._deviations[centre])
        X *= (distance / np.linalg.norm(X, axis=1))[:, None]
        X += self._centres[centre]
        return X


class MovingHyperplane:
    """Features in [0, 1]; the minority lies where w.x >= sum(w) / 2, and w moves as it draws."""

    prior = 0.5
    _STEP = 0.001
    _REVERSAL_PROBABILITY = 0.1

    def __init__(self, rng: Generator, features: int, moving: int, steps_per_row: float) -> None:
        self._weights = rng.random(features)
        self._directions = np.ones(moving)
        self._steps_per_row = steps_per_row

    def draw(self, rng: Generator, minority: Flags) -> Floats:
        weights = np.tile(self._weights, (len(minority), 1))
        weights[:, : len(self._directions)] += self._walk(rng, len(minority))
        self._weights = weights[-1].copy()
        X = rng.random(weights.shape)
        # The plane passes through the cube's centre, so mirroring a row changes its side.
        wrong = (np.einsum("ij,ij->i", weights, X - 0.5) >= 0) != minority
        X[wrong] = 1 - X[wrong]
        return X

    def _walk(self, rng: Generator, rows: int) -> Floats:
        """How far each moving weight has gone by each of the next rows."""
        steps = (np.arange(1, rows + 1) * self._steps_per_row).astype(np.int64)
        reverses = rng.random((steps[-1], len(self._directions))) < self._REVERSAL_PROBABILITY
        directions = self._directions * np.where(reverses, -1.0, 1.0).cumprod(axis=0)
        self._directions = directions[-1]
        travelled: Floats = self._STEP * directions.cumsum(axis=0)
        return travelled[steps - 1]
