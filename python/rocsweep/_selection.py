"""One figure by its name, for scorers, callbacks and evaluators that choose between models."""

from typing import Any

from rocsweep import _core, metrics
from rocsweep._base.budget import Budget
from rocsweep._base.errors import listed, warn_undefined
from rocsweep._engine.batches import summarize
from rocsweep._engine.groups import check_weighting, group_auc_score
from rocsweep._input.batch import DEFAULT_NAMES, Batch
from rocsweep._input.labels import Classes
from rocsweep._results.figures import FIGURES, Figure, Weighting

SELECTABLE = FIGURES | {"roc_auc": FIGURES["auc"], "group_auc": FIGURES["gauc"]}

# These cost less than the whole report.
_SHORTCUTS: dict[str, Any] = {
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "ks": metrics.ks_score,
}


def figure_named(name: str, weighting: Weighting = "rows") -> Figure:
    if name not in SELECTABLE:
        raise ValueError(f"There is no figure {name!r}. Choose from {listed([*SELECTABLE], 99)}.")
    figure = SELECTABLE[name]
    check_weighting(weighting)
    if weighting != "rows" and figure.needs != "groups":
        raise ValueError(f"weighting is for 'group_auc', and would not change {name!r}.")
    return figure


def objective(figure: Figure, batch: Batch, weighting: Weighting = "rows") -> float:
    """The figure of boolean labels and one model's scores, as `Figure.objective` gives it."""
    labels, [scores], weights = batch[:3]
    if figure.name == "gauc":
        return group_auc_score(
            labels, scores, batch.groups, weighting=weighting, sample_weight=weights
        )
    if figure.name in _SHORTCUTS:
        return float(_SHORTCUTS[figure.name](labels, scores, sample_weight=weights))
    batch.check_aligned(DEFAULT_NAMES)
    summary = summarize(batch, DEFAULT_NAMES, Classes(), False, Budget(_core.default_memory()))
    if figure.needs == "probabilities" and summary["losses"] is None:
        raise ValueError(
            f"{figure.name} needs probabilities, but the scores go outside [0, 1]. Use a model "
            'that predicts probabilities, or a figure of ranks such as "auc".'
        )
    if (value := figure.of(summary)) is None:
        warn_undefined(f"A class has no rows, so {figure.name} is undefined (NaN).")
    return figure.objective(value)
