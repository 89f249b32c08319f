"""`Report`: one model's figures, and how they follow from the core's summary."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from rocsweep import _core
from rocsweep._base.errors import warn_undefined
from rocsweep._base.options import check_number
from rocsweep._input.skipped import Skipped
from rocsweep._results import _uncertainty, _verdicts, display
from rocsweep._results._uncertainty import Evidence
from rocsweep._results.curve import Curve
from rocsweep._results.curve_file import CurveFile
from rocsweep._results.figures import FIGURES, WEIGHTINGS, Need, needs_met
from rocsweep._results.notes import Note, absent, missing_standard_error, of_report
from rocsweep._results.table import Table
from rocsweep._text.formats import finite, key_names
from rocsweep._text.grid import Grid, as_html, as_text

if TYPE_CHECKING:
    from rocsweep._core import _Groups, _Summary

type MaybeNone = Any
"""A type checker lets users compute with `float | MaybeNone`, and also test it for None."""

_UNKNOWN = Evidence((0.0, 0.0), (math.nan, math.nan), None, math.nan)


@dataclass(frozen=True, repr=False, kw_only=True)
class Report:
    """One model's figures. Print it for a summary.

    A figure that the data leave undefined is None, and `notes` says why. `auc_se` is NaN where a
    class has a single row, or lies in a single group.
    """

    rows: int
    positives: float
    negatives: float
    skipped_rows: int
    skipped_by_column: dict[str, int]
    lower_is_positive: bool
    reason: str | None = None

    auc: float | MaybeNone = None
    gini: float | MaybeNone = None
    auc_se: float | MaybeNone = None
    average_precision: float | MaybeNone = None
    pr_auc: float | MaybeNone = None
    ks: float | MaybeNone = None
    ks_threshold: float | MaybeNone = None
    ks_band: str | MaybeNone = None
    best_f1: float | MaybeNone = None
    best_f1_threshold: float | MaybeNone = None
    break_even: float | MaybeNone = None

    log_loss: float | MaybeNone = None
    normalized_entropy: float | MaybeNone = None
    brier: float | MaybeNone = None
    pcoc: float | MaybeNone = None
    ece: float | MaybeNone = None

    gauc: float | MaybeNone = None
    gauc_by_weighting: dict[str, float | MaybeNone] | MaybeNone = None
    groups: int | MaybeNone = None
    groups_used: int | MaybeNone = None
    group_rows_used: float | MaybeNone = None
    ungrouped_rows: int | MaybeNone = None

    curve: Curve
    gains: Table
    calibration: Table | MaybeNone = None
    slices: dict[Any, Report] | MaybeNone = None

    _needs_met: frozenset[Need] = field(default=frozenset(), compare=False)
    _evidence: Evidence = field(default=_UNKNOWN, compare=False)
    _out_of_range: float | None = field(default=None, compare=False)
    """The scores outside [0, 1] have this total weight."""
    _skipped_by_class: tuple[float, float] = field(default=(0.0, 0.0), compare=False)

    def auc_interval(
        self, level: float = 0.95, method: Literal["score", "wald"] = "score"
    ) -> tuple[float, float] | MaybeNone:
        """The AUC's confidence interval, which holds on few rows too.

        `method="wald"` gives DeLong's symmetric one, as pROC and SAS print it.
        """
        level = check_number("level", level)
        interval = _uncertainty.auc_interval(self.auc or 0.0, self._evidence, level, method)
        return None if self.auc is None else interval

    def to_dict(self) -> dict[str, Any]:
        """Every field as strict JSON: what is undefined or infinite is None, and keys are text."""
        return self._without_slices() | {"slices": json_value(self.slices)}

    def _without_slices(self) -> dict[str, Any]:
        low, high = map(finite, self.auc_interval() or (None, None))
        figures = public_fields(self) | {"auc_low": low, "auc_high": high}
        return figures | remarks(figures, of_report(self))

    def summary(self) -> list[tuple[str, str]]:
        """The printed figures, as (label, text)."""
        return [*display.data_lines(self).items(), *display.figure_lines(self).items()]

    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        return [note.said() for note in of_report(self)]

    def grids(self, max_slices: int | None = display.MAX_SLICES) -> list[Grid]:
        """The printed tables: the summary, then the largest `max_slices` slices."""
        return display.report_grids(self, max_slices)

    def __repr__(self) -> str:
        return as_text(self.grids(), self.notes())

    def _repr_html_(self) -> str:
        return as_html(self.grids(), self.notes())


def public_fields(result: Any) -> dict[str, Any]:
    names = (field.name for field in fields(result) if not field.name.startswith("_"))
    return {name: json_value(getattr(result, name)) for name in names if name != "slices"}


def remarks(figures: dict[str, Any], notes: list[Note]) -> dict[str, Any]:
    return {"absent": absent(figures, notes), "notes": [note.said() for note in notes]}


def json_value(value: Any) -> Any:
    if isinstance(value, float):
        return finite(value)
    if isinstance(value, dict):
        return dict(zip(key_names(value), map(json_value, value.values()), strict=True))
    return value.to_dict() if hasattr(value, "to_dict") else value


def build_report(
    summary: _Summary,
    lower_is_positive: bool,
    skipped: Skipped,
    slices: dict[Hashable, Report] | None = None,
    curve_file: CurveFile | None = None,
) -> Report:
    exact = summary["exact"]
    count = int if exact else float
    reason = absent_class(summary["positives"], summary["negatives"])
    if skipped.rows and not summary["rows"]:
        reason = "all rows skipped"
    met = needs_met(summary)
    figures: dict[str, Any] = {
        name: figure.value(summary) for name, figure in FIGURES.items() if figure.needs in met
    }
    if "both classes" in met:
        figures |= _ranking_details(summary)
    curve, bins = (
        curve_file.write(summary)
        if curve_file
        else (Curve(*summary["curve"], *summary["curve_error"]), summary["bins"])
    )
    if "probabilities" in met:
        figures["calibration"] = Table("calibration", bins, exact, None, False)
    if summary["groups"] is not None:
        figures |= _group_details(summary["groups"], count)
        figures["ungrouped_rows"] = summary["ungrouped"]
    return Report(
        rows=summary["rows"],
        positives=count(summary["positives"]),
        negatives=count(summary["negatives"]),
        skipped_rows=skipped.rows,
        skipped_by_column=dict(sorted(skipped.by_column.items())),
        lower_is_positive=lower_is_positive,
        reason=reason,
        curve=curve,
        gains=Table("gains", bins, exact, None, lower_is_positive),
        slices=slices,
        _needs_met=met,
        _skipped_by_class=skipped.by_class,
        _out_of_range=summary["improbable"],
        **figures,
    )


def summary_of_no_rows() -> _Summary:
    nothing = np.empty(0)
    return _core.summarize((nothing, 1, 0), nothing, (None, None, None), False, 2**24, None)


def warn_of_gaps(report: Report) -> None:
    """Warn of undefined overall figures. Among many slices, some always lack a class."""
    if report.reason:
        warn_undefined(f"The AUC and the other ranking figures are undefined: {report.reason}.")
    elif problem := missing_standard_error(report):
        warn_undefined(problem.said())


def absent_class(positives: float, negatives: float) -> str | None:
    if positives and negatives:
        return None
    if positives or negatives:
        return "no negative rows" if positives else "no positive rows"
    return "no rows with any weight"


def standard_error(variance: float) -> float:
    """Rounding can leave a variance of zero slightly negative."""
    return 0.0 if variance < 0 else math.sqrt(variance)


def _ranking_details(summary: _Summary) -> dict[str, Any]:
    evidence = Evidence(*summary["evidence"])
    return {
        "_evidence": evidence,
        "auc_se": standard_error(evidence.variance),
        "ks_threshold": summary["ks_mark"][0],
        "ks_band": _verdicts.ks_band(summary["ks"], evidence),
        "best_f1_threshold": summary["f1_mark"][0],
    }


def _group_details(groups: _Groups, count: type[float]) -> dict[str, Any]:
    return {
        "gauc_by_weighting": {name: finite(groups[name]) for name in WEIGHTINGS},
        "groups": groups["groups"],
        "groups_used": groups["groups_used"],
        "group_rows_used": count(groups["rows_used"]),
    }
