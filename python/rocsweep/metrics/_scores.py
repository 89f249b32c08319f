"""The functions that give one number. None of them builds a curve."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from rocsweep import _core
from rocsweep._base.errors import warn_undefined
from rocsweep._input.columns import as_column, as_numbers
from rocsweep._input.labels import Classes, Labels
from rocsweep.metrics._arguments import (
    AVERAGES,
    check_choice,
    check_max_fpr,
    check_pos_label,
    check_rows,
    check_some_weight,
)
from rocsweep.metrics._binary import quick, read_labels
from rocsweep.metrics._metric import Metric
from rocsweep.metrics._multiclass import multiclass_auc, one_vs_rest
from rocsweep.metrics._multilabel import matrix, multilabel, read_any, width

if TYPE_CHECKING:
    from rocsweep._core import _Floats

type Average = Literal["micro", "macro", "samples", "weighted"]
type MultiClass = Literal["raise", "ovr", "ovo"]


@overload
def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: Average = ...,
    sample_weight: Any = ...,
    max_fpr: float | None = ...,
    multi_class: MultiClass = ...,
    labels: Any = ...,
    pos_label: Any = ...,
) -> float: ...
@overload
def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: None,
    sample_weight: Any = ...,
    max_fpr: float | None = ...,
    multi_class: MultiClass = ...,
    labels: Any = ...,
    pos_label: Any = ...,
) -> float | _Floats: ...
def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: Average | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: MultiClass = "raise",
    labels: Any = None,
    pos_label: Any = None,
) -> float | _Floats:
    """The area under the ROC curve: the chance that a positive outscores a negative, ties half.

    Args:
        y_true: A column of labels, or a 0/1 matrix with a column for each label.
        y_score: A column of scores, higher for positives; or a column for each class or label.
        average: For several score columns: "macro" (their plain mean), "weighted" (by their
            positives), "micro" (all cells pooled), "samples" (the mean over rows), or None for
            an array.
        sample_weight: A weight of zero or more for each row.
        max_fpr: Take the area up to this false positive rate, scaled so that chance is 0.5.
        multi_class: "ovr" (each class against the rest) or "ovo" (each pair of classes).
            Multiclass scores need one of them, and must be probabilities.
        labels: The sorted classes of the score columns, where `y_true` lacks some.
        pos_label: The positive one of two labels. By default, the greater.

    With one class only, the result is NaN and there is a warning.
    """
    if max_fpr is labels is pos_label is None and average == "macro" and multi_class == "raise":
        value = quick("auc", y_true, y_score, sample_weight)
        if value is not None:
            return value
    check_choice("average", average, AVERAGES)
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    check_pos_label(pos_label)
    if labels is not None:
        labels = as_column(labels, "labels", keep_codes=True)
    metric = Metric("auc", check_max_fpr(max_fpr))
    weights = check_rows(y_true, y_score, sample_weight)
    truth, scores = read_any(y_true, "y_true", keep_codes=True), read_any(y_score, "y_score")
    if width(truth) > 1 or width(scores) > 2:
        _refuse_pos_label(pos_label)
        if width(truth) > 1:
            return multilabel(metric, truth, scores, weights, average)
        return multiclass_auc(metric, truth, scores, weights, average, multi_class, labels)
    return _of_one_column(metric, Classes(pos_label, "greater"), truth, scores, weights)


@overload
def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: Average = ...,
    pos_label: Any = ...,
    sample_weight: Any = ...,
) -> float: ...
@overload
def average_precision_score(
    y_true: Any, y_score: Any, *, average: None, pos_label: Any = ..., sample_weight: Any = ...
) -> float | _Floats: ...
def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: Average | None = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
) -> float | _Floats:
    """The precision at each distinct score, weighted by the recall gained there.

    The arguments are those of `roc_auc_score`, except that the positive label is 1 by default,
    and that multiclass scores are judged one against the rest and need not be probabilities.
    With no positives, the result is 0 and there is a warning.
    """
    if type(pos_label) is int and pos_label == 1 and average == "macro":
        value = quick("average_precision", y_true, y_score, sample_weight)
        if value is not None:
            return value
    check_choice("average", average, AVERAGES)
    check_pos_label(pos_label)
    if pos_label is None:
        raise ValueError("pos_label must be a label, not None. Leave it out to use 1.")
    metric = Metric("average_precision")
    weights = check_rows(y_true, y_score, sample_weight)
    truth, scores = read_any(y_true, "y_true", keep_codes=True), read_any(y_score, "y_score")
    if width(truth) > 1 or width(scores) > 2:
        _refuse_pos_label(pos_label)
        if width(truth) > 1:
            return multilabel(metric, truth, scores, weights, average)
        return one_vs_rest(metric, truth, matrix(scores, "y_score"), weights, average)
    return _of_one_column(metric, Classes(pos_label), truth, scores, weights)


def _of_one_column(
    metric: Metric, classes: Classes, truth: Any, scores: Any, weights: Any
) -> float:
    labels, scores = read_labels(truth, weights), as_numbers(scores, "y_score")
    return classes.apply(labels, lambda pair: metric.of_column(pair, scores, weights))


def ks_score(
    y_true: Any, y_score: Any, *, pos_label: Any = None, sample_weight: Any = None
) -> float:
    """The Kolmogorov-Smirnov statistic: the largest |TPR - FPR| at any threshold.

    Labels {0, 1}, {-1, 1} and booleans need no `pos_label`; any other pair does.
    With one class only, the result is NaN and there is a warning.
    """
    if pos_label is None and (value := quick("ks", y_true, y_score, sample_weight)) is not None:
        return abs(value)
    weights = check_rows(y_true, y_score, sample_weight)
    scores = as_numbers(y_score, "y_score")
    value, positives, negatives = Classes(pos_label).apply(
        Labels.read(y_true, "y_true", [weights]),
        lambda pair: _core.scalar("ks", pair, scores, weights),
    )
    check_some_weight(positives + negatives)
    if positives == 0 or negatives == 0:
        warn_undefined("y_true has one class only, so its KS statistic is undefined (NaN).")
    return abs(value)


def _refuse_pos_label(pos_label: Any) -> None:
    if pos_label not in (None, 1):
        raise ValueError("pos_label applies to one score column only. Leave it out.")
