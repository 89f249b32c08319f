"""Scorers for scikit-learn's `scoring=`. Pickles name this module and its functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rocsweep import metrics
from rocsweep._base.optional import require
from rocsweep._input.batch import Batch
from rocsweep._input.columns import as_numbers
from rocsweep._input.labels import Classes, Labels
from rocsweep._results.figures import Weighting
from rocsweep._selection import SELECTABLE, figure_named, objective

_RANKING = ("decision_function", "predict_proba")
_MULTICLASS = {
    "roc_auc_ovr": {"multi_class": "ovr"},
    "roc_auc_ovo": {"multi_class": "ovo"},
    "roc_auc_ovr_weighted": {"multi_class": "ovr", "average": "weighted"},
    "roc_auc_ovo_weighted": {"multi_class": "ovo", "average": "weighted"},
}
NAMES = (*SELECTABLE, *_MULTICLASS)

# These take `positive`, not `pos_label`, by which scikit-learn would pick the estimator's column.
# So all our scorers in one search can share the greater class's column, and turn it round here.


def figure(
    y_true: Any, y_score: Any, *, name: str, sample_weight: Any = None, positive: Any = None
) -> float:
    return objective(SELECTABLE[name], _binary(name, y_true, y_score, positive, sample_weight))


def roc_auc(y_true: Any, y_score: Any, *, sample_weight: Any = None, positive: Any = None) -> float:
    # Equal dimensions mean two columns, or a matrix of labels beside one of scores.
    if positive is None and np.ndim(y_true) == np.ndim(y_score):
        return float(metrics.roc_auc_score(y_true, y_score, sample_weight=sample_weight))
    return figure(y_true, y_score, name="auc", sample_weight=sample_weight, positive=positive)


def gini(y_true: Any, y_score: Any, *, sample_weight: Any = None, positive: Any = None) -> float:
    return 2 * roc_auc(y_true, y_score, sample_weight=sample_weight, positive=positive) - 1


def ks(y_true: Any, y_score: Any, *, sample_weight: Any = None, positive: Any = None) -> float:
    return figure(y_true, y_score, name="ks", sample_weight=sample_weight, positive=positive)


def average_precision(
    y_true: Any, y_score: Any, *, sample_weight: Any = None, positive: Any = None
) -> float:
    if np.ndim(y_score) == 1:
        batch = _binary("average_precision", y_true, y_score, positive, sample_weight)
        y_true, [y_score] = batch.labels, batch.scores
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
    batch = _binary("gauc", y_true, y_score, positive, sample_weight)
    return objective(SELECTABLE["gauc"], batch._replace(groups=group), weighting)


def _binary(name: str, y_true: Any, y_score: Any, pos_label: Any, weights: Any) -> Batch:
    """Boolean labels, and scores that rise with the positive class."""
    if np.ndim(y_score) != 1:
        raise ValueError("this scorer is for two classes; for more, use roc_auc_ovr or roc_auc_ovo")
    labels, wanted = Labels.read(y_true, "y_true"), SELECTABLE[name]
    classes = Classes(pos_label, "greater" if wanted.is_symmetric else "named")
    is_positive, is_lesser = classes.positive_rows(labels)
    if wanted.needs == "probabilities" and len(labels.first_two()) < 2:
        raise ValueError(f"{name} needs both classes in y_true, to tell whose probability it has.")
    if is_lesser:
        y_score = as_numbers(y_score, "y_score")
        if wanted.needs == "probabilities":
            y_score = 1 - y_score.astype(np.float64)
        else:  # Predicted labels may be booleans or unsigned, which cannot be negated.
            y_score = -y_score if y_score.dtype.kind == "f" else ~y_score
    return Batch(is_positive, [y_score], weights)


# These take more than one column of two classes, or did when their scorers were pickled.
_OWN_FUNCTIONS: dict[str, Callable[..., float]] = {
    "auc": roc_auc,
    "gini": gini,
    "ks": ks,
    "average_precision": average_precision,
    "gauc": group_auc,
}


def scorer(name: str, *, pos_label: Any = None, weighting: Weighting = "rows") -> Any:
    """A scorer for `cross_val_score`, `GridSearchCV` and the like. Higher is better.

    `name` is that of a figure of `Report`, such as "auc", "ks" or "log_loss"; or for more than two
    classes "roc_auc_ovr" or "roc_auc_ovo", each also with "_weighted". Losses are negated, and
    "pcoc" gives -|PCOC - 1|. A figure that depends on which class is positive needs `pos_label`,
    unless the labels are 0/1, -1/1 or booleans. `weighting` is that of `group_auc_score`.
    """
    require("sklearn", "scorer")
    from rocsweep._scorer_class import Scorer

    if name in _MULTICLASS:
        if pos_label is not None or weighting != "rows":
            raise ValueError(f"{name} takes each class in turn, with no pos_label or weighting")
        return Scorer(metrics.roc_auc_score, 1, dict(_MULTICLASS[name]), "predict_proba")
    if name not in NAMES:
        raise ValueError(f"there is no scorer {name!r}; choose from {', '.join(NAMES)}")
    wanted = figure_named(name, weighting)
    options = {} if pos_label is None else {"positive": pos_label}
    options |= {} if weighting == "rows" else {"weighting": weighting}
    options |= {} if wanted.name in _OWN_FUNCTIONS else {"name": wanted.name}
    return Scorer(
        _OWN_FUNCTIONS.get(wanted.name, figure),
        1 if wanted.better == "higher" else -1,
        options,
        "predict_proba" if wanted.needs == "probabilities" else _RANKING,
    )
