"""One label column and one score column, under scikit-learn's rules for the positive label."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rocsweep import _core
from rocsweep._base.errors import RowError, listed
from rocsweep._input.columns import CORE_TYPES, as_numbers
from rocsweep._input.containers import is_instance
from rocsweep._input.labels import Labels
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
    labels = (y_true, 1, 0)
    while True:
        try:
            value, positives, negatives = _core.scalar(metric, labels, y_score, weights)
        except _core.BadRow as error:
            other = y_true.item(error.args[2])
            if labels[2] != 0 or not (other == -1 or (other == 2 and metric != "ks")):
                return None
            labels = (y_true, 2, 1) if other == 2 and metric == "auc" else (y_true, 1, int(other))
        else:
            return value if positives and negatives else None


def _unwrapped(column: Any) -> Any:
    """The array of a plain pandas column or a short list of numbers, where there is one."""
    if is_instance(column, "pandas", "Series"):
        return column.values if isinstance(column.dtype, np.dtype) else column
    if type(column) is list and len(column) <= _MOST_ROWS_TO_GUESS:
        return _core.from_list(column)
    return column


class Binary(NamedTuple):
    labels: Labels
    found: list[Any]
    """One label if the column has no other, else two. The core finds any third."""

    scores: NDArray[Any]

    @classmethod
    def read(cls, y_true: Any, y_score: Any, weights: NDArray[Any] | None) -> Binary:
        labels = Labels.read(y_true, "y_true", [weights])
        found = two_labels(labels)
        return cls(labels, found, as_numbers(y_score, "y_score"))

    def greater_label(self) -> Any:
        try:
            return max(self.found)
        except TypeError:
            raise self.refusal("They have no order, so name the positive with pos_label.") from None

    def named_label(self, pos_label: Any) -> Any:
        """A column of one class may lack the positive label. One of two classes may not."""
        if len(self.found) == 2 and pos_label not in self.found:
            raise self.refusal(f"pos_label is {listed([pos_label])}, but must be one of them.")
        return pos_label

    def usual_label(self) -> int:
        if not is_usual(self.found):
            raise self.refusal("Name the positive one with pos_label.")
        return 1

    def refusal(self, advice: str) -> ValueError:
        """A third label is the graver fault, and is reported in place of `advice`."""
        found = self.labels.first_labels(7)
        check_discrete(self.labels, found)
        if len(found) <= 2:
            return ValueError(f"y_true holds the labels {listed(found)}. {advice}")
        return RowError(
            "y_true",
            self.labels.first_row_without(found[:2]) or 0,
            f"a third label, {listed(found[2:3])}. The labels found are {listed(found)}. One "
            "score column tells two classes apart: map the labels to two values, or give "
            "roc_auc_score or average_precision_score a score column for each class.",
        )

    def run[T](
        self, call: Callable[[_Labels], T], positive: Any, *, against_rest: bool = False
    ) -> T:
        """`against_rest` lets every other label be negative, however many there are."""
        labels = self.labels
        if positive in self.found or len(self.found) == 1:
            pair = labels.for_core(positive, *(x for x in self.found if x != positive))
        else:
            pair = labels.for_core(positive)
            if not against_rest and labels.first_row_without(self.found) is not None:
                raise self.refusal("")
            _check_whole(labels)
        if against_rest and labels.array.dtype.kind != "f":
            pair = labels.for_core(positive)
        try:
            try:
                return call(pair)
            except _core.BadRow as error:
                if error.args[3] != "unknown":
                    raise
            if not against_rest:
                raise self.refusal("")
            _check_whole(labels)
            return call(labels.for_core(positive))
        except _core.BadRow as error:
            raise RowError.from_core(error) from None


def two_labels(labels: Labels) -> list[Any]:
    # Rows sorted by class show both labels at their ends, where a search would read half of them.
    first, last = labels.checked(0), labels.at(-1)
    differ = first != last and last == last and last not in (np.inf, -np.inf)
    count = all(amount is None or (amount[0] and amount[-1]) for amount in labels.amounts)
    found = [first, last] if differ and count else labels.first_labels(2)
    if len(found) < 2 and any(amount is not None for amount in labels.amounts):
        # As in scikit-learn, a class whose rows all weigh nothing is still the second class.
        written = labels._replace(amounts=()).first_labels(3)
        found = written if len(written) < 3 else found or written[:1]
    check_discrete(labels, found)
    return found


def is_usual(found: list[Any]) -> bool:
    return set(found) <= {0, 1} or set(found) <= {-1, 1}


def _check_whole(labels: Labels) -> None:
    if labels.values is not None:
        check_discrete(labels, labels.values)
    elif labels.array.dtype.kind == "f":
        fractions = labels.array != np.trunc(labels.array)
        if fractions.any():
            raise fraction_error(labels, int(fractions.argmax()))
