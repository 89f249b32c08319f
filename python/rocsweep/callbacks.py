"""Exact evaluation metrics for LightGBM and XGBoost, which drive their early stopping.

Neither library is imported here. One object serves a library's native interface and its
scikit-learn one.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import FrameType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rocsweep import _columns, metrics
from rocsweep._errors import listed
from rocsweep._groups import Weighting, check_weighting, group_auc_score
from rocsweep._labels import Labels

__all__ = ["LightGBMMetric", "XGBoostMetric"]

Name = Literal["roc_auc", "average_precision", "ks", "group_auc"]

# XGBoost minimizes a metric unless its name starts with "auc", "pre" or a few others. These names
# make early stopping go the right way unasked, and don't clash with its built-in ones.
_XGBOOST_NAMES = {
    "roc_auc": "auc_roc",
    "average_precision": "precision_average",
    "ks": "prefer_high_ks",
    "group_auc": "auc_group",
}


class _Metric:
    def __init__(
        self,
        name: Name = "roc_auc",
        *,
        groups: Sequence[tuple[Any, Any]] = (),
        weighting: Weighting = "rows",
    ) -> None:
        """`name` is "roc_auc", "average_precision", "ks" or "group_auc".

        For "group_auc", `groups` holds a pair (labels, keys) for each evaluation set, in any order:
        the libraries pass no keys to a metric, so a set is recognized by its labels. Without
        `groups`, the set's own query groups are used. `weighting` is that of `group_auc_score`.
        """
        if name not in _XGBOOST_NAMES:
            raise ValueError(f"There is no metric {name!r}. Choose from {list(_XGBOOST_NAMES)}.")
        if not isinstance(groups, (list, tuple)) or any(
            not isinstance(pair, (list, tuple)) or len(pair) != 2 for pair in groups
        ):
            raise TypeError("groups must be a list of (labels, keys) pairs, one for each set.")
        if groups and name != "group_auc":
            raise ValueError(f"groups is for 'group_auc', and would not change {name!r}.")
        check_weighting(weighting, name)
        self.name, self.weighting = name, weighting
        self._sets = [_read_set(labels, keys) for labels, keys in groups]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _value(self, labels: Any, scores: Any, weights: Any, query_sizes: Any) -> float:
        if np.ndim(scores) != 1:
            raise ValueError(f"{self!r} is for two classes, but the model has several outputs.")
        labels = _positives(labels)
        if self.name == "group_auc":
            keys = self._keys(labels, query_sizes)
            return group_auc_score(
                labels, scores, keys, weighting=self.weighting, sample_weight=weights
            )
        if self.name == "ks":
            return metrics.ks_score(labels, scores, sample_weight=weights)
        if self.name == "roc_auc":
            return float(metrics.roc_auc_score(labels, scores, sample_weight=weights))
        return float(metrics.average_precision_score(labels, scores, sample_weight=weights))

    def _keys(self, positive: NDArray[np.bool_], query_sizes: Any) -> NDArray[Any]:
        if not self._sets and query_sizes is not None:
            return np.repeat(np.arange(len(query_sizes), dtype=np.uint32), query_sizes)
        found = [keys for theirs, keys in self._sets if np.array_equal(theirs, positive)]
        if not found:
            raise ValueError(
                f"No groups are known for the evaluation set of {len(positive):,} rows. Pass"
                " groups=[(labels, keys), ...] with a pair for every set that is evaluated. The"
                " folds of a cv need query groups instead."
            )
        if not all(np.array_equal(found[0], keys) for keys in found[1:]):
            raise ValueError(
                "Two evaluation sets have the same labels in the same order but different groups,"
                " so they cannot be told apart. Shuffle the rows of one."
            )
        return found[0]


def _positives(labels: Any) -> NDArray[np.bool_]:
    """The rows of the greater class, which is the one that both libraries score."""
    column = Labels.read(labels, "labels")
    classes = column.first_labels(3)
    if len(classes) > 2:
        raise ValueError(
            f"The labels include {listed(classes)}, but these metrics need two classes. Soft and"
            " graded labels must be cut at a threshold first."
        )
    if classes in ([0], [-1]):
        return np.zeros(len(column.array), np.bool_)
    return np.asarray(column.array == column.code(max(classes)))


def _read_set(labels: Any, keys: Any) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    """The keys become codes, which are quicker."""
    if not _columns.check_aligned(labels=labels, keys=keys):
        raise ValueError("groups holds a set with no rows.")
    return _positives(labels), Labels.read(keys, "keys").coded().array


class LightGBMMetric(_Metric):
    """For `lightgbm.train(feval=...)`, `lightgbm.cv` and `LGBMClassifier.fit(eval_metric=...)`.

    LightGBM stops when any metric stalls, so set its `metric` to "None" to stop on this one alone.
    """

    def __call__(
        self, first: Any, second: Any, weights: Any = None, query_sizes: Any = None
    ) -> tuple[str, float, bool]:
        labels, scores = first, second
        if hasattr(second, "get_label"):  # the native interface passes (scores, Dataset)
            labels, scores = second.get_label(), first
            weights, query_sizes = second.get_weight(), second.get_group()
        return self.name, self._value(labels, scores, weights, query_sizes), True


class XGBoostMetric(_Metric):
    """For `xgboost.train(custom_metric=...)`, `xgboost.cv` and `XGBClassifier(eval_metric=...)`.

    XGBoost logs it under `__name__`, from which it knows that higher is better.
    """

    @property
    def __name__(self) -> str:
        return _XGBOOST_NAMES[self.name]

    def __call__(
        self, first: Any, second: Any, sample_weight: Any = None
    ) -> float | tuple[str, float]:
        if not hasattr(second, "get_label"):  # the scikit-learn interface passes (labels, scores)
            _refuse_ranker(sys._getframe(1))
            return self._value(first, second, sample_weight, None)
        weights, starts = second.get_weight(), second.get_uint_info("group_ptr")
        query_sizes = np.diff(starts) if len(starts) else None
        if query_sizes is not None and len(weights) == len(query_sizes):
            weights = np.repeat(weights, query_sizes)  # there, XGBoost weights whole queries
        weights = weights if len(weights) else None
        return self.__name__, self._value(second.get_label(), first, weights, query_sizes)


def _refuse_ranker(caller: FrameType) -> None:
    """Only the calling frame tells one query's rows from a whole set's."""
    if (caller.f_globals.get("__name__"), caller.f_code.co_name) == ("xgboost.sklearn", "task"):
        raise ValueError(
            "XGBRanker would average this metric over single queries, and count a query of one row"
            " as perfect. Use xgboost.train(custom_metric=...), which evaluates whole sets."
        )
