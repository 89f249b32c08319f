"""Intervals and tests that stay honest on few rows, and are the normal ones on many.

The constants were fitted by simulation. Run `benches/coverage.py` after changing any of them.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

FEWEST_UNITS = 10

_STANDARD = NormalDist()
_Z95 = -_STANDARD.inv_cdf((1 - 0.95) / 2)
# Kish's count of ten equal weights can round to just under ten.
_ENOUGH_UNITS = FEWEST_UNITS - 1e-6


class Evidence(NamedTuple):
    """How much independent data stands behind one model's figures.

    Pairs are (positives, negatives).
    """

    rows: tuple[float, float]
    """These are Kish's effective rows, (Σ w)² / Σ w²."""
    row_variances: tuple[float, float]
    """Each class adds this to DeLong's variance, ignoring groups. It is NaN for a single row."""
    clusters: tuple[float, float] | None
    """With groups, these are Kish's effective clusters, by each class's weight in them."""
    variance: float
    """The AUC's variance is clustered where there are groups. It may be NaN."""


class Test(NamedTuple):
    """A difference's 95% interval and its test. z and p are None where there is no test."""

    low: float | None
    high: float | None
    z: float | None
    p_value: float | None


def effective_rows(evidence: Evidence) -> tuple[float, float]:
    """Each class's rows over the design effect of clustering, and at least one a cluster."""
    rows, row_variances, clusters, variance = evidence
    independent = sum(row_variances)
    if clusters is None or not variance > independent > 0:
        return rows
    share = independent / variance
    return (
        min(max(rows[0] * share, clusters[0]), rows[0]),
        min(max(rows[1] * share, clusters[1]), rows[1]),
    )


def auc_interval(
    auc: float, evidence: Evidence, level: float = 0.95, method: str = "score"
) -> tuple[float, float]:
    """A two-sided interval for the AUC, within [0, 1]."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    if method not in ("score", "wald"):
        raise ValueError(f"method must be 'score' or 'wald', not {method!r}")
    if math.isnan(evidence.variance):
        return math.nan, math.nan
    z = _Z95 if level == 0.95 else -_STANDARD.inv_cdf((1 - level) / 2)
    se = math.sqrt(max(evidence.variance, 0.0))
    if method == "wald":
        return _around(auc, z * se)

    reach = _widened_for_clusters(z, evidence) * se
    low, high = _around(auc, reach)
    rows = effective_rows(evidence)
    if share := _score_share(min(rows), se):
        score_low, score_high = _score_interval(auc, z, reach, _pooled_rows(rows, evidence))
        low += share * (score_low - low)
        high += share * (score_high - high)
    return max(min(low, auc), 0.0), min(max(high, auc), 1.0)


def _around(auc: float, reach: float) -> tuple[float, float]:
    return max(auc - reach, 0.0), min(auc + reach, 1.0)


def _widened_for_clusters(z: float, evidence: Evidence) -> float:
    """Student's quantile in place of z, since a few clusters give a noisy variance."""
    if evidence.clusters is None:
        return z
    # Clusters of one row are plain rows, which the score interval already allows for.
    noise = max(
        (1 - clusters / rows) / max(clusters - 1, 1)
        for rows, clusters in zip(evidence.rows, evidence.clusters, strict=True)
    )
    if noise < 1e-12:
        return z
    # This is Wallace's approximation, with 1 / noise degrees of freedom.
    return math.sqrt(math.expm1(noise * (z * (8 + 3 * noise) / (8 + noise)) ** 2) / noise)


def _score_share(rows: float, se: float) -> float:
    """The score interval's weight beside the symmetric one: 1 up to 400 rows, 0 from 2,500."""
    few_rows = math.log(2500 / rows) / math.log(2500 / 400)
    # At any size, a variance that rests on less than one misranked row says little.
    few_misranked = (0.4 - (rows * se) ** 2) / 0.3
    return min(max(few_rows, few_misranked, 0.0), 1.0)


def _pooled_rows(rows: tuple[float, float], evidence: Evidence) -> float:
    """One size for both classes: the smaller class's, or half of it where they are equal."""
    positives, negatives = rows
    if evidence.clusters is not None:
        # Few misranked rows hide the design effect, so the size leans toward one row a cluster.
        positives *= min(evidence.clusters[0] / positives, 1.0) ** 0.2
        negatives *= min(evidence.clusters[1] / negatives, 1.0) ** 0.2
    return positives * negatives / (positives + negatives)


