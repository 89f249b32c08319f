"""The columns of one batch of rows, and what errors call them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rocsweep._base.errors import MISSING, Message, RowError
from rocsweep._core import BadRow
from rocsweep._input.alignment import check_aligned

_PROBLEMS: dict[str, Message] = {
    "missing": MISSING,
    "infinite": "the value is infinite. Drop such rows, or clip them to a finite value.",
    "negative": "the value is negative. Weights and counts must be zero or more.",
    "fractional": "the value is not a whole number. Counts must be whole; weights need not be.",
    "unknown": "the label is neither class. Map the labels to two values.",
    "excess": "there are more positives than trials. Check that the two columns are not swapped.",
}


class Names(NamedTuple):
    """What errors call each column."""

    label: str = "y_true"
    scores: Sequence[str] = ("y_score",)
    weight: str = "sample_weight"
    trials: str = "trials"
    group: str = "group"
    by: str = "by"
    counts: str = "counts"

    def row_error(self, error: BadRow) -> RowError:
        """The core's error, under the name by which the user knows the column."""
        column, model, row, problem = error.args
        name = self.scores[model] if column == "score" else getattr(self, column)
        return RowError(name, row, _PROBLEMS[problem])


DEFAULT_NAMES = Names()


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

    def _is_plain(self) -> bool:
        """A loop of small updates passes arrays of one length thousands of times."""
        labels = self.labels
        if type(labels) is not np.ndarray or labels.ndim != 1:
            return False
        for column in self.scores + [column for column in self[2:] if column is not None]:
            if type(column) is not np.ndarray or column.shape != labels.shape:
                return False
        return True

    def check_aligned(self, names: Names) -> None:
        if self._is_plain():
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
