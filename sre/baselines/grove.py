"""SRE's trees, with what other ensembles need: room for any number, and learning row by row."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.jit import kernel
from sre.paper.growing import find_leaf, learn_row
from sre.paper.leaves import Indices, Trees, decide, predict, refresh
from sre.paper.splits import Growth
from sre.paper.trees import Forest, Opinions
from sre.settings import LearnerSettings

TREE_BYTES = 32 << 20  # MOA's limit. SRE's smaller one is for the sake of its snapshots.


class Grove(Forest):
    def __init__(self, settings: LearnerSettings, classes: int) -> None:
        super().__init__(settings, classes, 1, TREE_BYTES)

    def plant(self, tree: int) -> None:
        if tree == self._capacity:
            state = self.state()
            self._capacity *= 2
            self._rebuild(state, self.width)
        super().plant(tree)

    def test_then_train(self, X: Floats, y: Ints, weights: Floats) -> Opinions:
        """Each tree's opinion of each row, just before it learns it with `weights[tree, row]`."""
        opinions, rows = self._blank_opinions(X), np.arange(len(X), dtype=np.uint32)
        trees, sizes = self._trees, np.array(self.sizes, np.int64)
        _interleave(trees, sizes, self._room, X, y, rows, weights, self._growth, *opinions)
        self.sizes = sizes.tolist()
        return opinions


@kernel
def _interleave(
    trees: Trees,
    sizes: Ints,
    room: int,
    X: Floats,
    y: Ints,
    rows: Indices,
    weights: Floats,
    growth: Growth,
    out: Floats,
    votes: Ints,
    leaves: Indices,
) -> None:
    for tree in range(len(sizes)):
        root = tree * room
        free, stop = root + sizes[tree], root + room
        for row, label in enumerate(y):
            leaf = leaves[tree, row] = find_leaf(trees, root, X, row)
            predict(trees, leaf, X, rows[row : row + 1], out[tree])
            free = learn_row(trees, leaf, free, stop, X, row, label, weights[tree, row], growth)
            if trees.nodes[leaf]["stale"]:
                refresh(trees, leaf)
        sizes[tree] = free - root
        decide(out[tree], votes[tree])
