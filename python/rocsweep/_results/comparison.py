"""`Comparison`: several models on the same rows, each later one tested against the first."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rocsweep._input.skipped import Skipped
from rocsweep._input.slices import in_order
from rocsweep._results import _uncertainty, _verdicts, display
from rocsweep._results.curve import Curve
from rocsweep._results.curve_file import CurveFile
from rocsweep._results.notes import Note, absences_of_difference, of_comparison, of_difference
from rocsweep._results.report import (
    MaybeNone,
    Report,
    build_report,
    json_value,
    public_fields,
    remarks,
    standard_error,
    summary_of_no_rows,
)
from rocsweep._text.grid import Grid, as_html, as_text

if TYPE_CHECKING:
    from rocsweep._core import _Contrast, _Outcome, _Summary

_SUM_ROUNDING = 1e-12


@dataclass(frozen=True, repr=False, kw_only=True)
class Difference:
    """A model minus the baseline, with paired tests and 95% intervals.

    A figure that the data do not support is None, such as a test on a handful of rows, and `notes`
    says why. Those of group AUC need `group`.
    """

    model: str
    baseline: str
    auc_difference: float | MaybeNone = None
    se: float | MaybeNone = None
    low: float | MaybeNone = None
    high: float | MaybeNone = None
    z: float | MaybeNone = None
    p_value: float | MaybeNone = None
    relative_improvement: float | MaybeNone = None
    gauc_difference: float | MaybeNone = None
    gauc_se: float | MaybeNone = None
    gauc_low: float | MaybeNone = None
    gauc_high: float | MaybeNone = None
    gauc_z: float | MaybeNone = None
    gauc_p_value: float | MaybeNone = None
    slices: dict[Any, Difference] | MaybeNone = None
    _curves: tuple[Curve, Curve] | None = None
    _effective_rows: tuple[float, float] | None = field(default=None, compare=False)
    _absences: tuple[Note, ...] = ()

    @cached_property
    def roc_dominance(self) -> _verdicts.Dominance | None:
        """Whose ROC curve is clearly above: "model", "baseline", "cross", or else "equal"."""
        return self._dominance(_verdicts.roc_chart)

    @cached_property
    def pr_dominance(self) -> _verdicts.Dominance | None:
        """Whose precision-recall curve is clearly above, in the terms of `roc_dominance`."""
        return self._dominance(_verdicts.pr_chart)

    def _dominance(self, chart: _verdicts.Projection) -> _verdicts.Dominance | None:
        if self._curves is None:
            return None
        model, baseline = (curve.in_memory() for curve in self._curves)
        rows = self._effective_rows or (model.tp[-1], model.fp[-1])
        is_significant = self.p_value is not None and self.p_value < 0.05
        verdict = _verdicts.dominance(model, baseline, chart, rows, (self.z or 0) * is_significant)
        # Rows too few for a test are too few to name a winner.
        return None if self.p_value is None and self.se and verdict != "equal" else verdict

    def to_dict(self) -> dict[str, Any]:
        """Every figure as strict JSON."""
        return self._without_slices() | {"slices": json_value(self.slices)}

    def _without_slices(self) -> dict[str, Any]:
        figures = public_fields(self) | {
            "model": str(self.model),
            "baseline": str(self.baseline),
            "roc_dominance": self.roc_dominance,
            "pr_dominance": self.pr_dominance,
        }
        return figures | remarks(figures, of_difference(self))

    def notes(self) -> list[str]:
        """Why figures are absent, here and in the slices."""
        return [note.said() for note in of_difference(self)]

    def summary(self) -> list[tuple[str, str]]:
        """The printed figures, as (label, text)."""
        return list(display.difference_lines(self).items())

    def __repr__(self) -> str:
        return as_text([display.difference_grid(self)], self.notes())

    def _repr_html_(self) -> str:
        return as_html([display.difference_grid(self)], self.notes())


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each model's `Report`, and a `Difference` for each later model against the first."""

    reports: dict[str, Report]
    differences: list[Difference]
    slices: dict[Any, Comparison] | MaybeNone = None

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON. Slices stand inside each report and each difference."""
        return {
            "reports": json_value(self.reports),
            "differences": [difference.to_dict() for difference in self.differences],
        }

    def summary(self) -> list[tuple[str, str]]:
        """The printed figures of the differences, as (label, text)."""
        return [
            (f"{difference.model} against {difference.baseline}: {label}", text)
            for difference in self.differences
            for label, text in difference.summary()
        ]

    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        return [note.said() for note in of_comparison(self)]

    def grids(self, max_slices: int | None = display.MAX_SLICES) -> list[Grid]:
        """The printed tables: the models side by side, then each difference with its slices."""
        return display.comparison_grids(self, max_slices)

    def __repr__(self) -> str:
        return as_text(self.grids(), self.notes())

    def _repr_html_(self) -> str:
        return as_html(self.grids(), self.notes())


def build_comparison(
    names: Sequence[str],
    lower_is_positive: Sequence[bool],
    outcome: _Outcome,
    slice_outcomes: Iterable[tuple[Hashable, _Outcome]],
    skipped: Skipped,
    curve_file: CurveFile | None = None,
) -> Comparison:
    """Turn what the core yields, for all rows and for each slice, into results."""

    def of_slice(key: Hashable, own: _Outcome) -> Comparison:
        return _build(
            names, lower_is_positive, own, {}, skipped.slices.get(key, Skipped()), curve_file
        )

    slices = {key: of_slice(key, own) for key, own in slice_outcomes}
    # A slice whose rows were all skipped never reached the core.
    for key in skipped.slices.keys() - slices.keys():
        slices[key] = of_slice(key, ([summary_of_no_rows()] * len(names), outcome[1]))
    ordered = {key: slices[key] for key in in_order(slices)}
    return _build(names, lower_is_positive, outcome, ordered, skipped, None)


def _build(
    names: Sequence[str],
    lower_is_positive: Sequence[bool],
    outcome: _Outcome,
    slices: dict[Hashable, Comparison],
    skipped: Skipped,
    curve_file: CurveFile | None,
) -> Comparison:
    summaries, contrasts = outcome
    reports = {
        name: build_report(
            summary,
            lower,
            skipped,
            {key: part.reports[name] for key, part in slices.items()} or None,
            curve_file,
        )
        for name, lower, summary in zip(names, lower_is_positive, summaries, strict=True)
    }
    baseline, differences = reports[names[0]], []
    for at, (name, contrast) in enumerate(zip(names[1:], contrasts, strict=True)):
        figures = _paired_figures(reports[name], baseline, contrast, summaries[0])
        differences.append(
            Difference(
                model=name,
                baseline=names[0],
                slices={key: part.differences[at] for key, part in slices.items()} or None,
                _absences=absences_of_difference(figures, baseline),
                **figures,
            )
        )
    return Comparison(reports, differences, slices or None)


def _paired_figures(
    model: Report, baseline: Report, contrast: _Contrast, summary: _Summary
) -> dict[str, Any]:
    if model.auc is None or baseline.auc is None:
        return {}
    rounding = 0 if summary["exact"] else _SUM_ROUNDING
    difference, se = _denoised(model.auc - baseline.auc, contrast["auc_variance"], rounding)
    sides = (model.auc, model._evidence), (baseline.auc, baseline._evidence)
    figures: dict[str, Any] = {
        "auc_difference": difference,
        "se": se,
        **_uncertainty.auc_test(difference, se, *sides)._asdict(),
        "relative_improvement": _verdicts.relative_improvement(difference, *sides[1]),
        "_curves": (model.curve, baseline.curve),
        "_effective_rows": min(_uncertainty.effective_rows(evidence) for _, evidence in sides),
    }
    if model.gauc is not None and baseline.gauc is not None and summary["groups"] is not None:
        gap, variance = model.gauc - baseline.gauc, contrast["gauc_variance"]
        difference, se = _denoised(gap, variance, _SUM_ROUNDING)
        test = _uncertainty.mean_test(difference, se, summary["groups"]["effective_groups_used"])
        grouped = {"difference": difference, "se": se, **test._asdict()}
        figures |= {f"gauc_{name}": value for name, value in grouped.items()}
    return figures


def _denoised(difference: float, variance: float, rounding: float) -> tuple[float, float]:
    """A difference and its standard error."""
    se = standard_error(variance)
    # One ranking summed in two orders differs by rounding, and z must not be a ratio of such noise.
    return (0.0, 0.0) if abs(difference) < rounding and se < rounding else (difference, se)
