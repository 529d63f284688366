"""A stream that no learner here was tuned on, in any size and shape."""

from typing import Any

import numpy as np
import pyarrow as pa

from sre.arrays import Floats, Ints

SHARE = 0.08
GAPS = 0.05


def numbers(rows: int, features: int, share: float = SHARE) -> tuple[Floats, Ints]:
    """Correlated features, every third one skewed. The label is a noisy, turning mix of three."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features)) + 0.5 * random.normal(size=(rows, 1))
    turn = np.linspace(0, np.pi, rows)
    risk = np.cos(turn) * X[:, 0] + np.sin(turn) * X[:, 1] + 0.5 * X[:, 1] * X[:, 2]
    risk += 0.3 * random.normal(size=rows)
    X[:, ::3] = np.exp(X[:, ::3])
    return X.round(6), (risk > np.quantile(risk, 1 - share)).astype(np.int64)


def table(rows: int, features: int, texts: int = 0, categories: int = 50) -> tuple[Any, Ints]:
    """The same as an Arrow table. With columns of text, some cells of every column are missing."""
    X, y = numbers(rows, features)
    random = np.random.default_rng(1)
    columns = {f"n{place}": column for place, column in enumerate(X.T)}
    words = np.array([f"value-{number}" for number in range(categories)], object)
    for place in range(texts):
        codes = (categories * random.random(rows) ** 2).astype(np.int64)  # Low ones are common.
        columns[f"s{place}"] = words[codes]
    gaps = random.random((len(columns), rows)) < (GAPS if texts else 0)
    arrays = [
        pa.array(cells, mask=mask) for cells, mask in zip(columns.values(), gaps, strict=True)
    ]
    return pa.table(arrays, list(columns)), y
