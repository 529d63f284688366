"""What is known of one concept: its stored examples, and the four members that learn from them."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from sre.arrays import Bytes, Flags, Floats, Ints
from sre.default.examples import Examples
from sre.default.forest import Forest
from sre.default.nearby import Nearby
from sre.default.opinions import consult, sheets, space
from sre.default.parts import Part, section
from sre.default.ranks import Ranks
from sre.default.scaling import Scaling
from sre.default.tracker import Temper, Tracker
from sre.stored import State, read

HALF_LIFE = 600  # Of a stored example's weight, in rare examples.
BALANCE = 0.03  # The trees see at least this much rare weight for each unit of common weight.
FEW = 40  # With less rare weight than this, all weights are raised, or no cut would pay.
ROWS_PER_TREE = 500  # A block regrows a tree for this many of its rows,
NEW_TREES_AFRESH = 12  # or this many if it brings most of what is known.
TRUSTED = 0.2  # With less weight in the blend, the forest gets half the new trees and columns.
COLUMNS_TRIED = 32
RANKED_ROWS = 500  # Rows are ranked among about this many of their contemporaries.
LINE = Temper(doubt=1.0, wander=1e-8, shift=2e-7, sharpen=2e-5, pace=0.2)
RANKED = Temper(doubt=1.0, wander=1e-6)


class Consultation(NamedTuple):
    leaves: Bytes
    opinions: Floats
    chances: Floats


class Block(NamedTuple):
    """Rows to learn, and what comes with them."""

    X: Floats
    y: Flags
    room: int  # For stored examples.
    random: Generator


class Concept(Part):
    def __init__(self, width: int) -> None:
        self._width = width
        self.age: Ints = np.zeros(1, np.int64)  # In blocks.
        self.examples = Examples(max(width, 1))
        self.scaling, self.ranks = Scaling(width), Ranks(width)
        self.forest, self.nearby = Forest(), Nearby()
        self.line, self.ranked = _line(width, LINE), _line(width, RANKED)
        self._leaves: Bytes | None = None  # Of the stored examples, once they are needed.
        self._prepare()

    @property
    def least_weight(self) -> float:
        """Of the stored examples of either class."""
        return min(self.examples.totals())

    def score(self, X: Floats, blend: Tracker, chances: Floats, label: int) -> None:
        """Write each row's chance in column `label`."""
        consult(X, chances, label, blend.weights, blend.link, *self._members, *space(self._width))

    def consult(self, X: Floats, blend: Tracker) -> Consultation:
        chances, kept, work = np.empty((len(X), 1)), sheets(len(X)), space(self._width)[:-2]
        consult(X, chances, 0, blend.weights, blend.link, *self._members, *work, *kept)
        return Consultation(*kept, chances.ravel())

    def fade(self, kept: float) -> None:
        """After a drift, trust the past less."""
        self.examples.weights *= kept
        self.line.unsettle(0.5 * (1 - kept))
        self.ranked.unsettle(0.5 * (1 - kept))

    def learn(self, block: Block, leaves: Bytes, rare: int, trees_weight: float) -> None:
        X, y, examples = block.X, block.y, self.examples
        self.age += 1
        effort = 1 if trees_weight > TRUSTED else 0.5
        new = math.ceil(effort * len(y) / ROWS_PER_TREE)
        new = NEW_TREES_AFRESH if self.least_weight < 2 * rare else new
        examples.weights *= 0.5 ** (rare / HALF_LIFE)
        stored_leaves = self._store(block, leaves)

        factors, prior = _balanced(*examples.totals())
        weights = examples.weights * factors.take(examples.y)
        self.scaling.adapt(examples.X)
        self.line.learn(self._standardise(X), y, rare)
        self._learn_ranks(block, rare)
        columns = self._columns_to_try(int(effort * COLUMNS_TRIED), block.random)
        rows = examples.X, examples.y, weights, stored_leaves
        odds = self.forest.learn(*rows, prior, columns, new)
        examples.errors = _errors(odds, examples.y)

        self.nearby.elect(examples, self._standardise, self.forest.importance(self._width))
        self._prepare()

    def promise(self) -> Floats:
        """How much each column seems to matter, to the trees and to the line."""
        linear = np.square(self.line.weights[1 : self._width + 1]) + 1e-12
        promise: Floats = self.forest.importance(self._width) + linear / linear.sum()
        return promise

    def widened(self, width: int) -> "Concept":
        """The same, with more columns, which count as missing in all earlier rows."""
        wider, known = Concept(width), self._width
        wider.examples, wider.forest, wider.nearby = self.examples, self.forest, self.nearby
        wider.age = self.age
        wider.examples.widen(width)
        wider.scaling.rulers[:, :known] = self.scaling.rulers
        wider.ranks.spans[:known] = self.ranks.spans
        for new, old in (wider.line, self.line), (wider.ranked, self.ranked):
            new.weights[: known + 1] = old.weights[: known + 1]
            new.noise, new.link = old.noise, old.link
        wider._prepare()
        return wider

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        self = cls(width)
        self.age = read(state, "age", np.int64, (1,), (0, 2**61))
        self.forest.restore(section(state, "forest"), width)
        self.nearby.restore(section(state, "nearby"), width)
        for name in "examples", "scaling", "ranks", "line", "ranked":
            getattr(self, name).restore(section(state, name))
        self._prepare()
        return self

    def _standardise(self, X: Floats) -> Floats:
        return self.scaling.encode(X, self._lanes)

    def _store(self, block: Block, leaves: Bytes) -> Bytes:
        """Add the block to the examples and select among them. Returns their leaves."""
        examples = self.examples
        known = self.forest.leaves(examples.X) if self._leaves is None else self._leaves
        odds = self.forest.odds(leaves, _balanced(*examples.totals())[1])
        examples.add(block.X, block.y, _errors(odds, block.y))
        kept = examples.select(block.room, block.random)
        self._leaves = np.concatenate((known, leaves)).take(kept, axis=0)
        return self._leaves

    def _learn_ranks(self, block: Block, rare: int) -> None:
        ranks, rows = [], len(block.y)
        step = math.ceil(rows / max(1, round(rows / RANKED_ROWS)))
        for start in range(0, rows, step):
            self.ranks.adapt(block.X[start : start + step])
            ranks.append(self.ranks.encode(block.X[start : start + step], self._lanes))
        # Shuffled, so that this line does not chase a burst at the block's end.
        order = block.random.permutation(rows)
        self.ranked.learn(np.concatenate(ranks).take(order, axis=0), block.y[order], rare)

    def _columns_to_try(self, count: int, random: Generator) -> Ints:
        if self._width <= count:
            return np.arange(self._width)
        waits = random.exponential(size=self._width) / (self.promise() + 1 / self._width)
        return np.argsort(waits)[:count]

    def _prepare(self) -> None:
        forest, nearby, (negative, positive) = self.forest, self.nearby, self.examples.totals()
        self.base, self._lanes = math.log(positive / negative), len(self.line.weights)
        self._members = (
            *(self.base, self.scaling.rulers, self.ranks.spans),
            *(forest.features, forest.cuts, forest.children, forest.steps(), forest.values),
            *(self.line.weights, self.line.link, self.ranked.weights, self.ranked.link),
            *(nearby.columns, nearby.stretch, nearby.voters),
        )


def _line(width: int, temper: Temper) -> Tracker:
    line = Tracker(width + 1, temper._replace(doubt=temper.doubt / math.sqrt(width + 1)))
    line.covariance[0, 0] += 4  # A rare class needs a large intercept.
    return line


def _balanced(negative: float, positive: float) -> tuple[Floats, float]:
    """What each class's weights are multiplied by for the trees, and the odds that result."""
    least = min(negative, positive)
    low, high = (min(1, least / BALANCE / w) * max(1, FEW / least) for w in (negative, positive))
    return np.array((low, high)), positive * high / (negative * low)


def _errors(odds: Floats, y: Flags) -> Floats:
    return np.abs(y - 1 + 1 / (1 + odds))
