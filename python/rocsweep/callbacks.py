"""Exact evaluation metrics for LightGBM and XGBoost, which drive their early stopping.

Neither library is imported here. One object serves a library's native interface and its
scikit-learn one. They tell a metric nothing about the model or the run, so that is read from the
frames that call it.
"""

import json
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocsweep._base.optional import require
from rocsweep._input.alignment import check_aligned
from rocsweep._input.batch import Batch
from rocsweep._input.columns import as_numbers
from rocsweep._input.labels import Classes, Labels
from rocsweep._results.figures import Weighting
from rocsweep._selection import SELECTABLE, figure_named, objective

__all__ = ["LightGBMMetric", "XGBoostMetric"]

# A figure is logged under its own name, unless that clashes with a library's built-in metric.
_LOGGED_AS = {"auc": "roc_auc", "gauc": "group_auc"}

# XGBoost minimizes a metric unless its name starts with "auc", "pre" or a few others.
_XGBOOST_NAMES = {
    "roc_auc": "auc_roc",
    "average_precision": "precision_average",
    "group_auc": "auc_group",
}

# These objectives predict a class, where the others predict a score.
_XGBOOST_DECISIONS = ("multi:softmax", "binary:hinge")
_LIGHTGBM_CUSTOM = ("none", "custom")


class _Metric:
    def __init__(
        self,
        name: str = "roc_auc",
        *,
        groups: Sequence[tuple[Any, Any]] = (),
        weighting: Weighting = "rows",
    ) -> None:
        """`name` is that of a figure of `Report`, such as "auc", "ks" or "log_loss".

        For "group_auc", `groups` holds a pair (labels, keys) for each evaluation set, in any order:
        the libraries pass no keys to a metric, so a set is recognized by its labels. Without
        `groups`, the set's own query groups are used. `weighting` is that of `group_auc_score`.
        """
        figure = figure_named(name, weighting)
        if not isinstance(groups, (list, tuple)) or any(
            not isinstance(pair, (list, tuple)) or len(pair) != 2 for pair in groups
        ):
            raise TypeError("groups must be a list of (labels, keys) pairs, one for each set.")
        if groups and figure.needs != "groups":
            raise ValueError(f"groups is for 'group_auc', and would not change {name!r}.")
        self.name, self.weighting = _LOGGED_AS.get(name, name), weighting
        self._sets = [_read_set(labels, keys) for labels, keys in groups]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @property
    def _is_gain(self) -> bool:
        return SELECTABLE[self.name].better == "higher"

    @property
    def _title(self) -> str:
        return self.name + "_error" * (SELECTABLE[self.name].better == "nearer 1")

    def _value(self, labels: Any, scores: Any, weights: Any, query_sizes: Any) -> float:
        figure, scores = SELECTABLE[self.name], self._one_column(scores, len(labels))
        check_aligned(labels=labels, weights=weights)
        weights = None if weights is None else as_numbers(weights, "weights")
        column = Labels.read(labels, "labels")
        # Both libraries score the greater class.
        is_positive, _ = Classes(policy="greater").positive_rows(column._replace(amounts=[weights]))
        keys = self._keys(column, query_sizes) if figure.needs == "groups" else None
        return objective(figure, Batch(is_positive, [scores], weights, groups=keys), self.weighting)

    def _refuse_margins(self) -> None:
        """Margins may well lie in [0, 1], and would then pass for probabilities."""
        if SELECTABLE[self.name].needs == "probabilities":
            raise ValueError(
                f"{self.name} needs probabilities, but this objective gives a metric its margins."
                ' Use a built-in objective that predicts probabilities, or a figure such as "auc".'
            )

    def _one_column(self, scores: Any, rows: int) -> Any:
        """Two outputs that add up to 1 are the probabilities of the two classes."""
        if np.ndim(scores) == 1:
            return scores
        if np.shape(scores) == (rows, 2):
            first, second = np.asarray(scores).T
            if (np.abs(first + second - 1) < 1e-6).all():
                return second
        raise ValueError(
            f"{self!r} is for two classes, but the model has several outputs that are not the"
            " probabilities of two classes. Use a binary objective."
        )

    def _keys(self, labels: Labels, query_sizes: Any) -> NDArray[Any]:
        if not self._sets and query_sizes is not None:
            return np.repeat(np.arange(len(query_sizes), dtype=np.uint32), query_sizes)
        ranks = _ranks(labels)
        found = [keys for theirs, keys in self._sets if np.array_equal(theirs, ranks)]
        if not found:
            raise ValueError(
                f"No groups are known for the evaluation set of {len(ranks):,} rows. Pass"
                " groups=[(labels, keys), ...] with a pair for every set that is evaluated. The"
                " folds of a cv need query groups instead."
            )
        if not all(np.array_equal(found[0], keys) for keys in found[1:]):
            raise ValueError(
                "Two evaluation sets have the same labels in the same order but different groups,"
                " so they cannot be told apart. Shuffle the rows of one."
            )
        return found[0]

    def _log_name(self, usual: str, evaluation: dict[str, Any] | None) -> str:
        """Both libraries mix the values of one name, so a set's later group AUCs take others."""
        if self.name != "group_auc" or evaluation is None:
            return usual
        # Kept among the evaluation's own variables, the names are forgotten when it ends.
        names = evaluation.setdefault(f"rocsweep names of {evaluation.get('evname')}", {})
        name = f"{usual}_{self.weighting}" if names else usual
        if name in names.values():
            name = f"{name}_{len(names) + 1}"
        return str(names.setdefault(self, name))


def _variables_of(module: str, function: str) -> dict[str, Any] | None:
    """The local variables of that function, if the current call came through it."""
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
        if frame.f_code.co_name == function and frame.f_globals.get("__name__") == module:
            return frame.f_locals
    return None


