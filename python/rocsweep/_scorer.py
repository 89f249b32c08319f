"""Scorers for scikit-learn's `scoring=`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rocsweep import metrics
from rocsweep._base.optional import require
from rocsweep._engine.groups import Weighting, check_weighting, group_auc_score
from rocsweep._input.columns import as_numbers
from rocsweep._input.labels import Labels

_RANKING = ("decision_function", "predict_proba")
_MULTICLASS = {
    "roc_auc_ovr": {"multi_class": "ovr"},
    "roc_auc_ovo": {"multi_class": "ovo"},
    "roc_auc_ovr_weighted": {"multi_class": "ovr", "average": "weighted"},
    "roc_auc_ovo_weighted": {"multi_class": "ovo", "average": "weighted"},
}

# These take `positive`, not `pos_label`, by which scikit-learn would pick the estimator's column.
# So all our scorers in one search can share the greater class's column, and turn it round here.


def roc_auc(y_true: Any, y_score: Any, *, sample_weight: Any = None, positive: Any = None) -> float:
    if positive is not None or (np.ndim(y_score) == 2 and np.ndim(y_true) == 1):
        y_true, y_score = _binary(y_true, y_score, positive)
    return float(metrics.roc_auc_score(y_true, y_score, sample_weight=sample_weight))


def gini(y_true: Any, y_score: Any, *, sample_weight: Any = None, positive: Any = None) -> float:
    return 2 * roc_auc(y_true, y_score, sample_weight=sample_weight, positive=positive) - 1


def ks(y_true: Any, y_score: Any, *, sample_weight: Any = None, positive: Any = None) -> float:
    return metrics.ks_score(*_binary(y_true, y_score, positive), sample_weight=sample_weight)


def average_precision(
    y_true: Any, y_score: Any, *, sample_weight: Any = None, positive: Any = None
) -> float:
    if np.ndim(y_score) == 1:
        y_true, y_score = _binary(y_true, y_score, positive, symmetric=False)
    return float(metrics.average_precision_score(y_true, y_score, sample_weight=sample_weight))


def group_auc(
    y_true: Any,
    y_score: Any,
    *,
    group: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    weighting: Weighting = "rows",
) -> float:
    if group is None:
        raise ValueError(
            "the group_auc scorer received no groups. Enable scikit-learn's metadata routing, call"
            " set_score_request(group=True) on the scorer, and pass group= to the search."
        )
    labels, scores = _binary(y_true, y_score, positive)
    return group_auc_score(labels, scores, group, weighting=weighting, sample_weight=sample_weight)


def _binary(y_true: Any, y_score: Any, positive: Any, symmetric: bool = True) -> tuple[Any, Any]:
    """Boolean labels, and scores that rise with the positive class.

    A `symmetric` metric is the same whichever class is positive, and so needs none named.
    """
    codes, classes, *_ = Labels.read(y_true, "y_true").coded()
    if not classes or len(classes) > 2 or np.ndim(y_score) != 1:
        raise ValueError("this scorer is for two classes; for more, use roc_auc_ovr or roc_auc_ovo")
    if positive is None:
        if not symmetric and not (set(classes) <= {0, 1} or set(classes) <= {-1, 1}):
            raise ValueError(
                f"the labels are {classes}, so name the positive one: scorer(..., pos_label=...)"
            )
        positive = max(classes) if symmetric else 1
    if positive not in classes:
        if len(classes) == 2:
            raise ValueError(f"pos_label={positive!r} is not one of the labels, {classes}")
        return np.zeros(len(codes), dtype=bool), y_score
    if positive != max(classes):
        y_score = as_numbers(y_score, "y_score")
        # Predicted labels may be booleans or unsigned, which have no negative.
        y_score = -y_score if y_score.dtype.kind == "f" else ~y_score
    return codes == classes.index(positive), y_score


_BINARY: dict[str, Callable[..., float]] = {
    metric.__name__: metric for metric in (roc_auc, average_precision, ks, gini, group_auc)
}
NAMES = (*_BINARY, *_MULTICLASS)


def scorer(name: str, *, pos_label: Any = None, weighting: Weighting = "rows") -> Any:
    """A scorer for `cross_val_score`, `GridSearchCV` and the like. Higher is better.

    `name` is "roc_auc", "average_precision", "ks", "gini" or "group_auc", or for more than two
    classes "roc_auc_ovr" or "roc_auc_ovo", each also with "_weighted". Only "average_precision"
    depends on which class is positive: for labels other than 0/1, -1/1 and booleans it needs
    `pos_label`. `weighting` is that of `group_auc_score`.
    """
    require("sklearn", "scorer")
    from rocsweep._scorer_class import Scorer

    if name not in NAMES:
        raise ValueError(f"there is no scorer {name!r}; choose from {', '.join(NAMES)}")
    check_weighting(weighting, name)
    if name in _BINARY:
        options = {} if pos_label is None else {"positive": pos_label}
        options |= {} if weighting == "rows" else {"weighting": weighting}
        return Scorer(_BINARY[name], 1, options, _RANKING)
    if pos_label is not None:
        raise ValueError(f"{name} treats each class as positive in turn, so it takes no pos_label")
    return Scorer(metrics.roc_auc_score, 1, dict(_MULTICLASS[name]), "predict_proba")
