"""SRE's trees, with what other ensembles need: room for any number, and learning row by row."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.jit import kernel
from sre.paper.growing import find_leaf, learn_rows, refresh_leaves
from sre.paper.leaves import Indices, Trees, decide, predict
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
        root, weight, at = tree * room, weights[tree], leaves[tree]
        free, stop = root + sizes[tree], root + room
        for row in range(len(X)):
            leaf = at[row] = find_leaf(trees, np.uint32(root), X, row)  # type: ignore[arg-type]
            one = slice(row, row + 1)
            predict(trees, leaf, X, rows[one], out[tree])
            # With `free` as the root it skips its closing pass over the tree: one leaf has changed.
            free = learn_rows(trees, free, free, stop, X[one], y[one], weight[one], at[one], growth)
            refresh_leaves(trees, np.int64(leaf), leaf + 1)  # type: ignore[arg-type]
        sizes[tree] = free - root
        decide(out[tree], votes[tree])
