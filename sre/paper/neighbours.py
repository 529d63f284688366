"""Nearest neighbours and DBSCAN, in memory linear in the number of points.

Sets of points are arrays of row numbers into one float32 matrix. Distances are squared. Queries
are copied into tiles, one lane each, so that a point is compared with `WIDE` of them at once.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from sre.arrays import Flags, Ints, Singles
from sre.jit import inlined, kernel
from sre.lanes import (
    WIDE,
    Lanes,
    aligned_zeros,
    bits,
    greater,
    lesser,
    load,
    padded,
    repeat,
    sqrt,
    store,
    where,
)


def nearest(points: Singles, queries: Ints, others: Ints, count: int) -> Singles:
    """[rank, query]: the distances to the `count` nearest others, infinite if they run out."""
    first = points[:, 0]
    order = first[queries].argsort()
    found = aligned_zeros((count, padded(len(queries), WIDE)), np.float32)
    _nearest(_tiles(points, queries[order]), points, others[first[others].argsort()], found)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return found.take(places, axis=1)


def closest(points: Singles, queries: Ints, targets: Singles) -> tuple[Singles, Ints]:
    """Each query's distance to the closest of the targets, and which one that is."""
    found = np.empty((2, padded(len(queries), WIDE)), np.float32)
    _closest(_tiles(points, queries), targets, found)
    return found[0, : len(queries)], found[1, : len(queries)].astype(np.int64)


def has_neighbour(points: Singles, queries: Ints, others: Ints, radii: Singles) -> Flags:
    """Whether one of the others, not the query itself, lies within each query's radius."""
    marks = np.zeros(len(points), np.int64)
    _mark_reached(_tiles(points, queries), queries.copy(), _limits(radii), points, others, marks)
    return marks[queries].astype(np.bool_)


def dbscan(points: Singles, members: Ints, is_core: Flags, radius: float) -> Ints:
    """Each member's cluster, numbered from 0, or -1 for noise."""
    core, labels = np.zeros(len(points), np.bool_), np.full(len(points), -1)
    core[members] = is_core
    limits = _limits(np.full(len(members), radius, np.float32))
    tiles, queue = _tiles(points, members), np.empty(len(members) + 1, np.int64)
    _grow_clusters(tiles, members.copy(), limits, points, members, core, queue, labels)
    return labels[members]


def distance_sum(points: Singles, members: Ints) -> float:
    """The sum of the plain, not squared, distances between all pairs of members."""
    sums = np.empty(padded(len(members), WIDE), np.float32)
    _sum_distances(_tiles(points, members), points, members, sums)
    return float(sums[: len(members)].sum()) / 2


