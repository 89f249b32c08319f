"""The error that names a bad row, and warnings that point at the caller's line."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rocsweep._core import BadRow

MISSING = (
    "the value is missing (NaN, null or masked). Drop or fill such rows; "
    "evaluate and compare drop them with skip_missing=True."
)

_PROBLEMS = {
    "missing": MISSING,
    "infinite": "the value is infinite. Drop such rows, or clip them to a finite value.",
    "negative": "the value is negative. Weights and counts must be zero or more.",
    "fractional": "the value is not a whole number. Counts must be whole; weights need not be.",
    "unknown": "the label is neither class. Map the labels to two values.",
    "excess": "there are more positives than trials. Check that the two columns are not swapped.",
}


class RowError(ValueError):
    """The first bad row of an argument. `row` counts from 0; `problem` says what to do."""

    def __init__(self, argument: str, row: int, problem: str) -> None:
        super().__init__(argument, row, problem)
        self.argument = argument
        self.row = row
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.argument}, row {self.row}: {self.problem}"

    @classmethod
    def from_core(
        cls,
        error: BadRow,
        *,
        label: str = "y_true",
        scores: Sequence[str] = ("y_score",),
        weight: str = "sample_weight",
        trials: str = "trials",
        counts: str = "counts",
    ) -> RowError:
        """The core's error, under the names by which the user knows the columns."""
        column, model, row, problem = error.args
        names = {"label": label, "weight": weight, "trials": trials, "counts": counts}
        return cls(scores[model] if column == "score" else names[column], row, _PROBLEMS[problem])


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the nearest line outside this package."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_undefined(message: str) -> None:
    """Warn with scikit-learn's class where that is installed, so that existing filters match."""
    try:
        category = import_module("sklearn.exceptions").UndefinedMetricWarning
    except ImportError:
        category = UserWarning
    warn(message, category)


def listed(values: Sequence[Any], most: int = 6) -> str:
    """The first few values, quoted so that control characters stay text."""
    shown = [text if len(text) <= 60 else text[:57] + "..." for text in map(repr, values[:most])]
    return ", ".join(shown) + (", ..." if len(values) > most else "")
