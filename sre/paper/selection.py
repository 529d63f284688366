"""Algorithm 2: which stored examples of a rare class join the current block.

Sets are row numbers into whitened points. In the paper's names, `stored` is M, `rare` is P and
`common` is N.
"""

import numpy as np

from sre.arrays import Flags, Floats, Ints, Singles
from sre.paper.neighbours import closest, dbscan, distance_sum, has_neighbour, nearest

CLUSTER_POINTS = 5  # DBSCAN's core points have this many within the radius, themselves included,
CORE_SHARE = 0.75  # and the radius is the least that makes this share of the points core.


def select(
    points: Singles, stored: Ints, rare: Ints, common: Ints, quota: int, shortlist: int, k: int
) -> Ints:
    """Lines 4-37: at most `quota` of the stored examples, which are given oldest first."""
    stored = stored[::-1]  # Ties go to the newest, as does everything when `rare` is empty.
    if len(rare):
        disjuncts = clusters(points, rare, nearest(points, rare, rare, CLUSTER_POINTS))
        distances, disjunct = closest(points, stored, _centres(points, disjuncts))
        order = _ranked(distances)  # Lines 15-17.
    else:
        order = np.arange(len(stored))
    kept, to_common = _without_noise(points, stored[order], rare, common, shortlist, k)
    kept = order[kept]
    similar = stored[kept]  # M', line 18.
    if len(similar) <= quota or not len(rare):
        return similar[:quota]

    # Eqs. 1-6 in logarithms and without their normalisers, since only the order matters.
    among_common = nearest(points, common, common, max(k + 1, CLUSTER_POINTS))
    weight = _log_borderline_factor(points, similar, rare, common, to_common, among_common)
    weight -= np.sqrt(distances[kept]) * _densities(points, disjuncts)[disjunct[kept]]  # Eq. 4.
    weight += _log_deviation_factor(points, similar, clusters(points, common, among_common))
    return similar[_ranked(-weight)[:quota]]  # Lines 35-36.


def clusters(points: Singles, members: Ints, among: Singles) -> list[Ints]:
    """DBSCAN's clusters, given `nearest` among the members. Too few points stand alone."""
    if len(members) < CLUSTER_POINTS:
        return list(members[:, None])
    reach = among[CLUSTER_POINTS - 1]
    radius = np.sort(reach)[int(CORE_SHARE * (len(members) - 1))]
    labels = dbscan(points, members, reach <= radius, radius)
    return [members[labels == label] for label in range(labels.max() + 1)]


def is_borderline(to_own: Singles, to_other: Singles) -> Flags:
    """Whether k/2 <= k' < k, from the distances to the k nearest of each side."""
    k = len(to_own)
    half = (k + 1) // 2
    # The j-th stranger is among the k nearest if it is nearer than the (k + 1 - j)-th of its own.
    borderline: Flags = (to_other[half - 1] < to_own[k - half]) & (to_other[k - 1] >= to_own[0])
    return borderline


def _ranked(values: Singles | Floats) -> Ints:
    """A stable argsort of values that are not negative, several times faster than NumPy's."""
    keys = values.astype(np.float32).view(np.int32).astype(np.int64) << 32
    return np.sort(keys | np.arange(len(values))) & 0xFFFFFFFF


def _without_noise(
    points: Singles, stored: Ints, rare: Ints, common: Ints, wanted: int, k: int
) -> tuple[Ints, Singles]:
    """Lines 4-8, only as far as needed: the positions of the first `wanted` that are not noise.

    Also gives their distances to their k nearest common examples.
    """
    own = np.concatenate((rare, stored))
    kept, to_common = [], []
    start = found = 0
    while found < wanted and start < len(stored):
        batch = stored[start : start + (wanted - found) * 17 // 16 + 32]
        distances = nearest(points, batch, common, k)
        safe = np.flatnonzero(has_neighbour(points, batch, own, distances[-1]))[: wanted - found]
        kept.append(start + safe)
        to_common.append(distances.take(safe, axis=1))
        start, found = start + len(batch), found + len(safe)
    return np.concatenate(kept), np.concatenate(to_common, axis=1)


def _log_borderline_factor(
    points: Singles,
    similar: Ints,
    rare: Ints,
    common: Ints,
    to_common: Singles,
    among_common: Singles,
) -> Floats:
    """Line 24 and Eqs. 2-3. Rank 0 among a point's own side is the point itself."""
    k = len(to_common)
    own = np.concatenate((similar, rare))
    to_common = np.concatenate((to_common, nearest(points, rare, common, k)), axis=1)
    own_side = is_borderline(nearest(points, own, own, k + 1)[1:], to_common)
    far_side = is_borderline(among_common[1 : k + 1], nearest(points, common, own, k))
    border = np.concatenate((own[own_side], common[far_side]))
    if not len(border):
        return np.zeros(len(similar))
    return -np.sqrt(closest(points, similar, points.take(border, axis=0))[0], dtype=np.float64)


def _log_deviation_factor(points: Singles, similar: Ints, groups: list[Ints]) -> Floats:
    """Eqs. 5-6."""
    distances = np.sqrt(closest(points, similar, _centres(points, groups))[0], dtype=np.float64)
    factor: Floats = np.log(1e-300 - np.expm1(-distances))
    return factor


def _centres(points: Singles, groups: list[Ints]) -> Singles:
    return np.array([points.take(group, axis=0).sum(axis=0) / len(group) for group in groups])


def _densities(points: Singles, groups: list[Ints]) -> Floats:
    """Line 25. A lone point, or a heap of equal ones, has no spread to invert and counts as 1."""
    return np.array([1 / (distance_sum(points, group) or 1) for group in groups])
