"""The functions that give a point for each distinct score, and the area under such points."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rocsweep import _core
from rocsweep._base.errors import RowError, listed, warn, warn_undefined
from rocsweep._base.options import check_flag
from rocsweep._input.alignment import check_aligned
from rocsweep._input.columns import as_numbers
from rocsweep._input.labels import Classes
from rocsweep.metrics._arguments import check_pos_label, check_rows, check_some_weight
from rocsweep.metrics._binary import against_rest, read_labels

if TYPE_CHECKING:
    from rocsweep._core import _Floats, _Labels


class _Points(NamedTuple):
    first: _Floats
    second: _Floats
    thresholds: NDArray[Any]
    positives: float
    negatives: float


_CACHED_POINTS = 2**15


def _curve(
    shape: Literal["roc", "pr", "counts"],
    y_true: Any,
    y_score: Any,
    pos_label: Any,
    sample_weight: Any,
    drop_intermediate: Any,
    *,
    two_classes: bool = False,
) -> _Points:
    check_pos_label(pos_label)
    drop = check_flag("drop_intermediate", drop_intermediate)
    weights = check_rows(y_true, y_score, sample_weight)
    labels, scores = read_labels(y_true, weights), as_numbers(y_score, "y_score")
    # A class whose rows all weigh nothing is still the second class.
    if two_classes and len(found := labels._replace(amounts=()).first_two()) < 2:
        raise ValueError(f"y_true holds only {listed(found)}. A DET curve needs two classes.")

    def trace(pair: _Labels) -> _Points:
        return _Points(*_core.curve(shape, pair, scores, weights, drop))

    if pos_label is None or (two_classes and len(labels.first_labels(3)) > 2):
        curve = Classes(pos_label).apply(labels, trace)
    else:
        curve = against_rest(labels, pos_label, trace)
    check_some_weight(curve.positives + curve.negatives)
    if shape == "roc":
        return curve
    return curve._replace(thresholds=curve.thresholds.astype(scores.dtype, copy=False))


def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = True,
) -> tuple[_Floats, _Floats, _Floats]:
    """(fpr, tpr, thresholds), from the infinite threshold that flags nothing down to the lowest.

    A row is flagged when its score is at least the threshold. Labels {0, 1}, {-1, 1} and booleans
    need no `pos_label`; where it is given, every other label is negative. `drop_intermediate`
    leaves out points midway between their neighbours. An absent class gives NaN rates.
    """
    fpr, tpr, thresholds, positives, negatives = _curve(
        "roc", y_true, y_score, pos_label, sample_weight, drop_intermediate
    )
    if negatives == 0:
        warn_undefined("y_true has no negatives, so the false positive rate is undefined (NaN).")
    if positives == 0:
        warn_undefined("y_true has no positives, so the true positive rate is undefined (NaN).")
    return fpr, tpr, thresholds


def precision_recall_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[_Floats, _Floats, NDArray[Any]]:
    """(precision, recall, thresholds) by rising threshold, with a last point (1, 0) that has none.

    The arguments are those of `roc_curve`. `drop_intermediate` leaves out points whose recall
    equals that of both neighbours.
    """
    precision, recall, thresholds, positives, _ = _curve(
        "pr", y_true, y_score, pos_label, sample_weight, drop_intermediate
    )
    if positives == 0:
        warn("y_true has no positives, so recall is taken as 1 at every threshold.")
    return precision, recall, thresholds


def confusion_matrix_at_thresholds(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None
) -> tuple[_Floats, _Floats, _Floats, _Floats, NDArray[Any]]:
    """(tn, fp, fn, tp, thresholds) by falling threshold. The arguments are those of `roc_curve`."""
    fp, tp, thresholds, _, _ = _curve("counts", y_true, y_score, pos_label, sample_weight, False)
    return fp[-1] - fp, fp, tp[-1] - tp, tp, thresholds


def det_curve(
    y_true: Any,
    y_score: Any,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[_Floats, _Floats, _Floats]:
    """(fpr, fnr, thresholds) by rising threshold, from no missed positive to no false one.

    The arguments are those of `precision_recall_curve`, but `y_true` must hold two labels.
    """
    fp, tp, scores, _, _ = _curve(
        "counts", y_true, y_score, pos_label, sample_weight, drop_intermediate, two_classes=True
    )
    positives, negatives = tp[-1], fp[-1]
    # The curve starts at the last point with no false positive. Where the top score has one,
    # that is the point which flags nothing, and which the core's counts do not include.
    clean = int(np.searchsorted(fp, 0, side="right"))
    start = max(clean - 1, 0)
    stop = int(np.searchsorted(tp, positives)) + 1 if positives else 0
    if negatives == 0:
        start = stop - 1
    if drop_intermediate and clean == 0 and len(tp) > 1 and tp[1] == 0:
        start = 1  # Beside the point that flags nothing, the top score adds no corner.
    count = max(stop - start, 0)
    fpr, fnr, thresholds = (np.empty(count + (clean == 0)) for _ in range(3))
    fpr[:count], fpr[count:] = fp[start:stop][::-1], 0
    np.subtract(positives, tp[start:stop][::-1], out=fnr[:count])
    fnr[count:] = positives
    thresholds[:count], thresholds[count:] = scores[start:stop][::-1], np.inf
    if positives == 0 or negatives == 0:
        warn("One class has no rows that count, so its error rate is NaN.", RuntimeWarning)
    with np.errstate(invalid="ignore"):
        fpr /= negatives
        fnr /= positives
    return fpr, fnr, thresholds


def auc(x: Any, y: Any) -> float:
    """The area under points joined by straight lines. `x` must only rise or only fall."""
    if (count := check_aligned(x=x, y=y)) < 2:
        raise ValueError(f"An area needs two points or more, but x and y have {count}.")
    across, up = _floats(x, "x"), _floats(y, "y")
    areas = np.empty(count - 1, np.result_type(across, up))
    falls = rises = False
    for start in range(0, count - 1, _CACHED_POINTS):
        points = slice(start, start + _CACHED_POINTS + 1)
        places, heights, block = across[points], up[points], areas[start : points.stop - 1]
        np.subtract(places[1:], places[:-1], out=block)
        falls = falls or bool((block < 0).any())
        rises = rises or not (block <= 0).all()
        block *= heights[1:] + heights[:-1]
        block *= 0.5
    if falls and rises:
        widths = np.diff(across)
        row = max(int((widths < 0).argmax()), int((widths <= 0).argmin())) + 1
        raise RowError("x", row, "the values turn back here. Sort the points by x first.")
    return (-1 if falls else 1) * float(areas.sum())


def _floats(values: Any, name: str) -> NDArray[Any]:
    """Sums and differences of integers would wrap around."""
    array = as_numbers(values, name)
    return array if array.dtype.kind == "f" else array.astype(np.float64)
