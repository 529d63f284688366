"""Sets of points, laid out so that a search compares few of them, and many at once.

Points are sorted along a space-filling curve, which keeps neighbours together, and cut into tiles
of one point a lane. A tree of bounding boxes over the tiles lets a search skip those out of its
reach. With many features it can skip none, and compares all pairs. Distances are squared.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from sre.arrays import Ints, Singles
from sre.jit import inlined, kernel
from sre.lanes import SHORT, Lanes, aligned_zeros, bits, greater, load_short, repeat_short

AXES = 6  # The curve and the boxes use this many features at most.
FAN_BITS = 3
FAN = 1 << FAN_BITS  # Boxes in a box.
POSITION = 0xFFFFFFFF  # The part of a key that is a position.

Four = tuple[Lanes, Lanes, Lanes, Lanes]


class Tiles(NamedTuple):
    keys: Ints  # [slot], sorted: a place on the curve, then a position in the rows as given.
    values: Singles  # [tile, feature, lane]. Spare lanes are infinitely far.
    boxes: Singles  # [level, box, least or greatest, axis]. Level 0 has a box for each tile.
    stack: Ints  # [depth, level or box]: what the search under way has yet to look into.


def tiled(points: Singles, rows: Ints) -> Tiles:
    axes, count = min(points.shape[1], AXES), -(-len(rows) // SHORT)
    levels = 1 + -(-max(count - 1, 0).bit_length() // FAN_BITS)
    tiles = Tiles(
        np.empty(len(rows), np.int64),
        aligned_zeros((count, points.shape[1], SHORT), np.float32),
        np.empty((levels, count + FAN, 2, axes), np.float32),
        np.empty((levels * FAN, 2), np.int64),
    )
    _place_on_curve(points, rows, _curve(axes), tiles.keys)
    tiles.keys.sort()
    _fill(points, rows, tiles)
    return tiles


@cache
def _curve(axes: int) -> Ints:
    """[axis, step]: numbers whose exclusive or, one from each axis, is a place on the curve.

    A place is the steps' bits interleaved, and read as a Gray code, which shortens the jumps.
    """
    depths = np.arange(min(30 // axes, 12))
    steps = np.arange(1 << len(depths))[:, None] >> depths & 1
    masks = (2 << depths * axes + np.arange(axes)[:, None, None]) - 1
    curve: Ints = np.bitwise_xor.reduce(steps * masks, axis=2)
    return curve


@kernel
def _place_on_curve(points: Singles, rows: Ints, curve: Ints, keys: Ints) -> None:
    half = (curve.shape[1] - 1) / 2
    for position, row in enumerate(rows):
        place = 0
        for axis in range(len(curve)):
            value = points[row, axis]  # Whitened, so most are near 0, where steps are finest.
            place ^= curve[axis, np.uint32(half + half * value / (1 + abs(value)))]
        keys[position] = place << 32 | position


@kernel
def _fill(points: Singles, rows: Ints, tiles: Tiles) -> None:
    values, boxes, count = tiles.values, tiles.boxes, len(tiles.values)
    for slot, key in enumerate(tiles.keys):
        point, tile = points[rows[key & POSITION]], values[slot // SHORT]
        for feature in range(len(point)):
            tile[feature, slot % SHORT] = point[feature]
    for slot in range(len(rows), count * SHORT):
        for feature in range(points.shape[1]):
            values[count - 1, feature, slot % SHORT] = math.inf

    for level in range(len(boxes)):
        for box in range(count + FAN):  # The spare ones hold nothing, and no search enters them.
            for axis in range(boxes.shape[3]):
                low, high = np.float32(math.inf), np.float32(-math.inf)
                if level == 0:
                    for offset in range(min(SHORT, len(rows) - box * SHORT)):
                        value = values[box, axis, offset]
                        low, high = min(low, value), max(high, value)
                elif box < count:
                    for inner in boxes[level - 1, box * FAN : (box + 1) * FAN]:
                        low, high = min(low, inner[0, axis]), max(high, inner[1, axis])
                boxes[level, box, 0, axis], boxes[level, box, 1, axis] = low, high
        count = -(-count // FAN)


@inlined
def eight_distances(queries: Singles, tile: Singles, at: int) -> tuple[Four, Four]:
    """From each of one tile's points to eight of another's. Fewer would leave adders idle."""
    zero = repeat_short(0)
    first = second = zero, zero, zero, zero
    for feature in range(len(queries)):
        values = load_short(queries, (feature, 0))
        first = _add_squares(first, values, tile[feature], at)
        second = _add_squares(second, values, tile[feature], at + 4)
    return first, second


@inlined
def _add_squares(sums: Four, values: Lanes, others: Singles, at: int) -> Four:
    return (
        _add_square(sums[0], values - others[at]),
        _add_square(sums[1], values - others[at + 1]),
        _add_square(sums[2], values - others[at + 2]),
        _add_square(sums[3], values - others[at + 3]),
    )


@inlined
def begin_search(tiles: Tiles) -> int:
    """Returns the depth to pass to `next_tile`."""
    tiles.stack[0, 0], tiles.stack[0, 1] = len(tiles.boxes) - 1, 0
    return 1


@inlined
def next_tile(
    tiles: Tiles, depth: int, queries: Singles, limits: Lanes, home: int
) -> tuple[int, int]:
    """A tile that may hold a point nearer to a query than its limit, or -1; and the new depth.

    Tiles around `home` come first. The limits may fall from one call to the next.
    """
    stack = tiles.stack
    while depth:
        depth -= 1
        level, box = stack[depth, 0], stack[depth, 1]
        if not _in_reach(tiles.boxes, level, box, queries, limits):
            continue
        if level == 0:
            return box, depth
        first = (home >> FAN_BITS * (level - 1)) % FAN
        for turn in range(FAN - 1, -1, -1):
            inner = box * FAN + (first ^ turn)
            stack[depth, 0], stack[depth, 1] = level - 1, inner
            depth += _in_reach(tiles.boxes, level - 1, inner, queries, limits)
    return -1, 0


@inlined
def _in_reach(boxes: Singles, level: int, box: int, queries: Singles, limits: Lanes) -> bool:
    squares, ends = repeat_short(0), boxes[np.uint64(level), np.uint64(box)]
    for axis in range(ends.shape[1]):
        values = load_short(queries, (axis, 0))
        gap = greater(ends[0, axis] - values, values - ends[1, axis])
        squares = _add_square(squares, greater(gap, 0))
    return bool(bits(squares < limits))


@inlined
def _add_square(sums: Lanes, steps: Lanes) -> Lanes:
    return sums + steps * steps
