"""The SRE paper's seven synthetic streams (its section 5.3), seeded and generated lazily.

>>> stream = STREAMS["sea_s"]
>>> stream.drifts(rows=1000)
[250, 500, 750]
>>> block = next(stream.blocks(rows=1000, seed=0))
>>> block.X.shape, block.y.shape
((1000, 3), (1000,))
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from producers.concepts import Checkerboard, Concept, MovingHyperplane, RandomRbf, Sea
from sre.arrays import Flags, Floats, Ints
from sre.errors import UserError

BLOCK_ROWS = 4000
MINORITY_SHARE = 0.08

# Builds a stream's concepts, in order, from the run's random state and its minority share.
Concepts = Callable[[Generator, float], Sequence[Concept]]


class Block(NamedTuple):
    X: Floats
    y: Ints
    """1 is the minority class."""
    ideal: Ints
    """The label before noise, under the concept that drew the row: a ceiling for any learner."""


@dataclass(frozen=True)
class Stream:
    name: str
    description: str
    rows: int
    """The paper's length."""
    features: tuple[str, ...]
    concepts: Concepts
    drift_count: int
    drift_width: int = 0
    """Rows that a gradual drift takes at the paper's length; 0 is sudden."""
    noise: float = 0.0

    def drifts(self, rows: int | None = None) -> list[int]:
        """The first row of each new concept, or the middle of a gradual drift."""
        length = self._length(rows)
        concepts = self.drift_count + 1
        return [length * drift // concepts for drift in range(1, concepts)]

    def blocks(
        self, rows: int | None = None, seed: int = 0, minority_share: float = MINORITY_SHARE
    ) -> Iterator[Block]:
        """The stream, a few thousand rows at a time. Any length keeps all of its drifts."""
        length = self._length(rows)
        if not isinstance(seed, Integral) or seed < 0:
            raise UserError(f"seed must be a whole number, 0 or more, not {seed!r}")
        if not isinstance(minority_share, Real) or not 0 < minority_share < 1:
            raise UserError(f"minority share must be above 0 and below 1, not {minority_share!r}")
        return self._generate(length, np.random.default_rng(seed), minority_share)

    def _length(self, rows: int | None) -> int:
        if rows is None:
            return self.rows
        if not isinstance(rows, Integral) or rows < 1:
            raise UserError(f"rows must be a whole number, 1 or more, not {rows!r}")
        return int(rows)

    def _generate(self, length: int, rng: Generator, minority_share: float) -> Iterator[Block]:
        concepts = self.concepts(rng, minority_share)
        drifts = self.drifts(length)
        width = self.drift_width * length / self.rows
        for start in range(0, length, BLOCK_ROWS):
            positions = np.arange(start, min(start + BLOCK_ROWS, length))
            # Logistic jitter mixes concepts by MOA's sigmoid, 1 / (1 + exp(-4 (t - t0) / width)).
            source = np.searchsorted(drifts, rng.logistic(positions, width / 4), side="right")
            y = rng.random(len(positions)) < minority_share
            ideal = np.empty_like(y)
            X = np.empty((len(positions), len(self.features)))
            for index in np.unique(source):
                concept, rows = concepts[index], source == index
                ideal[rows] = _before_noise(rng, y[rows], concept.prior, self.noise)
                X[rows] = concept.draw(rng, ideal[rows])
            yield Block(X, y.astype(np.int64), ideal.astype(np.int64))


def _before_noise(rng: Generator, y: Flags, prior: float, noise: float) -> Flags:
    """Undo label noise by Bayes' rule, since it is applied before rows are filtered by class."""
    class_prior = np.where(y, prior, 1 - prior)
    flipped, intact = (1 - class_prior) * noise, class_prior * (1 - noise)
    was_flipped: Flags = rng.random(len(y)) < flipped / (flipped + intact)
    return y ^ was_flipped


def _names(count: int) -> tuple[str, ...]:
    return tuple(f"x{number}" for number in range(1, count + 1))


def _sea(name: str, description: str, rows: int, drift_count: int, drift_width: int = 0) -> Stream:
    thresholds = (8, 9, 7, 9.5)
    concepts = [Sea(thresholds[i % 4], balanced=drift_width > 0) for i in range(drift_count + 1)]
    return Stream(
        name, description, rows, _names(3), lambda *_: concepts, drift_count, drift_width, noise=0.1
    )


def _domain(name: str, cells: int) -> Stream:
    first = Checkerboard(cells)
    concepts = [first, Checkerboard(cells, flipped=True), Checkerboard(cells, side=cells), first]
    description = f"{cells}x{cells} checkerboard, sudden drifts"
    return Stream(name, description, 1_000_000, _names(2), lambda *_: concepts, drift_count=3)


def _hyperplane(rng: Generator, minority_share: float) -> list[Concept]:
    # The plane also moves for the rows that undersampling drops from its two equal classes.
    steps_per_row = 2 * max(minority_share, 1 - minority_share)
    return [MovingHyperplane(rng, features=50, moving=10, steps_per_row=steps_per_row)]


def _recurring_rbf(rng: Generator, minority_share: float) -> list[Concept]:
    a, b = (RandomRbf(rng, features=50, centres=50) for _ in range(2))
    return [a, b, a, b, a]


STREAMS: dict[str, Stream] = {
    stream.name: stream
    for stream in (
        _sea("sea_s", "SEA, sudden drifts", 667_000, drift_count=3),
        _sea("sea_g", "SEA, gradual drifts", 558_000, drift_count=9, drift_width=20_000),
        _sea("sea_sr", "SEA, sudden recurring drifts", 686_000, drift_count=4),
        Stream(
            "hyper",
            "hyperplane, continuous drift",
            543_000,
            _names(50),
            _hyperplane,
            drift_count=0,
            noise=0.05,
        ),
        Stream(
            "rbf_gr",
            "radial basis functions, gradual recurring drifts",
            503_000,
            _names(50),
            _recurring_rbf,
            drift_count=4,
            drift_width=20_000,
        ),
        _domain("domain1", cells=3),
        _domain("domain2", cells=5),
    )
}
