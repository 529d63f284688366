"""SRE's trees, with what other ensembles need: room for any number, and learning row by row."""

import numpy as np

from sre.arrays import Floats, Ints
from sre.jit import kernel
from sre.lanes import NARROW, padded
from sre.paper.growing import Indices, _step, learn_rows, refresh_leaves
from sre.paper.leaves import Trees, predict, softmax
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
        self._check_width(X)
        opinions = Opinions(
            np.zeros((len(self), self._classes, padded(len(X), NARROW))),
            np.empty(weights.shape, np.int64),
            np.empty(weights.shape, np.uint32),
        )
        trees, sizes = self._trees, np.array(self.sizes, np.int64)
        _interleave(trees, sizes, self._room, X, y, weights, self._growth, *opinions)
        self.sizes = sizes.tolist()
        return opinions


@kernel
def _interleave(
    trees: Trees,
    sizes: Ints,
    room: int,
    X: Floats,
    y: Ints,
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
            leaf = root
            while trees.nodes[leaf]["left"] != leaf:
                leaf = _step(trees, leaf, X, row)
            at[row], votes[tree, row] = leaf, predict(trees, leaf, X, row, out[tree])
            one = slice(row, row + 1)
            # With `free` as the root it skips its closing pass over the tree: one leaf has changed.
            free = learn_rows(trees, free, free, stop, X[one], y[one], weight[one], at[one], growth)
            refresh_leaves(trees, leaf, leaf + 1)
        sizes[tree] = free - root
        softmax(out[tree])
