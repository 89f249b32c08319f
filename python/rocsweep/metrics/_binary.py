"""One label column and one score column, under scikit-learn's rules for the positive label."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from rocsweep import _core
from rocsweep._input.batch import DEFAULT_NAMES
from rocsweep._input.columns import CORE_TYPES
from rocsweep._input.containers import is_instance
from rocsweep._input.labels import Classes, LabelError, Labels
from rocsweep.metrics._arguments import check_discrete, fraction_error

if TYPE_CHECKING:
    from rocsweep._core import _Labels


# Past this, a wrong guess at the labels could cost more than looking at them first.
_MOST_ROWS_TO_GUESS = 2**15


def quick(
    metric: Literal["auc", "average_precision", "ks"], y_true: Any, y_score: Any, weights: Any
) -> float | None:
    """The metric of short, plain columns with usual labels. None leaves the rest to the full path.

    Such a call takes microseconds, so the full path's checks would be most of it.
    """
    if not type(y_true) is type(y_score) is np.ndarray:
        is_indexed = is_instance(y_true, "pandas", "Series") and is_instance(
            y_score, "pandas", "Series"
        )
        if is_indexed and not y_true.index.equals(y_score.index):
            return None
        y_true, y_score = _unwrapped(y_true), _unwrapped(y_score)
    if not (
        type(y_true) is type(y_score) is np.ndarray
        and y_true.ndim == y_score.ndim == 1
        and 0 < len(y_true) == len(y_score) <= _MOST_ROWS_TO_GUESS
        and y_true.dtype in CORE_TYPES
        and y_score.dtype in CORE_TYPES
    ):
        return None
    if weights is not None and not (
        type(weights) is np.ndarray
        and weights.shape == y_true.shape
        and weights.dtype in CORE_TYPES
    ):
        return None
    # In these two pairs, 1 is positive under every policy.
    for negative in (0, -1):
        try:
            value, positives, negatives = _core.scalar(
                metric, (y_true, 1, negative), y_score, weights
            )
        except _core.BadRow:
            continue
        return value if positives and negatives else None
    return None


def _unwrapped(column: Any) -> Any:
    """The array of a plain pandas column or a short list of numbers, where there is one."""
    if is_instance(column, "pandas", "Series"):
        return column.values if isinstance(column.dtype, np.dtype) else column
    if type(column) is list and len(column) <= _MOST_ROWS_TO_GUESS:
        return _core.from_list(column)
    return column


def read_labels(y_true: Any, weights: NDArray[Any] | None) -> Labels:
    labels = Labels.read(y_true, "y_true", [weights])
    if labels.values is not None or labels.array.dtype.kind == "f":
        check_discrete(labels, labels.values or labels.first_two())
    return labels


def against_rest[T](labels: Labels, pos_label: Any, call: Callable[[_Labels], T]) -> T:
    """Every label but `pos_label` is negative, however many there are."""
    try:
        return Classes(pos_label).apply(labels, call)
    except LabelError:
        _refuse_fractions(labels)
    try:
        return call((labels.array, labels.code(pos_label), None))
    except _core.BadRow as error:
        raise DEFAULT_NAMES.row_error(error) from None


def _refuse_fractions(labels: Labels) -> None:
    if labels.array.dtype.kind == "f":
        fractions = labels.array != np.trunc(labels.array)
        if fractions.any():
            raise fraction_error(labels, int(fractions.argmax()))
