"""Coordinates in which Euclidean distance is Mahalanobis distance."""

import math

import numpy as np

from sre.arrays import Floats, Singles
from sre.jit import kernel
from sre.lanes import (
    NARROW,
    WIDE,
    aligned_zeros,
    greater,
    lane,
    lesser,
    load,
    padded,
    repeat,
    sqrt,
    store,
    where,
)

FAR = 1e6  # In standard deviations. Keeps squared distances within float32.
REDUNDANT = 1e-4  # A feature is dropped if earlier ones leave less of its variance than this.


def whiten(block: Floats, stored: Floats, width: int) -> Singles:
    """The block's rows, then the stored ones, under the block's mean and covariance.

    Missing values sit at the mean. With too few rows for a covariance, features are only scaled.
    """
    rows = len(block) + len(stored)
    columns = aligned_zeros((block.shape[1], padded(rows, WIDE)), np.float32)
    _standardise(block, stored, columns)
    if len(block) > width:
        _decorrelate(columns[:width], len(block), np.empty(width, np.float32))
    points = np.empty((rows, max(width, 1)), np.float32)
    _transpose(columns, points)
    return points


@kernel
def _standardise(block: Floats, stored: Floats, columns: Singles) -> None:
    for at in range(0, block.shape[1], NARROW):
        count = mean = squares = repeat(0.0)
        for row in range(len(block)):  # Welford's update leaves a constant exactly constant.
            value = load(block, (row, at))
            count = where(value == value, count + 1.0, count)
            step = where(value == value, value - mean, 0.0)
            share = 1.0 / greater(count, 1.0)
            mean += step * share
            squares += step * step * (1.0 - share)
        scale = where(squares <= 0.0, 0.0, sqrt(len(block) / squares))
        for row in range(len(block) + len(stored)):
            value = (
                load(block, (row, at)) if row < len(block) else load(stored, (row - len(block), at))
            )
            z = (value - mean) * scale
            z = where(z == z, greater(lesser(z, FAR), -FAR), 0.0)
            for offset in range(NARROW):
                columns[at + offset, row] = lane(z, offset)


@kernel
def _covariance(columns: Singles, first: int, second: int, rows: int) -> float:
    sums, result = repeat(np.float32(0)), 0.0
    whole = rows - rows % WIDE
    for at in range(0, whole, WIDE):
        sums += load(columns, (first, at)) * load(columns, (second, at))
    for offset in range(WIDE):
        result += lane(sums, offset)
    for row in range(whole, rows):
        result += columns[first, row] * columns[second, row]
    return result / rows


@kernel
def _decorrelate(columns: Singles, rows: int, overlaps: Singles) -> None:
    """Gram-Schmidt: take from each feature what the earlier ones explain in the first `rows`."""
    for feature in range(len(columns)):
        left = _covariance(columns, feature, feature, rows)
        for earlier in range(feature):
            overlaps[earlier] = _covariance(columns, feature, earlier, rows)
            left -= overlaps[earlier] ** 2
        scale = 1 / math.sqrt(left) if left > REDUNDANT else 0.0
        for at in range(0, columns.shape[1], WIDE):
            rest = load(columns, (feature, at))
            for earlier in range(feature):
                rest -= overlaps[earlier] * load(columns, (earlier, at))
            store(columns, (feature, at), greater(lesser(rest * scale, FAR), -FAR))


@kernel
def _transpose(columns: Singles, points: Singles) -> None:
    """NumPy is slow at this when rows are short."""
    for start in range(0, len(points), WIDE):
        part = points[start : start + WIDE]
        for feature in range(points.shape[1]):
            values = columns[feature, start:]
            for row in range(len(part)):
                part[row, feature] = values[row]
