"""One column of several classes against a score column for each class."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rocsweep import _core
from rocsweep._base.errors import RowError, listed, warn
from rocsweep._input.batch import DEFAULT_NAMES
from rocsweep._input.containers import Column
from rocsweep._input.labels import Labels
from rocsweep.metrics._arguments import check_choice, check_discrete
from rocsweep.metrics._metric import Metric
from rocsweep.metrics._multilabel import averaged, matrix

if TYPE_CHECKING:
    from rocsweep._core import _Floats, _Labels


def multiclass_auc(
    metric: Metric,
    y_true: Column,
    y_score: Column,
    weights: NDArray[Any] | None,
    average: str | None,
    multi_class: str,
    labels: Any,
) -> float | _Floats:
    if metric.max_fpr is not None:
        raise ValueError("max_fpr does not apply to multiclass scores. Leave it out.")
    check_choice("multi_class", multi_class, ("ovr", "ovo"), " for three or more score columns")
    scores = matrix(y_score, "y_score")
    _check_probabilities(scores)
    averages = ("macro", "weighted", None) + (("micro",) if multi_class == "ovr" else ())
    check_choice("average", average, averages, f" with multi_class={multi_class!r}")
    if multi_class == "ovr":
        return one_vs_rest(metric, y_true, scores, weights, average, labels)
    if average is None:
        raise NotImplementedError("multi_class='ovo' needs an average: 'macro' or 'weighted'.")
    if weights is not None:
        raise ValueError("multi_class='ovo' takes no sample_weight. Use 'ovr' with weights.")
    return _one_vs_one(_column_numbers(y_true, scores.shape[1], labels), scores, average)


def one_vs_rest(
    metric: Metric,
    y_true: Column,
    scores: NDArray[Any],
    weights: NDArray[Any] | None,
    average: str | None,
    labels: Any = None,
) -> float | _Floats:
    classes = _column_numbers(y_true, scores.shape[1], labels)
    return averaged(metric, _indicators(classes, scores), scores, weights, average)


def _indicators(classes: NDArray[Any], scores: NDArray[Any]) -> _Labels:
    truth = np.zeros_like(scores, dtype=np.bool_)
    truth[np.arange(len(classes)), classes] = True
    return truth, 1, 0


def _one_vs_one(classes: NDArray[Any], scores: NDArray[Any], average: str) -> float:
    """Hand and Till's measure: the mean over pairs of classes, each judged by its own column."""
    sizes = np.bincount(classes, minlength=scores.shape[1])
    present = sizes > 0
    if (count := np.count_nonzero(present)) < 2:
        warn("y_true has one class only, so there is no pair to compare.", RuntimeWarning)
        return float("nan")
    truth = _indicators(classes, scores)
    # Where all classes weigh the same, one against the rest is the mean of its pairs.
    paired = _core.scalar_columns("auc", truth, scores, 1 / sizes[classes], None)[0][present]
    if average == "macro":
        return float(paired.mean())
    # Over the other classes j: Σ (nᵢ + nⱼ) · areaᵢⱼ = (count - 1) · nᵢ · paired + (N - nᵢ) · plain.
    plain = _core.scalar_columns("auc", truth, scores, None, None)[0][present]
    rows = np.concatenate([(count - 1) * sizes[present], len(classes) - sizes[present]])
    return float(np.average(np.concatenate([paired, plain]), weights=rows))


def _check_probabilities(scores: NDArray[Any]) -> None:
    with np.errstate(all="ignore"):
        # einsum is several times quicker on short rows, but adds in the scores' own type.
        sums = np.einsum("ij->i", scores) if scores.dtype.char in "fd" else scores.sum(axis=1)
        if np.isclose(1, [sums.min(), sums.max()]).all():
            return
        close = np.isclose(1, sums)
    row = int(close.argmin())
    try:
        blank = np.zeros(scores.shape[1], np.bool_)
        _core.validate((blank, 1, 0), [scores[row]], (None, None, None))
    except _core.BadRow as error:
        raise DEFAULT_NAMES.row_error(error).at(row) from None
    raise RowError(
        "y_score",
        row,
        f"the scores add up to {sums[row]:.8g}, not 1. Multiclass ROC AUC needs probabilities, "
        "such as those of predict_proba or a softmax.",
    )


def _column_numbers(y_true: Column, columns: int, labels: Any) -> NDArray[Any]:
    """Each row's score column. Columns follow the sorted classes, as in predict_proba."""
    truth = Labels.read(y_true, "y_true").coded()
    found = truth.values or []
    check_discrete(truth, found)
    if labels is None:
        classes = _sorted(found, "y_true")
        counted = f"y_true has {len(classes):,} classes ({listed(classes)})"
    else:
        given = Labels.read(labels, "labels")
        classes = [given.checked(row) for row in range(len(given.array))]
        if classes != _sorted(list(set(classes)), "labels"):
            raise ValueError(
                "labels must be sorted and hold each class once, with the columns of y_score "
                f"in that order. It is {listed(classes)}."
            )
        counted = f"labels has {len(classes):,} classes"
    if len(classes) != columns:
        raise ValueError(
            f"{counted}, but y_score has {columns:,} columns. Each class needs one column; "
            "roc_auc_score takes the classes from labels= where y_true lacks some."
        )
    column_of = {label: column for column, label in enumerate(classes)}
    if any(label not in column_of for label in found):
        row = truth.first_row_without(classes) or 0
        raise RowError("y_true", row, f"{listed([truth.at(row)])} is not in labels. Add it there.")
    numbers = np.array([column_of[label] for label in found], np.min_scalar_type(columns))
    return np.asarray(numbers.take(truth.array))


def _sorted(classes: list[Any], name: str) -> list[Any]:
    try:
        return sorted(classes)
    except TypeError:
        raise ValueError(f"{name} mixes types ({listed(classes)}). Use one type.") from None