def _tiles(points: Singles, rows: Ints) -> Singles:
    tiles = aligned_zeros((padded(len(rows), WIDE) // WIDE, points.shape[1], WIDE), np.float32)
    _fill_tiles(points, rows, tiles)
    return tiles


def _limits(radii: Singles) -> Singles:
    """Radii for whole tiles. A lane with a negative one is empty: nothing can be within it."""
    limits = np.full(padded(len(radii), WIDE), -1, np.float32)
    limits[: len(radii)] = radii
    return limits


@kernel
def _fill_tiles(points: Singles, rows: Ints, tiles: Singles) -> None:
    """Spare lanes repeat the last row."""
    for tile in range(len(tiles) if len(rows) else 0):
        for offset in range(WIDE):
            row = rows[min(tile * WIDE + offset, len(rows) - 1)]
            for feature in range(points.shape[1]):
                tiles[tile, feature, offset] = points[row, feature]


@inlined
def _distances(tiles: Singles, tile: int, points: Singles, row: int) -> Lanes:
    squares = repeat(np.float32(0))
    for feature in range(points.shape[1]):
        step = load(tiles, (tile, feature, 0)) - points[row, feature]
        squares += step * step
    return squares


@kernel
def _nearest(tiles: Singles, points: Singles, others: Ints, found: Singles) -> None:
    """Queries and others are in order of their first feature. Sweep outwards from each tile."""
    start = 0
    for tile in range(len(tiles)):
        for rank in range(len(found)):
            store(found, (rank, tile * WIDE), repeat(np.float32(math.inf)))
        while start < len(others) and points[others[start], 0] < tiles[tile, 0, 0]:
            start += 1
        for begin, end, way in ((start, len(others), 1), (start - 1, -1, -1)):
            for at in range(begin, end, 2 * way):
                gap = greater((points[others[at], 0] - load(tiles, (tile, 0, 0))) * way, 0)
                if not bits(gap * gap < load(found, (len(found) - 1, tile * WIDE))):
                    break  # The first feature alone puts the rest too far from every query.
                following = others[at + way] if at + way != end else others[at]
                _insert_two(tiles, tile, points, others[at], following, found)


@inlined
def _insert_two(
    tiles: Singles, tile: int, points: Singles, first: int, second: int, found: Singles
) -> None:
    """An insertion sort with no branches. Two points at a time halves the loads and stores."""
    one = repeat(np.float32(0))
    two = repeat(np.float32(0 if second != first else math.inf))
    for feature in range(points.shape[1]):
        values = load(tiles, (tile, feature, 0))
        step, next_step = values - points[first, feature], values - points[second, feature]
        one += step * step
        two += next_step * next_step
    for rank in range(len(found)):
        held = load(found, (rank, tile * WIDE))
        held, one = lesser(one, held), greater(one, held)
        held, two = lesser(two, held), greater(two, held)
        store(found, (rank, tile * WIDE), held)


@kernel
def _closest(tiles: Singles, targets: Singles, found: Singles) -> None:
    for tile in range(len(tiles)):
        least, which = repeat(np.float32(math.inf)), repeat(np.float32(0))
        for row in range(len(targets)):
            distance = _distances(tiles, tile, targets, row)
            which = where(distance < least, row, which)
            least = lesser(distance, least)
        store(found, (0, tile * WIDE), least)
        store(found, (1, tile * WIDE), which)


@kernel
def _sum_distances(tiles: Singles, points: Singles, members: Ints, sums: Singles) -> None:
    for tile in range(len(tiles)):
        running = repeat(np.float32(0))
        for row in members:
            running += sqrt(_distances(tiles, tile, points, row))
        store(sums, (tile * WIDE,), running)


@inlined
def _take_reached(
    tiles: Singles, pool: Ints, limits: Singles, size: int, points: Singles, row: int
) -> int:
    """Move those of `pool[:size]` that a point reaches to its end, and return the smaller size.

    The pool shrinks fast, which makes a search far cheaper than comparing all pairs.
    """
    for tile in range((size - 1) // WIDE, -1, -1):
        hits = bits(_distances(tiles, tile, points, row) <= load(limits, (tile * WIDE,)))
        while hits:
            offset = WIDE - 1 - leading_zeros(hits)
            hits ^= 1 << offset
            slot = tile * WIDE + offset
            if pool[slot] == row:
                continue
            size -= 1
            pool[slot], pool[size] = pool[size], pool[slot]
            limits[slot] = limits[size]
            limits[size] = -1
            for feature in range(points.shape[1]):
                tiles[tile, feature, offset] = tiles[size // WIDE, feature, size % WIDE]
    return size


@kernel
def _mark_reached(
    tiles: Singles, pool: Ints, limits: Singles, points: Singles, others: Ints, marks: Ints
) -> None:
    size = len(pool)
    for row in others:
        size = _take_reached(tiles, pool, limits, size, points, row)
    for row in pool[size:]:
        marks[row] = 1


@kernel
def _grow_clusters(
    tiles: Singles,
    pool: Ints,
    limits: Singles,
    points: Singles,
    members: Ints,
    core: Flags,
    queue: Ints,
    labels: Ints,
) -> None:
    size, cluster = len(pool), 0
    for seed in members:
        if labels[seed] >= 0 or not core[seed]:
            continue
        labels[seed], queue[0], waiting = cluster, seed, 1
        while waiting:
            waiting -= 1
            before, size = size, _take_reached(tiles, pool, limits, size, points, queue[waiting])
            for row in pool[size:before]:
                if labels[row] < 0:
                    labels[row], queue[waiting] = cluster, row
                    waiting += core[row]
        cluster += 1
