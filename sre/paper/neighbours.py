"""Nearest neighbours and DBSCAN on tiled points.

Distances are squared. What goes in and comes out is in the order of the rows that were tiled.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sre.arrays import Flags, Floats, Ints, Singles
from sre.jit import inlined, kernel
from sre.lanes import (
    SHORT,
    Lanes,
    aligned_zeros,
    bits,
    greater,
    lane,
    lesser,
    load_short,
    repeat_short,
    sqrt,
    store,
    where,
)
from sre.paper.tiles import POSITION, Four, Tiles, begin_search, eight_distances, next_tile

FAR = np.float32(math.inf)


def nearest(queries: Tiles, others: Tiles, count: int, limits: Singles | None = None) -> Singles:
    """[rank, query]: the distances to the `count` nearest others, or the query's limit if less."""
    found = np.empty((count, len(queries.keys)), np.float32)
    found[0] = FAR if limits is None else limits
    _nearest(queries, others, False, aligned_zeros((count, SHORT), np.float32), found)
    return found


def has_neighbour(queries: Tiles, others: Tiles, radii: Singles) -> Flags:
    """Whether a point lies within each query's radius, besides itself among the others."""
    found = np.empty((2, len(queries.keys)), np.float32)
    found[0] = limits = np.nextafter(radii, FAR)
    _nearest(queries, others, True, aligned_zeros((2, SHORT), np.float32), found)
    reached: Flags = found[1] < limits
    return reached


def closest(queries: Tiles, targets: Singles) -> tuple[Singles, Ints]:
    """Each query's distance to the closest of a few points, and which one that is."""
    least, which = np.empty(len(queries.keys), np.float32), np.empty(len(queries.keys), np.int64)
    _closest(queries, targets, least, which)
    return least, which


def dbscan(members: Tiles, is_core: Flags, radius: float) -> Ints:
    """Each member's cluster, numbered from 0, or -1 for noise."""
    labels, slots, queue = np.empty((3, len(is_core)), np.int64)
    unreached = np.empty(len(members.values), np.int64)
    front = aligned_zeros(members.values.shape[1:], np.float32)
    limit = np.nextafter(np.float32(radius), FAR)
    _grow_clusters(members, is_core, limit, slots, queue, unreached, front, labels)
    return labels


def distance_sums(members: Tiles, labels: Ints) -> Floats:
    """For each cluster, the sum of the plain, not squared, distances between all its pairs."""
    by_slot = np.full((len(members.values), SHORT), np.nan, np.float32)
    by_slot.ravel()[: len(labels)] = labels[members.keys & POSITION]
    sums = np.zeros(labels.max() + 1)
    _sum_distances(members.values, by_slot, sums)
    return sums


