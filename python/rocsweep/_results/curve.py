"""The thinned curve that plots draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_COLUMNS = ("thresholds", "tpr", "fpr", "precision", "recall", "flagged_share")


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """Exact points of the curve, from the one that flags nothing to the one that flags all.

    A long curve is thinned: each point left out is within `rate_error` in TPR and FPR, and within
    `precision_error` in precision, of the kept one before it. The KS and best-F1 points are kept.
    """

    thresholds: Floats
    tp: Floats
    fp: Floats
    rate_error: float
    precision_error: float

    @property
    def tpr(self) -> Floats:
        return _share(self.tp, self.tp[-1])

    @property
    def fpr(self) -> Floats:
        return _share(self.fp, self.fp[-1])

    @property
    def precision(self) -> Floats:
        """The precision at each point. It is NaN at the first, which flags nothing."""
        return _share(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> Floats:
        return self.tpr

    @property
    def flagged_share(self) -> Floats:
        return _share(self.tp + self.fp, self.tp[-1] + self.fp[-1])

    def in_memory(self) -> Curve:
        """This curve with its arrays in memory. A slice's curve may otherwise be read from disk."""
        return self

    def to_dict(self) -> dict[str, Any]:
        """The columns as lists, with None for NaN and for the infinite first threshold."""
        curve = self.in_memory()
        columns = {name: _json_list(getattr(curve, name)) for name in _COLUMNS}
        return {**columns, "rate_error": self.rate_error, "precision_error": self.precision_error}

    def __len__(self) -> int:
        return len(self.thresholds)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Curve) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"<Curve of {len(self):,} points, within {self.rate_error:.2g} of every other>"


def _share(part: Floats, total: Floats | float) -> Floats:
    with np.errstate(invalid="ignore"):
        return part / total


def _json_list(values: Floats) -> list[float | None]:
    listed: list[float | None] = values.tolist()
    for index in np.flatnonzero(~np.isfinite(values)):
        listed[index] = None
    return listed
