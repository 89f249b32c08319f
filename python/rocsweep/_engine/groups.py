"""Group AUC alone, as a function in scikit-learn's style."""

import math
from typing import Any

import numpy as np

from rocsweep import _core
from rocsweep._base.errors import warn_undefined
from rocsweep._input.alignment import check_aligned
from rocsweep._input.columns import as_numbers
from rocsweep._input.keys import group_keys
from rocsweep._input.labels import Classes, Labels
from rocsweep._results.figures import WEIGHTINGS, Weighting


def group_auc_score(
    y_true: Any,
    y_score: Any,
    group: Any,
    *,
    weighting: Weighting = "rows",
    pos_label: Any = None,
    sample_weight: Any = None,
) -> float:
    """The weighted mean of the AUC within each group that holds both classes.

    It is NaN, with a warning, where no group does. `evaluate(..., group=...)` also counts the
    groups that were left out.

    Args:
        group: A key such as the user: numbers or text, in any order. A row with none is left out.
        weighting: A group counts by its "rows" (impressions), its "positives" (clicks), its "pairs"
            of a positive and a negative, or once ("uniform").
    """
    check_weighting(weighting)
    check_aligned(y_true=y_true, y_score=y_score, group=group, sample_weight=sample_weight)
    scores = as_numbers(y_score, "y_score")
    if not len(scores):
        raise ValueError("Nothing to evaluate: there are no rows.")
    weights = None if sample_weight is None else as_numbers(sample_weight, "sample_weight")
    keys, ungrouped = group_keys(group, "group", only_batch=True)
    if ungrouped is not None:
        weights = ~ungrouped if weights is None else np.where(ungrouped, 0, weights)
    labels = Labels.read(y_true, "y_true", [weights])
    found = Classes(pos_label).apply(labels, lambda y: _core.group_auc(y, scores, weights, keys))
    value = found[weighting]
    if math.isnan(value):
        warn_undefined("Group AUC is undefined: no group holds both classes.")
    return value


def check_weighting(weighting: str) -> None:
    if weighting not in WEIGHTINGS:
        raise ValueError(f"weighting must be one of {', '.join(WEIGHTINGS)}, not {weighting!r}.")
