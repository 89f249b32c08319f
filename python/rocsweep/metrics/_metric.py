"""The two metrics that can be averaged, and what each is where a class is absent."""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rocsweep import _core
from rocsweep._base.errors import warn, warn_undefined
from rocsweep.metrics._arguments import check_some_weight

if TYPE_CHECKING:
    from rocsweep._core import _Floats, _Labels


class Metric(NamedTuple):
    name: Literal["auc", "average_precision"]
    max_fpr: float | None = None

    def of_column(
        self, labels: _Labels, scores: NDArray[Any], weights: NDArray[Any] | None
    ) -> float:
        if self.max_fpr is None:
            value, positives, negatives = _core.scalar(self.name, labels, scores, weights)
        else:
            value, positives, negatives = _core.partial_auc(labels, scores, weights, self.max_fpr)
        check_some_weight(positives + negatives)
        if positives == 0 or (negatives == 0 and self.name == "auc"):
            return self._undefined("y_true")
        return value if self.max_fpr is None else float(_standardize(value, self.max_fpr))

    def of_columns(
        self, labels: _Labels, scores: NDArray[Any], weights: NDArray[Any] | None, unit: str
    ) -> tuple[_Floats, _Floats]:
        """The value and the positives of each column of two matrices. `unit` names a column."""
        values, positives, negatives = _core.scalar_columns(
            self.name, labels, scores, weights, self.max_fpr
        )
        check_some_weight(positives[0] + negatives[0])
        if self.max_fpr is not None:
            values = _standardize(values, self.max_fpr)
        undefined = positives == 0
        if self.name == "auc":
            undefined |= negatives == 0
        if count := np.count_nonzero(undefined):
            more = f" (like {count - 1:,} more)" if count > 1 else ""
            values[undefined] = self._undefined(f"{unit} {undefined.argmax()}{more}")
        return values, positives

    def _undefined(self, subject: str) -> float:
        if self.name == "auc":
            warn_undefined(f"{subject} has one class only, so its ROC AUC is undefined (NaN).")
            return float("nan")
        warn(f"{subject} has no positives, so its average precision is taken as 0.")
        return 0.0


def _standardize(area: Any, max_fpr: float) -> Any:
    """McClish's scale for a partial area, on which chance is 0.5 and a perfect ranking is 1."""
    chance = max_fpr**2 / 2
    return np.minimum((1 + (area - chance) / (max_fpr - chance)) / 2, 1.0)