@kernel
def _nearest(queries: Tiles, others: Tiles, any_will_do: bool, best: Singles, out: Singles) -> None:
    """`out[0]` brings the limits. If `any_will_do`, a query stops once it has enough in its own."""
    home = 0
    for index in range(len(queries.values)):
        tile = queries.values[index]
        keys = queries.keys[index * SHORT : (index + 1) * SHORT]
        middle = keys[len(keys) // 2]
        while home + 1 < len(others.values) and others.keys[(home + 1) * SHORT] <= middle:
            home += 1
        store(best, (0, 0), repeat_short(0))
        for offset, key in enumerate(keys):
            best[0, offset] = out[0, key & POSITION]
        limits = load_short(best, (0, 0))
        for rank in range(len(best)):
            store(best, (rank, 0), limits)

        depth = begin_search(others)
        while True:
            worst = load_short(best, (len(best) - 1, 0))
            reach = where(worst < limits, 0, worst) if any_will_do else worst
            other, depth = next_tile(others, depth, tile, reach, home)
            if other < 0:
                break
            for at in range(0, SHORT, 8):
                first, second = eight_distances(tile, others.values[other], at)
                _insert(first, best)
                _insert(second, best)
        for offset, key in enumerate(keys):
            for rank in range(len(best)):
                out[rank, key & POSITION] = best[rank, offset]


@inlined
def _insert(distances: Four, best: Singles) -> None:
    """An insertion sort with no branches."""
    one, two, three, four = distances
    for rank in range(len(best)):
        held = load_short(best, (rank, 0))
        held, one = lesser(one, held), greater(one, held)
        held, two = lesser(two, held), greater(two, held)
        held, three = lesser(three, held), greater(three, held)
        held, four = lesser(four, held), greater(four, held)
        store(best, (rank, 0), held)


@kernel
def _closest(queries: Tiles, targets: Singles, least: Singles, which: Ints) -> None:
    for index in range(len(queries.values)):
        tile = queries.values[index]
        best, winner = repeat_short(FAR), repeat_short(0)
        for target in range(len(targets)):
            squares = repeat_short(0)
            for feature in range(len(tile)):
                step = load_short(tile, (feature, 0)) - targets[target, feature]
                squares += step * step
            winner, best = where(squares < best, target, winner), lesser(squares, best)
        for offset, key in enumerate(queries.keys[index * SHORT : (index + 1) * SHORT]):
            least[key & POSITION], which[key & POSITION] = lane(best, offset), lane(winner, offset)


@kernel
def _sum_distances(values: Singles, labels: Singles, sums: Floats) -> None:
    for index in range(len(values)):
        tile, own, running = values[index], load_short(labels, (index, 0)), repeat_short(0)
        for other in range(index + 1):
            share = 0.5 if other == index else 1.0  # A tile's own pairs come twice.
            for at in range(0, SHORT, 8):
                first, second = eight_distances(tile, values[other], at)
                for offset, squares in enumerate(first + second):
                    running += where(own == labels[other, at + offset], sqrt(squares) * share, 0)
        for offset, label in enumerate(labels[index]):
            if label >= 0:
                sums[int(label)] += lane(running, offset)


@kernel
def _grow_clusters(
    members: Tiles,
    core: Flags,
    limit: float,
    slots: Ints,
    queue: Ints,
    unreached: Ints,
    front: Singles,
    labels: Ints,
) -> None:
    """Spread each cluster from a tile's worth of its core points at a time, the `front`."""
    for slot, key in enumerate(members.keys):
        slots[key & POSITION], labels[slot] = slot, -1
    for tile in range(len(unreached)):
        unreached[tile] = (1 << min(SHORT, len(core) - tile * SHORT)) - 1  # A bit for each lane.
    cluster = 0
    for seed, slot in enumerate(slots):
        if labels[seed] >= 0 or not core[seed]:
            continue
        labels[seed], queue[0], waiting = cluster, slot, 1
        unreached[slot // SHORT] ^= 1 << slot % SHORT
        while waiting:
            taken = min(waiting, SHORT)
            waiting -= taken
            _gather(members.values, queue[waiting : waiting + taken], front)
            depth = begin_search(members)
            while True:
                tile, depth = next_tile(members, depth, front, repeat_short(limit), 0)
                if tile < 0:
                    break
                if not unreached[tile]:
                    continue
                hits = unreached[tile] & _within(members.values[tile], front, taken, limit)
                unreached[tile] ^= hits
                while hits:
                    queue[waiting] = tile * SHORT + trailing_zeros(hits)
                    member = members.keys[queue[waiting]] & POSITION
                    labels[member] = cluster
                    waiting += core[member]
                    hits &= hits - 1
        cluster += 1


@inlined
def _gather(values: Singles, slots: Ints, tile: Singles) -> None:
    """Spare lanes repeat the last point."""
    for offset in range(SHORT):
        slot = slots[min(offset, len(slots) - 1)]
        for feature in range(len(tile)):
            tile[feature, offset] = values[slot // SHORT, feature, slot % SHORT]


@inlined
def _within(tile: Singles, others: Singles, count: int, limit: float) -> int:
    """A bit for each of a tile's points that is within the limit of one of the first others."""
    least = repeat_short(FAR)
    for at in range(0, count, 8):
        first, second = eight_distances(tile, others, at)
        least = lesser(lesser(_least(first), _least(second)), least)
    return int(bits(least < limit))


@inlined
def _least(four: Four) -> Lanes:
    return lesser(lesser(four[0], four[1]), lesser(four[2], four[3]))
