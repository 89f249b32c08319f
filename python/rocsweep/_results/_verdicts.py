"""Figures put into words. Each says only what lies beyond chance."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from rocsweep._results._uncertainty import Evidence, auc_interval, effective_rows
from rocsweep._results.curve import Curve, Floats

Dominance = Literal["model", "baseline", "cross", "equal"]
Projection = Callable[[Floats, Floats, Curve], tuple[Floats, Floats]]
"""Such a function gives where a chart draws these rates, for the class totals of a curve."""

LEAST_KS = 0.2
_KS_CRITICAL = 1.3581  # Kolmogorov's distribution passes this 5% of the time.

# A ratio is only as sure as its denominator, so the baseline must be well clear of chance.
_LEAST_BASELINE_AUC = 0.51
_BASELINE_LEVEL = 0.999

# A lead is looked for along the whole curve, so chance reaches further than at one point.
_SURE_ERRORS = 3.5
_LIKELY_ERRORS = 1.7
_FEWEST_ROWS = 2
_VISIBLE_AREA = 0.0005
_CONTRARY_AREA = 0.04


def ks_band(signed_ks: float, evidence: Evidence) -> str:
    positives, negatives = effective_rows(evidence)
    if abs(signed_ks) <= _KS_CRITICAL * math.sqrt(1 / positives + 1 / negatives):
        return "none"
    if signed_ks < 0:
        return "reversed"
    if signed_ks < LEAST_KS:
        return "none"
    if signed_ks <= 0.3:
        return "fair"
    if signed_ks <= 0.5:
        return "strong"
    return "very strong" if signed_ks <= 0.75 else "suspect a leak"


def relative_improvement(difference: float, baseline: float, evidence: Evidence) -> float | None:
    low, _ = auc_interval(baseline, evidence, _BASELINE_LEVEL)
    return difference / (baseline - 0.5) if low > _LEAST_BASELINE_AUC else None


def roc_chart(tpr: Floats, fpr: Floats, _: Curve) -> tuple[Floats, Floats]:
    return fpr, tpr


def pr_chart(tpr: Floats, fpr: Floats, curve: Curve) -> tuple[Floats, Floats]:
    tp, fp = tpr * curve.tp[-1], fpr * curve.fp[-1]
    return tpr, tp / np.maximum(tp + fp, np.finfo(float).tiny)


class _Lead(NamedTuple):
    """Where one curve lies above the other. Areas are shares of the area under the curves."""

    area: float
    likely_area: float
    is_sure: bool


def dominance(
    model: Curve, baseline: Curve, chart: Projection, rows: tuple[float, float], tested_sign: float
) -> Dominance:
    """A curve is above if its lead shows on the chart and is beyond chance.

    The curves cross if the other has such a lead too, or a likely one that is not small beside it.
    `rows` are the classes' effective rows. `tested_sign` is that of the AUC difference where the
    paired test finds one, which proves that curve to be above somewhere.
    """
    ours, theirs = _leads(model, baseline, chart, rows)
    above = ours.area > _VISIBLE_AREA and (ours.is_sure or tested_sign > 0)
    below = theirs.area > _VISIBLE_AREA and (theirs.is_sure or tested_sign < 0)
    if above == below:
        return "cross" if above else "equal"
    winner, other = (ours, theirs) if above else (theirs, ours)
    if other.likely_area > max(_CONTRARY_AREA * winner.area, _VISIBLE_AREA):
        return "cross"
    return "model" if above else "baseline"


def _leads(
    model: Curve, baseline: Curve, chart: Projection, rows: tuple[float, float]
) -> list[_Lead]:
    """The curves are compared at equal numbers of effective rows flagged."""
    (positives, negatives), curves = rows, (model, baseline)
    flagged = [curve.tpr * positives + curve.fpr * negatives for curve in curves]
    grid = np.union1d(*flagged)[1:]
    caught, drawn, (variance, doubt) = [], [], np.zeros((2, len(grid)))
    for curve, own in zip(curves, flagged, strict=True):
        tpr, fpr = np.interp(grid, own, curve.tpr), np.interp(grid, own, curve.fpr)
        caught.append(tpr * positives)
        drawn.append(np.array(chart(tpr, fpr, curve)))
        # With the rows flagged held fixed, the steadier class sets how far the other can move.
        spreads = positives * tpr * (1 - tpr), negatives * fpr * (1 - fpr)
        variance += spreads[0] * spreads[1] / np.maximum(spreads[0] + spreads[1], 1e-300)
        # Between its kept points, a thinned curve is known only to within the step.
        steps = np.minimum(np.diff(curve.tpr) * positives, np.diff(curve.fpr) * negatives)
        step = steps[np.minimum(np.searchsorted(own, grid), len(steps)) - 1]
        doubt = np.maximum(doubt, np.minimum(step, curve.rate_error * positives))

    middle, gap = (drawn[0] + drawn[1]) / 2, drawn[0] - drawn[1]
    padded = np.c_[[0, middle[1, 0]], middle, middle[:, -1]]
    along = (padded[:, 2:] - padded[:, :-2]) / 2
    areas = np.abs(gap[0] * along[1] - gap[1] * along[0]) / max(middle[1] @ along[0], 1e-300)
    error = np.sqrt(np.maximum(variance, 0))
    return [
        _Lead(
            float(areas[lead > 0].sum()),
            float(areas[lead > np.maximum(_LIKELY_ERRORS * error, _FEWEST_ROWS)].sum()),
            bool((lead > _SURE_ERRORS * error + _FEWEST_ROWS).any()),
        )
        for lead in (caught[0] - caught[1] - doubt, caught[1] - caught[0] - doubt)
    ]
