"""Intervals and tests that stay honest on few rows, and are the normal ones on many."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import NamedTuple

FEWEST_UNITS = 10
_Z95 = -NormalDist().inv_cdf(0.025)


class Evidence(NamedTuple):
    """How much independent data stands behind one model's figures.

    Pairs are (positives, negatives).
    """

    rows: tuple[float, float]
    row_variances: tuple[float, float]
    clusters: tuple[float, float] | None
    variance: float


class Test(NamedTuple):
    """A difference's 95% interval and its test. z and p are None where there is no test."""

    low: float | None
    high: float | None
    z: float | None
    p_value: float | None


def effective_rows(evidence: Evidence) -> tuple[float, float]:
    """Each class's rows, divided by the design effect of clustering."""
    independent = sum(evidence.row_variances)
    effect = evidence.variance / independent if independent > 0 else 1.0
    effect = effect if effect > 1 else 1.0
    return evidence.rows[0] / effect, evidence.rows[1] / effect


def auc_interval(
    auc: float, evidence: Evidence, level: float = 0.95, method: str = "score"
) -> tuple[float, float]:
    """A two-sided interval for the AUC."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    if method not in ("score", "wald"):
        raise ValueError(f"method must be 'score' or 'wald', not {method!r}")
    if math.isnan(evidence.variance):
        return math.nan, math.nan
    z = -NormalDist().inv_cdf((1 - level) / 2)
    reach = z * math.sqrt(max(evidence.variance, 0))
    if method == "score" and not reach:
        reach = z * z / (z * z + 2 * min(evidence.rows))
    return max(auc - reach, 0.0), min(auc + reach, 1.0)


def auc_test(
    difference: float, se: float, model: tuple[float, Evidence], baseline: tuple[float, Evidence]
) -> Test:
    """The paired test of two AUCs, each given with its evidence."""
    return mean_test(difference, se, min(model[1].clusters or model[1].rows))


def mean_test(difference: float, se: float, units: float) -> Test:
    """The test of a mean difference over `units` independent units."""
    if math.isnan(se):
        return Test(None, None, None, None)
    if units < FEWEST_UNITS - 1e-6 or (difference and not se):
        return Test(-1.0, 1.0, None, None)
    z = difference / se if se else 0.0
    low, high = max(difference - _Z95 * se, -1.0), min(difference + _Z95 * se, 1.0)
    return Test(low, high, z, math.erfc(abs(z) / math.sqrt(2)))
