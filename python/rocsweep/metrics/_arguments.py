"""Checks that the functions share, before any row is read."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocsweep._base.errors import RowError, listed
from rocsweep._input.alignment import check_aligned
from rocsweep._input.columns import as_numbers
from rocsweep._input.labels import Labels

AVERAGES = ("micro", "macro", "samples", "weighted", None)


def check_choice(name: str, value: Any, choices: tuple[str | None, ...], when: str = "") -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {listed(choices)}{when}, not {listed([value])}.")


def check_pos_label(pos_label: Any) -> None:
    if pos_label is not None and not isinstance(pos_label, (int, str, np.bool_, Real)):
        raise ValueError(f"pos_label must be a number, a bool or text, not {listed([pos_label])}.")


def check_max_fpr(max_fpr: Any) -> float | None:
    """None stands for the whole curve."""
    if max_fpr is None:
        return None
    if not isinstance(max_fpr, Real) or isinstance(max_fpr, bool) or not 0 < float(max_fpr) <= 1:
        raise ValueError(f"max_fpr must be above 0 and at most 1, not {listed([max_fpr])}.")
    return None if max_fpr == 1 else float(max_fpr)


def check_rows(y_true: Any, y_score: Any, sample_weight: Any) -> NDArray[Any] | None:
    """The weights, once the three arguments are known to pair up."""
    if check_aligned(y_true=y_true, y_score=y_score, sample_weight=sample_weight) == 0:
        raise ValueError("y_true and y_score have no rows. At least one is needed.")
    return None if sample_weight is None else as_numbers(sample_weight, "sample_weight")


def check_some_weight(total: float) -> None:
    if total == 0:
        raise ValueError("sample_weight is zero in every row. At least one row must count.")


def check_discrete(labels: Labels, found: list[Any]) -> None:
    """scikit-learn takes neither bytes nor fractions as labels."""
    for label in found:
        if isinstance(label, bytes):
            raise TypeError(f"{labels.name} holds bytes. Decode the labels to text first.")
        if isinstance(label, float) and not label.is_integer():
            raise fraction_error(labels, int((labels.array == labels.code(label)).argmax()))


def fraction_error(labels: Labels, row: int) -> RowError:
    return RowError(
        labels.name,
        row,
        f"{labels.checked(row)!r} is a fraction, not a class. Labels come first and scores "
        "second; a continuous target needs a cut-off that makes it two classes.",
    )
