"""A cell of the survey, and the data that most cells share."""

import tempfile
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sklearn.metrics

from workloads import balanced

SIZES = (100, 10_000, 1_000_000, 100_000_000)
TO_1M, LARGE = SIZES[:3], SIZES[2:]
TO_10M = (*TO_1M, 10_000_000)
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)


class Cell(NamedTuple):
    name: str
    sizes: tuple[int, ...]
    prepare: Callable
    """From a number of rows (elements, for a matrix) to our call."""
    peers: Callable | None = None
    """From a number of rows to the peers' calls, by name."""
    usual: str | None = None
    is_shape: bool = False


def cell(name, sizes, data, function, peers=None, **rest):
    """`function` and `peers` take what `data` makes."""
    return Cell(
        name,
        sizes,
        lambda rows: partial(function, *data(rows)),
        peers and (lambda rows: peers(*data(rows))),
        **rest,
    )


@lru_cache(maxsize=1)
def plain(rows):
    return balanced(rows)


def weighted(rows):
    return *plain(rows), np.random.default_rng(1).random(rows)


def users(rows, size=50):
    return np.random.default_rng(1).integers(0, max(rows // size, 5), rows)


def countries(rows):
    return np.random.default_rng(2).integers(0, 5 if rows < 10_000 else 20, rows)


def words(codes, prefix="key_"):
    return np.array([f"{prefix}{code}" for code in range(codes.max() + 1)])[codes]


def sklearn_peer(name, **options):
    function = partial(getattr(sklearn.metrics, name), **options)
    return lambda *columns: {"scikit-learn": partial(function, *columns)}
