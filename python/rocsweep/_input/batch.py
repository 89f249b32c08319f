"""The columns of one batch of rows, and what errors call them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rocsweep._input.alignment import check_aligned


class Names(NamedTuple):
    """What errors call each column."""

    label: str = "y_true"
    scores: Sequence[str] = ("y_score",)
    weight: str = "sample_weight"
    trials: str = "trials"
    group: str = "group"
    by: str = "by"
    counts: str = "counts"


class Batch(NamedTuple):
    """Columns as NumPy, pandas, polars or Arrow holds them."""

    labels: Any
    scores: list[Any]
    weights: Any = None
    trials: Any = None
    groups: Any = None
    by: Any = None
    counts: Any = None

    def map(self, change: Callable[[Any], Any]) -> Batch:
        others = (None if column is None else change(column) for column in self[2:])
        return Batch(change(self.labels), list(map(change, self.scores)), *others)

    def check_aligned(self, names: Names) -> None:
        given = [self.labels, *self.scores, *(column for column in self[2:] if column is not None)]
        # A loop of small updates passes plain arrays thousands of times.
        shapes = {column.shape if type(column) is np.ndarray else () for column in given}
        if len(shapes) == 1 and len(shapes.pop()) == 1:
            return
        columns = {names.label: self.labels, **dict(zip(names.scores, self.scores, strict=True))}
        for name, column in columns.items():
            if column is None:
                raise ValueError(f"{name} must be a column of values, not None.")
        columns |= dict(zip(names[2:], self[2:], strict=True))
        for name, column in columns.items():
            if isinstance(column, str):
                raise ValueError(f"{name} is the text {column!r}. To name a column, pass data too.")
        check_aligned(**columns)
