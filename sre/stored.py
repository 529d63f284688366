"""Reading a stored model's arrays, none of which can be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sre.errors import SnapshotError

State = Mapping[str, NDArray[Any]]

HUGE = 1e250  # Above any sum that learning can reach, and safe to add up.


def require(condition: object, name: str) -> None:
    if not condition:
        raise SnapshotError(f"the stored model is damaged (bad {name}): use another copy")


def read(
    state: State,
    name: str,
    dtype: DTypeLike,
    shape: tuple[int | None, ...],
    within: tuple[float, float] | None = None,
) -> NDArray[Any]:
    """A checked copy of an array. None in `shape` allows any length; `within` refuses NaN."""
    require(name in state, name)
    array = state[name]
    require(array.dtype == dtype and array.ndim == len(shape), name)
    require(all(want in (None, got) for want, got in zip(shape, array.shape, strict=True)), name)
    if within is not None:
        require(np.all((array >= within[0]) & (array <= within[1])), name)
    return array != 0 if array.dtype == np.bool_ else np.array(array, order="C")