def _ranks(column: Labels) -> NDArray[Any]:
    """Each label's place in their order, which stays the same when a library encodes them."""
    classes = column.first_labels(3)
    if len(classes) <= 2:
        return np.asarray(column.array != column.code(min(classes)))
    coded = column.coded()
    return np.asarray(np.argsort(np.argsort(coded.values or []))[coded.array])


def _read_set(labels: Any, keys: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """The ranks of a set's labels, and its keys as codes, which are quicker to group by."""
    if not check_aligned(labels=labels, keys=keys):
        raise ValueError("groups holds a set with no rows.")
    return _ranks(Labels.read(labels, "labels")), Labels.read(keys, "keys").coded().array


class LightGBMMetric(_Metric):
    """For `lightgbm.train(feval=...)`, `lightgbm.cv` and `LGBMClassifier.fit(eval_metric=...)`.

    LightGBM stops when any metric stalls, so set its `metric` to "None" to stop on this one alone.
    """

    def __call__(
        self, first: Any, second: Any, weights: Any = None, query_sizes: Any = None
    ) -> tuple[str, float, bool]:
        worker = _variables_of("lightgbm.dask", "_train_part")
        if worker is not None and worker["num_machines"] > 1:
            raise _distributed("LightGBM would log this metric for one worker's rows")
        labels, scores = first, second
        if hasattr(second, "get_label"):  # The native interface passes (scores, Dataset).
            labels, scores = second.get_label(), first
            weights, query_sizes = second.get_weight(), second.get_group()
        if np.shape(scores) == (2 * len(labels),):  # LightGBM 3 puts one class after the other.
            scores = np.reshape(scores, (2, -1)).T
        evaluation = _variables_of("lightgbm.basic", "__inner_eval")
        if (
            evaluation is not None
            and evaluation["self"].params.get("objective") in _LIGHTGBM_CUSTOM
        ):
            self._refuse_margins()
        name = self._log_name(self._title, evaluation)
        return name, self._value(labels, scores, weights, query_sizes), self._is_gain


class XGBoostMetric(_Metric):
    """For `xgboost.train(custom_metric=...)`, `xgboost.cv` and `XGBClassifier(eval_metric=...)`.

    XGBoost logs it under `__name__`, from which it knows whether higher is better.
    """

    @property
    def __name__(self) -> str:
        return _XGBOOST_NAMES.get(self.name, "prefer_high_" * self._is_gain + self._title)

    def __call__(
        self, first: Any, second: Any, sample_weight: Any = None
    ) -> float | tuple[str, float]:
        _refuse_ranker()
        evaluation = _variables_of("xgboost.core", "eval_set")
        if evaluation is not None:
            _check_xgboost()
        if not hasattr(second, "get_label"):  # The scikit-learn interface passes (labels, scores).
            return self._value(first, self._scores(second, evaluation), sample_weight, None)
        weights, starts = second.get_weight(), second.get_uint_info("group_ptr")
        query_sizes = np.diff(starts) if len(starts) else None
        if query_sizes is not None and len(weights) == len(query_sizes):
            # With query groups, XGBoost gives one weight to each query.
            weights = np.repeat(weights, query_sizes)
        if not len(weights):
            _refuse_lost_weights()
            weights = None
        scores = self._scores(first, evaluation)
        value = self._value(second.get_label(), scores, weights, query_sizes)
        return self._log_name(self.__name__, evaluation), value

    def _scores(self, predictions: Any, evaluation: dict[str, Any] | None) -> Any:
        """Where XGBoost predicts classes, the margins behind them are what ranks the rows."""
        if evaluation is None:
            return predictions
        booster, matrix = evaluation["self"], evaluation["dmat"]
        objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
        if not evaluation["output_margin"]:
            if objective not in _XGBOOST_DECISIONS:
                return predictions
            if np.array_equal(predictions, booster.predict(matrix)):
                predictions = booster.predict(matrix, output_margin=True)
            elif np.isin(predictions, (0, 1)).all():
                raise ValueError(
                    f"{objective} predicts classes, which rank no rows. Pass its predictions to the"
                    " metric unchanged, or use binary:logistic."
                )
        self._refuse_margins()
        if objective.startswith("multi:") and np.shape(predictions)[1:] == (2,):
            return np.subtract(predictions[:, 1], predictions[:, 0], dtype=np.float64)
        return predictions


def _check_xgboost() -> None:
    # XGBoost 1 stops early at the lowest KS or AP, and ignores sample_weight_eval_set.
    xgboost = require("xgboost", "XGBoostMetric")
    if xgboost.collective.get_world_size() > 1:
        raise _distributed("XGBoost would log the mean of the workers' values")


def _refuse_lost_weights() -> None:
    """A fold has no weights, so the rows that it was cut from must all weigh the same."""
    run = _variables_of("xgboost.training", "cv")
    if run is not None and len(np.unique(run["dtrain"].get_weight())) > 1:
        raise ValueError(
            "xgboost.cv drops the weights of query groups from its folds, so this metric would be"
            " unweighted. Build each fold's DMatrix yourself, and call xgboost.train on it."
        )


def _distributed(fault: str) -> ValueError:
    return ValueError(
        f"In distributed training, {fault}, which is not the metric of all rows. Train with a"
        " built-in metric, then evaluate the predictions with rocsweep.evaluate or merged sweeps."
    )


def _refuse_ranker() -> None:
    """Only the calling frame tells one query's rows from a whole set's."""
    if _variables_of("xgboost.sklearn", "task") is not None:
        raise ValueError(
            "XGBRanker would average this metric over single queries, and count a query of one row"
            " as perfect. Use xgboost.train(custom_metric=...), which evaluates whole sets."
        )
