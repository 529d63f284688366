"""Hoeffding trees (VFDT) in flat arrays, for any ensemble to use."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sre.arrays import Floats, Ints
from sre.lanes import NARROW, aligned_zeros, padded
from sre.paper.growing import clear_leaf, learn_rows, predict_rows, refresh_leaves
from sre.paper.leaves import HIGH, LOW, NODE, SQUARES, WEIGHT, Indices, Trees
from sre.paper.splits import TRIALS_SHAPE, Growth
from sre.settings import LearnerSettings
from sre.stored import HUGE, State, read, require

TREE_BYTES = 800_000  # What one tree's leaves may add to a snapshot,
FEWEST_LEAVES = 16  # unless that allows fewer than this.
MAX_WIDTH = 2**16 - NARROW


class Opinions(NamedTuple):
    probabilities: Floats  # [tree, class, row], with spare rows at the end to fill the lanes.
    votes: Ints  # [tree, row]
    leaves: Indices  # [tree, row]


class Forest:
    """Up to `capacity` trees over the same `width` numeric features.

    Rows are NaN where missing, below 1e100 in size, and padded with NaN to `padded(width, NARROW)`
    columns, as `Columns.encode` makes them.
    """

    def __init__(
        self, settings: LearnerSettings, classes: int, capacity: int, tree_bytes: int = TREE_BYTES
    ) -> None:
        self._classes, self._capacity = classes, capacity
        self._max_leaves, self._tree_bytes = settings.max_leaves, tree_bytes
        self._growth = Growth(
            float(settings.grace_period), settings.split_confidence, settings.tie_threshold
        )
        self.sizes: list[int] = []  # Nodes in each tree.
        self._allocate(0)

    def __len__(self) -> int:
        return len(self.sizes)

    def plant(self, tree: int) -> None:
        """Start a tree afresh, or add one if `tree` is the next index."""
        self.sizes[tree : tree + 1] = [1]
        root = int(self._roots[tree])
        self._trees.counts[root] = 0
        clear_leaf(self._trees, root)
        refresh_leaves(self._trees, root, root + 1)

    def predict(self, X: Floats) -> Opinions:
        opinions = self._blank_opinions(X)
        rows, put_off = np.empty((2, len(X)), np.uint32), np.empty((len(X), 3), np.int64)
        predict_rows(self._trees, self._roots, X, rows, put_off, *opinions)
        return opinions

    def learn(
        self, tree: int, X: Floats, y: Ints, weights: Floats, leaves: Indices | None = None
    ) -> None:
        """Teach a tree the rows in order. Their `leaves` from `predict` save a second walk."""
        self._check_width(X)
        root = int(self._roots[tree])
        starts = np.full(len(X), root, np.uint32) if leaves is None else leaves
        free, stop = root + self.sizes[tree], root + self._room
        free = learn_rows(self._trees, root, free, stop, X, y, weights, starts, self._growth)
        self.sizes[tree] = free - root

    def widen(self, width: int) -> None:
        """Take in new features, undoing a tree's latest splits if it no longer fits."""
        if width > self.width:
            self._rebuild(self.state(), width)

    def state(self) -> dict[str, NDArray[Any]]:
        sizes = np.array(self.sizes, np.int64)
        tree, local = _positions(sizes)
        used = self._roots[tree] + local
        nodes = self._trees.nodes[used]
        leaves = used[nodes["left"] == used]
        return {
            "tree_sizes": sizes,
            "node_left": nodes["left"] - self._roots[tree],
            "node_feature": nodes["feature"].astype(np.int64),
            "node_threshold": nodes["threshold"].copy(),
            "node_missing_right": nodes["missing_right"].copy(),
            "node_counts": self._trees.counts[used],
            "leaf_waiting": self._trees.nodes["waiting"][leaves],
            "leaf_bayes_lead": self._trees.nodes["bayes_lead"][leaves],
            "leaf_seen": self._trees.seen[leaves],
            "leaf_moments": np.ascontiguousarray(self._trees.moments[leaves, ..., : self.width]),
        }

    def restore(self, state: State, width: int) -> None:
        self._rebuild(_checked(state, self._classes, self._capacity, width), width)

    def _check_width(self, X: Floats) -> None:
        if X.shape[1] != self._trees.moments.shape[3]:
            raise ValueError(f"rows have {X.shape[1]} columns, not {self._trees.moments.shape[3]}")

    def _blank_opinions(self, X: Floats) -> Opinions:
        self._check_width(X)
        trees, rows = shape = len(self.sizes), len(X)
        probabilities = np.zeros((trees, self._classes, padded(rows, NARROW)))
        return Opinions(probabilities, np.empty(shape, np.int64), np.empty(shape, np.uint32))

    def _allocate(self, width: int) -> None:
        leaf_bytes = 8 * self._classes * (5 * width + 3) + 66
        leaves = min(self._max_leaves, max(self._tree_bytes // leaf_bytes, FEWEST_LEAVES))
        self.width, self._room = width, 2 * leaves - 1
        self._roots = np.arange(self._capacity) * self._room
        shape = (self._capacity * self._room, self._classes)
        self._trees = Trees(
            nodes=np.zeros(shape[0], NODE),
            counts=np.zeros(shape),
            seen=np.zeros(shape),
            moments=aligned_zeros((*shape, 5, padded(width, NARROW))),
            bayes=aligned_zeros((*shape, 3, padded(width, NARROW))),
            log_counts=np.zeros(shape),
            trials=aligned_zeros(TRIALS_SHAPE),
        )

    def _rebuild(self, state: State, width: int) -> None:
        """Lay out stored trees. Nodes are in order of birth, so a tree's first ones are a tree."""
        self._allocate(width)
        trees, left = self._trees, state["node_left"]
        self.sizes = np.minimum(state["tree_sizes"], self._room).tolist()
        tree, local = _positions(state["tree_sizes"])
        index, kept, is_leaf = self._roots[tree] + local, local < self._room, left == local
        trees.counts[index[kept]] = state["node_counts"][kept]

        splits = ~is_leaf & (left < self._room)
        trees.nodes["left"][index[splits]] = (left + self._roots[tree])[splits]
        for name in ("feature", "threshold", "missing_right"):
            trees.nodes[name][index[splits]] = state[f"node_{name}"][splits]

        for leaf in index[kept & ~splits].tolist():
            clear_leaf(trees, leaf)
        leaves, wanted = index[kept & is_leaf], kept[is_leaf]
        for name in ("waiting", "bayes_lead"):
            trees.nodes[name][leaves] = state[f"leaf_{name}"][wanted]
        trees.seen[leaves] = state["leaf_seen"][wanted]
        trees.moments[leaves, ..., : state["leaf_moments"].shape[3]] = state["leaf_moments"][wanted]
        refresh_leaves(trees, 0, len(trees.nodes))


def _positions(sizes: Ints) -> tuple[Ints, Ints]:
    """For the trees' nodes laid end to end: each one's tree, and its index in that tree."""
    tree = np.repeat(np.arange(len(sizes)), sizes)
    return tree, np.arange(len(tree)) - (np.cumsum(sizes) - sizes)[tree]


def _checked(state: State, classes: int, capacity: int, width: int) -> State:
    left = read(state, "node_left", np.int64, (None,))
    nodes = len(left)
    sizes = read(state, "tree_sizes", np.int64, (None,), (1, nodes))
    require(len(sizes) <= capacity and sizes.sum() == nodes and width <= MAX_WIDTH, "tree_sizes")
    local = _positions(sizes)[1]
    splits = left != local
    require(np.all(left >= local), "node_left")  # So every walk ends.
    for size, stop in zip(sizes, sizes.cumsum(), strict=True):
        own = slice(stop - size, stop)
        children = np.sort(left[own][splits[own]])
        require(size % 2 and np.array_equal(children, np.arange(1, size, 2)), "node_left")

    leaves = nodes - int(splits.sum())
    moments = read(state, "leaf_moments", np.float64, (leaves, classes, 5, width))
    require(np.all(np.abs(moments[:, :, :LOW]) <= HUGE), "leaf_moments")
    require(np.all(moments[:, :, [WEIGHT, SQUARES]] >= 0), "leaf_moments")
    require(not np.isnan(moments[:, :, [LOW, HIGH]]).any(), "leaf_moments")
    return {
        "tree_sizes": sizes,
        "node_left": left,
        "node_feature": read(state, "node_feature", np.int64, (nodes,), (0, max(width - 1, 0))),
        "node_threshold": read(state, "node_threshold", np.float64, (nodes,), (-np.inf, np.inf)),
        "node_missing_right": read(state, "node_missing_right", np.bool_, (nodes,)),
        "node_counts": read(state, "node_counts", np.float64, (nodes, classes), (0, HUGE)),
        "leaf_waiting": read(state, "leaf_waiting", np.float64, (leaves,), (0, HUGE)),
        "leaf_bayes_lead": read(state, "leaf_bayes_lead", np.float64, (leaves,), (-HUGE, HUGE)),
        "leaf_seen": read(state, "leaf_seen", np.float64, (leaves, classes), (0, HUGE)),
        "leaf_moments": moments,
    }
