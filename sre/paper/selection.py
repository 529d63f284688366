"""Algorithm 2: which stored examples of a rare class join the current block.

Sets are row numbers into whitened points. In the paper's names, `stored` is M, `rare` is P and
`common` is N. A plural, such as `rares`, is the same set in tiles.
"""

import numpy as np
from numpy.typing import NDArray

from sre.arrays import Flags, Floats, Ints, Singles
from sre.jit import kernel
from sre.paper.neighbours import closest, dbscan, distance_sums, has_neighbour, nearest
from sre.paper.tiles import POSITION, Tiles, tiled

CLUSTER_POINTS = 5  # DBSCAN's core points have this many within the radius, themselves included,
CORE_SHARE = 0.75  # and the radius is the least that makes this share of the points core.


def select(
    points: Singles, stored: Ints, rare: Ints, common: Ints, quota: int, shortlist: int, k: int
) -> Ints:
    """Lines 4-37: at most `quota` of the stored examples, which are given oldest first."""
    stored = stored[::-1]  # Ties go to the newest, as does everything when `rare` is empty.
    everyone, commons = tiled(points, np.concatenate((stored, rare))), tiled(points, common)
    if not len(rare):
        return stored[_without_noise(points, stored, everyone, commons, quota, k)[0]]

    rares = tiled(points, rare)
    disjuncts = clusters(rares, nearest(rares, rares, CLUSTER_POINTS))
    distances, disjunct = closest(everyone, _centres(points, rare, disjuncts))
    order = _ranked(distances[: len(stored)])  # Lines 15-17.
    kept, to_common = _without_noise(points, stored[order], everyone, commons, shortlist, k)
    kept = order[kept]
    similar = stored[kept]  # M', line 18.
    if len(similar) <= quota:
        return similar

    # Line 24: the borderline examples of both sides. Rank 0 on a point's own side is itself.
    own = np.concatenate((similar, rare))
    owns, among_common = tiled(points, own), nearest(commons, commons, max(k + 1, CLUSTER_POINTS))
    to_common = np.concatenate((to_common, nearest(rares, commons, k)), axis=1)
    to_own = nearest(commons, owns, k, limits=among_common[k])
    own_side = own[is_borderline(nearest(owns, owns, k + 1)[1:], to_common)]
    border = np.concatenate((own_side, common[is_borderline(among_common[1 : k + 1], to_own)]))

    # Line 25. A lone point, or a heap of equal ones, has no spread to invert and counts as 1.
    spreads = distance_sums(rares, disjuncts)
    spreads[spreads == 0] = 1

    # Eqs. 1-6 in logarithms and without their normalisers, since only the order matters.
    centres = _centres(points, common, clusters(commons, among_common))
    to_border = nearest(owns, tiled(points, border), 1)[0] if len(border) else np.zeros(len(own))
    squares = to_border[: len(kept)], distances[kept], closest(owns, centres)[0][: len(kept)]
    to_border, to_disjunct, to_centre = np.sqrt(squares, dtype=np.float64)
    weight = np.log(1e-300 - np.expm1(-to_centre))  # Eqs. 5-6.
    weight -= to_border + to_disjunct / spreads[disjunct[kept]]  # Eqs. 2-3, and Eq. 4.
    return similar[_ranked(-weight)[:quota]]  # Lines 35-36.


def clusters(members: Tiles, among: Singles) -> Ints:
    """DBSCAN's labels, given `nearest` among the members. Too few points stand alone."""
    reach = among[CLUSTER_POINTS - 1]
    if len(reach) < CLUSTER_POINTS:
        return np.arange(len(reach))
    radius = np.sort(reach)[int(CORE_SHARE * (len(reach) - 1))]
    return dbscan(members, reach <= radius, radius)


def is_borderline(to_own: Singles, to_other: Singles) -> Flags:
    """Whether k/2 <= k' < k, from the distances to the k nearest of each side."""
    k = len(to_own)
    half = (k + 1) // 2
    # The j-th stranger is among the k nearest if it is nearer than the (k + 1 - j)-th of its own.
    borderline: Flags = (to_other[half - 1] < to_own[k - half]) & (to_other[k - 1] >= to_own[0])
    return borderline


def _ranked(values: Singles | Floats) -> Ints:
    """A stable argsort of values that are not negative, several times faster than NumPy's."""
    keys = np.empty(len(values), np.int64)
    _as_keys(values.astype(np.float32).view(np.int32), keys)
    keys.sort()
    return keys & POSITION


@kernel
def _as_keys(bits: NDArray[np.int32], keys: Ints) -> None:
    for position in range(len(keys)):
        keys[position] = np.int64(bits[position]) << 32 | position


def _without_noise(
    points: Singles, stored: Ints, everyone: Tiles, commons: Tiles, wanted: int, k: int
) -> tuple[Ints, Singles]:
    """Lines 4-8, only as far as needed: the positions of the first `wanted` that are not noise.

    Also gives their distances to their k nearest common examples.
    """
    kept, to_common = [], []
    start = found = 0
    while found < wanted and start < len(stored):
        batch = tiled(points, stored[start : start + (wanted - found) * 17 // 16 + 32])
        distances = nearest(batch, commons, k)
        safe = has_neighbour(batch, everyone, distances[-1]).nonzero()[0][: wanted - found]
        kept.append(start + safe)
        to_common.append(distances.take(safe, axis=1))
        start, found = start + len(batch.keys), found + len(safe)
    return np.concatenate(kept), np.concatenate(to_common, axis=1)


def _centres(points: Singles, rows: Ints, labels: Ints) -> Singles:
    sizes = np.bincount(labels + 1)[1:]
    centres = np.zeros((len(sizes), points.shape[1]))
    _add_up(points, rows, labels, centres)
    return (centres / sizes[:, None]).astype(np.float32)


@kernel
def _add_up(points: Singles, rows: Ints, labels: Ints, sums: Floats) -> None:
    for position, label in enumerate(labels):
        for feature in range(points.shape[1] if label >= 0 else 0):
            sums[label, feature] += points[rows[position], feature]