def _score_interval(auc: float, z: float, reach: float, rows: float) -> tuple[float, float]:
    """Wilson's interval: every θ with (auc - θ)² <= scale * θ * (1 - θ).

    The scale is a mean of the sample's own, which counts once for each misranked row, and that of
    normal scores, which counts twice. So it stays above zero where the classes are separated.
    """
    spread = max(auc * (1 - auc), 0.0)
    misranked = rows * spread
    # Both scales carry a margin, since a skewed sample tends to understate its own error.
    usual = z * z * 0.4 / rows * ((4 * misranked + 1) / (rows + 1)) ** (1 / 3)
    scale = (1.1 * rows * reach * reach + 2 * usual) / (misranked + 2)
    centre = auc + scale / 2
    half = math.sqrt(scale * (spread + scale / 4))
    return (centre - half) / (1 + scale), (centre + half) / (1 + scale)


def auc_test(
    difference: float, se: float, model: tuple[float, Evidence], baseline: tuple[float, Evidence]
) -> Test:
    """The paired test of two AUCs, each given with its evidence."""
    if math.isnan(se):
        return Test(None, None, None, None)
    # The models share their rows, and so their counts.
    auc, evidence = model
    rows = min(evidence.rows)
    clusters = min(evidence.clusters) if evidence.clusters else math.inf
    units = min(rows, clusters)
    if units < _ENOUGH_UNITS:
        low, high = _from_own_intervals(difference, model, baseline)
        # An interval clear of zero would be read as the test that we decline to give.
        return Test(min(low, 0.0), max(high, 0.0), None, None)
    if _has_no_spread(difference, se):
        return Test(*_from_own_intervals(difference, model, baseline), None, None)
    if se == 0 and min(auc, 1 - auc) < 1e-12:
        # Two models that both separate these rows may still differ on others.
        return Test(*_from_own_intervals(difference, model, baseline), 0.0, 1.0)
    return _test(difference, se, units, min(rows, clusters / 2))


def mean_test(difference: float, se: float, units: float) -> Test:
    """The test of a mean difference in AUC over `units` effective groups."""
    if math.isnan(se):
        return Test(None, None, None, None)
    if units < _ENOUGH_UNITS:
        return Test(-1.0, 1.0, None, None)
    if _has_no_spread(difference, se):
        # This share of groups could differ in any way, and still all be missed by the sample.
        unseen = 1 - 0.025 ** (1 / units)
        seen = difference * (1 - unseen)
        return Test(seen - unseen, seen + unseen, None, None)
    return _test(difference, se, units, units / 2)


def _has_no_spread(difference: float, se: float) -> bool:
    """Whether a real difference has a standard error of zero, to rounding."""
    return se < 1e-7 * abs(difference)


def _from_own_intervals(
    difference: float, model: tuple[float, Evidence], baseline: tuple[float, Evidence]
) -> tuple[float, float]:
    """Every difference between a value in one model's interval and one in the other's."""
    (model_low, model_high), (low, high) = auc_interval(*model), auc_interval(*baseline)
    if math.isnan(model_low + low):
        return -1.0, 1.0
    return min(model_low - high, difference), max(model_high - low, difference)


def _test(difference: float, se: float, units: float, size: float) -> Test:
    """The normal test up to a knee in z², and beyond it a heavy tail, shaped like Student's.

    The knee passes 1.96² at a size of 38, where the interval becomes the normal one. Groups are
    less alike than rows, so each adds only a half to the size.
    """
    knee, freedom = 1.5 + (size / 30) ** 4, units / 3
    z = difference / se if se else 0.0
    square, critical = z * z, _Z95
    if square > knee:
        square = knee + freedom * math.log1p((square - knee) / freedom)
    if knee < _Z95**2:
        critical = math.sqrt(knee + freedom * math.expm1((_Z95**2 - knee) / freedom))
    low, high = difference - critical * se, difference + critical * se
    return Test(max(low, -1.0), min(high, 1.0), z, math.erfc(math.sqrt(square / 2)))
