"""`Report`: one model's figures, and how they follow from the core's summary."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from rocsweep import _printing, _text
from rocsweep._curve import Curve
from rocsweep._errors import warn_undefined
from rocsweep._normal import margin
from rocsweep._table import Table, ratio

if TYPE_CHECKING:
    from rocsweep._core import _Groups, _Summary

WEIGHTINGS = ("rows", "positives", "uniform", "pairs")


@dataclass(frozen=True, repr=False, kw_only=True)
class Report:
    """One model's figures. Print it for a summary.

    A figure that the data leave undefined is None. Where that is because a class is absent,
    `reason` says so. `auc_se` is NaN where a class has a single row, or lies in a single group.
    """

    rows: int
    positives: float
    negatives: float
    skipped_rows: int
    lower_is_positive: bool
    reason: str | None = None

    auc: float | None = None
    gini: float | None = None
    auc_se: float | None = None
    average_precision: float | None = None
    pr_auc: float | None = None
    ks: float | None = None
    ks_threshold: float | None = None
    ks_band: str | None = None
    best_f1: float | None = None
    best_f1_threshold: float | None = None
    break_even: float | None = None

    log_loss: float | None = None
    normalized_entropy: float | None = None
    brier: float | None = None
    pcoc: float | None = None

    gauc: float | None = None
    gauc_by_weighting: dict[str, float | None] | None = None
    groups: int | None = None
    groups_used: int | None = None
    group_rows_used: float | None = None

    curve: Curve
    gains: Table
    calibration: Table | None = None
    slices: dict[Hashable, Report] | None = None

    def auc_interval(self, level: float = 0.95) -> tuple[float, float] | None:
        """The normal confidence interval of the AUC, kept within [0, 1]."""
        reach = margin(math.nan if self.auc_se is None else self.auc_se, level)
        if self.auc is None:
            return None
        if math.isnan(reach):
            return math.nan, math.nan
        return max(self.auc - reach, 0.0), min(self.auc + reach, 1.0)

    def to_dict(self) -> dict[str, Any]:
        """Every field as strict JSON: what is undefined or infinite is None, and keys are text."""
        figures = {field.name: json_value(getattr(self, field.name)) for field in fields(self)}
        low, high = self.auc_interval() or (None, None)
        return figures | {"auc_low": _text.finite(low), "auc_high": _text.finite(high)}

    def summary(self) -> list[tuple[str, str]]:
        """The printed figures, as (label, text)."""
        return _printing.report_summary(self)

    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        return _printing.report_notes(self)

    def grids(self, max_slices: int | None = _printing.MAX_SLICES) -> list[_text.Grid]:
        """The printed tables: the summary, then the largest `max_slices` slices."""
        return _printing.report_grids(self, max_slices)

    def __repr__(self) -> str:
        return _text.as_text(self.grids(), self.notes())

    def _repr_html_(self) -> str:
        return _text.as_html(self.grids(), self.notes())


def json_value(value: Any) -> Any:
    if isinstance(value, float):
        return _text.finite(value)
    if isinstance(value, dict):
        return dict(zip(_text.key_names(value), map(json_value, value.values()), strict=True))
    return value.to_dict() if hasattr(value, "to_dict") else value


def build_report(
    summary: _Summary,
    *,
    lower_is_positive: bool,
    skipped_rows: int = 0,
    slices: dict[Hashable, Report] | None = None,
) -> Report:
    exact = summary["exact"]
    count = int if exact else float
    reason = absent_class(summary["positives"], summary["negatives"])
    figures = {"reason": reason} if reason else _ranking_figures(summary)
    if not lower_is_positive:
        figures |= _probability_figures(summary)
    if summary["groups"] is not None:
        figures |= _group_figures(summary["groups"], count)
    return Report(
        rows=summary["rows"],
        positives=count(summary["positives"]),
        negatives=count(summary["negatives"]),
        skipped_rows=skipped_rows,
        lower_is_positive=lower_is_positive,
        curve=Curve(*summary["curve"], *summary["curve_error"]),
        gains=Table("gains", summary["bins"], exact),
        slices=slices,
        **figures,
    )


def warn_of_gaps(report: Report) -> None:
    """Slices are left out: among many, some always lack a class or hold one row of it."""
    if report.reason:
        warn_undefined(f"The AUC and the other ranking figures are undefined: {report.reason}.")
    elif problem := _printing.missing_standard_error(report):
        warn_undefined(problem)


def absent_class(positives: float, negatives: float) -> str | None:
    if positives and negatives:
        return None
    if positives or negatives:
        return "no negative rows" if positives else "no positive rows"
    return "no rows with any weight"


def standard_error(variance: float) -> float:
    """Rounding can leave a variance of zero just below it."""
    return 0.0 if variance < 0 else math.sqrt(variance)


def _ranking_figures(summary: _Summary) -> dict[str, Any]:
    f1_threshold, tp, fp = summary["f1_mark"]
    return {
        "auc": summary["auc"],
        "gini": 2 * summary["auc"] - 1,
        "auc_se": standard_error(summary["auc_variance"]),
        "average_precision": summary["average_precision"],
        "pr_auc": summary["pr_auc"],
        "ks": abs(summary["ks"]),
        "ks_threshold": summary["ks_mark"][0],
        "ks_band": _ks_band(summary["ks"]),
        "best_f1": f1(tp, fp, summary["positives"]),
        "best_f1_threshold": f1_threshold,
        "break_even": summary["break_even"],
    }


def f1(tp: float, fp: float, positives: float) -> float | None:
    return ratio(2 * tp, tp + fp + positives)


def _ks_band(signed_ks: float) -> str:
    if signed_ks < 0:
        return "reversed"
    if signed_ks < 0.2:
        return "none"
    if signed_ks <= 0.3:
        return "fair"
    if signed_ks <= 0.5:
        return "strong"
    return "very strong" if signed_ks <= 0.75 else "suspect a leak"


def _probability_figures(summary: _Summary) -> dict[str, Any]:
    classes = summary["positives"], summary["negatives"]
    total = sum(classes)
    if summary["losses"] is None or not total:
        return {}
    log_loss, brier, predicted = summary["losses"]
    rarer = min(classes) / total
    entropy = -rarer * math.log(rarer) - (1 - rarer) * math.log1p(-rarer) if rarer else 0.0
    return {
        "log_loss": log_loss,
        "normalized_entropy": ratio(log_loss, entropy),
        "brier": brier,
        "pcoc": ratio(predicted, summary["positives"]),
        "calibration": Table("calibration", summary["bins"], summary["exact"]),
    }


def _group_figures(groups: _Groups, count: type[float]) -> dict[str, Any]:
    values = groups["rows"], groups["positives"], groups["uniform"], groups["pairs"]
    by_weighting = dict(zip(WEIGHTINGS, map(_text.finite, values), strict=True))
    return {
        "gauc": by_weighting["rows"],
        "gauc_by_weighting": by_weighting,
        "groups": groups["groups"],
        "groups_used": groups["groups_used"],
        "group_rows_used": count(groups["rows_used"]),
    }
