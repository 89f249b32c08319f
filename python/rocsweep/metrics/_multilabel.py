"""A matrix of labels against a matrix of scores, and the ways to average over them."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from rocsweep import _core
from rocsweep._base.errors import RowError, listed
from rocsweep._input.batch import DEFAULT_NAMES
from rocsweep._input.columns import CORE_TYPES, as_numbers, refuse_nulls
from rocsweep._input.containers import Column, frame_columns, unpack
from rocsweep._input.exact import to_core_type
from rocsweep._input.labels import Classes, Labels
from rocsweep.metrics._arguments import check_discrete, check_some_weight
from rocsweep.metrics._metric import Metric

if TYPE_CHECKING:
    from rocsweep._core import _Floats, _Labels


def read_any(values: Any, name: str, *, keep_codes: bool = False) -> Column:
    """A column or a matrix. A table's columns take one type, which must hold them all exactly."""
    columns = frame_columns(values)
    if columns is None or len(columns) < 2:
        return unpack(values, name, keep_codes=keep_codes)
    arrays = [as_numbers(column, name) for column in columns]
    stacked = np.stack(arrays)
    wide = [a for a in arrays if a.dtype.kind in "iu" and a.dtype.itemsize == 8]
    if stacked.dtype.kind == "f" and any(a.max() > 2**53 or a.min() < -(2**53) for a in wide):
        stacked = np.stack([array.astype(object) for array in arrays])
    return Column(stacked.T)


def width(column: Column) -> int:
    data = column.data
    return data.shape[1] if isinstance(data, np.ndarray) and data.ndim == 2 else 1


def matrix(column: Column, name: str) -> NDArray[Any]:
    refuse_nulls(column.nulls, name)
    data: NDArray[Any] = column.data
    if data.dtype in CORE_TYPES:
        return data
    try:
        return to_core_type(data.ravel(), name).reshape(data.shape)
    except RowError as error:
        raise _in_matrix(error, data.shape[1]) from None


def multilabel(
    metric: Metric, y_true: Column, y_score: Column, weights: NDArray[Any] | None, average: Any
) -> float | _Floats:
    if width(y_true) != width(y_score):
        raise ValueError(
            f"y_true has {width(y_true)} columns and y_score has {width(y_score)}. "
            "Each label needs a score column of its own."
        )
    truth = matrix(y_true, "y_true")
    cells = Labels(truth.ravel("K"), None, "y_true")
    try:
        check_discrete(cells, found := cells.first_two())
        # As in scikit-learn, average precision takes two other values as two negatives.
        has_none = metric.name != "auc" and 1 not in found and len(cells.first_labels(3)) < 3
        classes = Classes(None if metric.name == "auc" else 1)
        label = None if has_none else classes.resolve(cells)[1]
    except RowError:
        raise _not_indicators(truth) from None
    negative = None if label is None else int(label)
    return averaged(metric, (truth, 1, negative), matrix(y_score, "y_score"), weights, average)


def averaged(
    metric: Metric,
    labels: _Labels,
    scores: NDArray[Any],
    weights: NDArray[Any] | None,
    average: str | None,
) -> float | _Floats:
    try:
        if average == "micro":
            return _pooled(metric, labels, scores, weights)
        if average == "samples":
            return _by_row(metric, labels, scores, weights)
        values, positives = metric.of_columns(labels, scores, weights, "Label column")
    except _core.BadRow:
        raise _first_bad_row(labels, scores, weights) from None
    if average is None:
        return values
    return _mean(values, positives if average == "weighted" else None)


def _pooled(
    metric: Metric, labels: _Labels, scores: NDArray[Any], weights: NDArray[Any] | None
) -> float:
    by_column = labels[0].flags.f_contiguous and scores.flags.f_contiguous
    order: Literal["C", "F"] = "F" if by_column else "C"
    if weights is not None:
        weights = np.broadcast_to(weights[:, None], scores.shape).ravel(order)
    return metric.of_column((labels[0].ravel(order), *labels[1:]), scores.ravel(order), weights)


def _by_row(
    metric: Metric, labels: _Labels, scores: NDArray[Any], weights: NDArray[Any] | None
) -> float:
    if weights is not None:
        # These weights enter only the mean, so the sweep won't check them.
        blank = np.zeros(len(weights), np.bool_)
        check_some_weight(_core.validate((blank, 1, 0), [blank], (weights, None, None)))
    values, _ = metric.of_columns((labels[0].T, *labels[1:]), scores.T, None, "Row")
    return _mean(values, weights)


def _mean(values: _Floats, weights: NDArray[Any] | None) -> float:
    """The mean of the values that have weight, so that an undefined one without any is harmless."""
    if weights is None:
        return float(values.mean())
    counted = weights > 0
    if not counted.any():
        return 0.0
    shares = weights[counted].astype(np.float64)
    return float(np.average(values[counted], weights=shares / shares.max()))


def _first_bad_row(
    labels: _Labels, scores: NDArray[Any], weights: NDArray[Any] | None
) -> ValueError:
    """Columns fail in any order. Checking the cells row by row shows which row is the first."""
    each = None if weights is None else np.repeat(weights, scores.shape[1])
    try:
        _core.validate((labels[0].ravel(), *labels[1:]), [scores.ravel()], (each, None, None))
    except _core.BadRow as error:
        if error.args[3] == "unknown":
            return _not_indicators(labels[0])
        return _in_matrix(DEFAULT_NAMES.row_error(error), scores.shape[1])
    return ValueError("The arrays changed while they were read. Pass copies of them.")


def _not_indicators(truth: NDArray[Any]) -> ValueError:
    try:
        found = Labels(truth.ravel(), None, "y_true").first_labels(7)
    except RowError as error:
        return _in_matrix(error, truth.shape[1])
    return ValueError(
        f"y_true is a matrix with the values {listed(found)}. A matrix of labels must hold "
        "1 where a row has the label, and 0 elsewhere."
    )


def _in_matrix(error: RowError, columns: int) -> RowError:
    return error.at(error.row // columns)
