"""Tells one class from all others: blends the members' opinions, and changes concept on a drift."""

from typing import Self

import numpy as np

from sre.arrays import Floats
from sre.default.concept import Block, Concept, Consultation
from sre.default.drift import DriftWatch
from sre.default.opinions import TREES
from sre.default.parts import Arrays, Part, section
from sre.default.threshold import Outcomes
from sre.default.tracker import Temper, Tracker
from sre.stored import State, require

FIRST_BLEND = (0.0, 0.6, 0.15, 0.25, 0.1)
BLEND = Temper(doubt=0.02, wander=3e-7)
CONCEPTS = 4  # The one in use, and those retired.
LEAST_SKILL = 0.5  # A concept with less than this share of the usual skill is retired.
RECALL_SKILL = 0.75  # One with this share is recalled,
RECALL_EXAMPLES = 4  # if so many rare examples say so.
JOLT = 0.3  # The line starts to look for a moved boundary while evidence is still building up.
BURSTY = 3.0  # It hurries while errors come in runs this long,
HURRIED_ROWS = 10_000  # and for this many rows after a drift, since another may follow.
HARSHNESS = 6  # Stored examples keep this power of the share of skill that is left.


class Detector(Part):
    def __init__(self, width: int) -> None:
        self._width = width
        self.concepts = [Concept(width)]  # The most recently used first.
        self.blend = Tracker(len(FIRST_BLEND), BLEND)
        self.blend.weights[: len(FIRST_BLEND)] = FIRST_BLEND
        self.outcomes, self.watch = Outcomes(), DriftWatch()

    @property
    def member_weights(self) -> Floats:
        return self.blend.weights[TREES : len(FIRST_BLEND)]

    @property
    def hurried(self) -> bool:
        return self.watch.burstiness > BURSTY or bool(self.watch.calm_rows[0] < HURRIED_ROWS)

    def margins(self, X: Floats) -> Floats:
        """The blend's log-odds, before its floor and ceiling flatten them."""
        opinions = self.concepts[0].consult(X, self.blend).opinions
        margins: Floats = (opinions * self.blend.weights).sum(axis=1)
        return margins

    def learn(self, block: Block) -> bool:
        """Returns whether the concept drifted."""
        concept, onset = self.concepts[0], None
        self.watch.unlearned[:] = 0
        seen = concept.consult(block.X, self.blend)
        if concept.least_weight > 1:
            onset = self.watch.onset(seen.chances, block.y, self._rare(block))
            concept.line.jolt(JOLT * self.watch.evidence)
            if onset is None:
                self._judge(block, seen)
            else:
                block = block._replace(X=block.X[onset:], y=block.y[onset:])
                concept = self._change_concept(block)
                seen = concept.consult(block.X, self.blend)
        concept.learn(block, seen.leaves, self._rare(block), self.blend.weights[TREES])
        return onset is not None

    def widen(self, width: int) -> None:
        self._width, self.concepts = width, [concept.widened(width) for concept in self.concepts]

    def state(self, prefix: str = "") -> Arrays:
        arrays = super().state(prefix)
        for number, concept in enumerate(self.concepts):
            arrays |= concept.state(f"{prefix}{number}.")
        return arrays

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        self = cls(width)
        stored = (section(state, str(number)) for number in range(CONCEPTS))
        self.concepts = [Concept.from_state(arrays, width) for arrays in stored if arrays]
        require(self.concepts, "list of arrays")
        for name in "blend", "outcomes", "watch":
            getattr(self, name).restore(section(state, name))
        return self

    def _rare(self, block: Block) -> int:
        """The examples of whichever side is rare. They are the clock by which all else fades."""
        positives = int(np.count_nonzero(block.y))
        negatives = len(block.y) - positives
        if positives and negatives:
            return min(positives, negatives)
        return positives if self.concepts[0].base <= 0 else negatives

    def _judge(self, block: Block, seen: Consultation) -> None:
        """Learn how far to trust each member, from rows that none of them has learned."""
        concept, rare = self.concepts[0], self._rare(block)
        order = block.random.permutation(len(block.y))
        self.blend.learn(
            seen.opinions.take(order, axis=0), block.y[order], rare, 1 / self.watch.burstiness
        )
        np.maximum(self.blend.weights[TREES:], 0, out=self.blend.weights[TREES:])
        concept.forest.tune_ridge(seen.opinions[:, TREES].copy(), concept.base, block.y)
        self.outcomes.add(seen.chances, block.y, rare)

    def _change_concept(self, block: Block) -> Concept:
        """Go on with whichever concept best fits the rows since the onset, or with a new one."""
        best, skill = 0, self.watch.skill_left()
        for number in range(1, len(self.concepts) if self._rare(block) >= RECALL_EXAMPLES else 0):
            chances = self.concepts[number].consult(block.X, self.blend).chances
            if (own := self.watch.skill_left(chances, block.y)) > max(skill, RECALL_SKILL):
                best, skill = number, own
        concept = self.concepts.pop(best) if skill >= LEAST_SKILL else Concept(self._width)
        concept.fade(min(skill**HARSHNESS, 0.5))
        self.concepts = [concept, *self.concepts][:CONCEPTS]
        self.blend.unsettle(0.5)
        self.watch.start_again()
        return concept
