"""`Comparison`: several models on the same rows, each later one tested against the first."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rocsweep import _curve, _printing, _text
from rocsweep._normal import margin, z_test
from rocsweep._report import Report, build_report, json_value, standard_error
from rocsweep._table import ratio

if TYPE_CHECKING:
    from rocsweep._core import _Contrast, _Outcome

_SUM_ROUNDING = 1e-12


@dataclass(frozen=True, repr=False, kw_only=True)
class Difference:
    """A model minus the baseline, with paired tests and 95% intervals.

    The figures are None where a class is absent, and those of group AUC also without `group`.
    """

    model: str
    baseline: str
    auc_difference: float | None = None
    se: float | None = None
    low: float | None = None
    high: float | None = None
    z: float | None = None
    p_value: float | None = None
    relative_improvement: float | None = None
    gauc_difference: float | None = None
    gauc_se: float | None = None
    gauc_low: float | None = None
    gauc_high: float | None = None
    gauc_z: float | None = None
    gauc_p_value: float | None = None
    slices: dict[Hashable, Difference] | None = None
    _curves: tuple[_curve.Curve, _curve.Curve] | None = None

    @cached_property
    def roc_dominance(self) -> _curve.Dominance | None:
        """Whose ROC curve encloses the other's: "model", "baseline", "cross" or "equal"."""
        return _curve.roc_dominance(*self._curves) if self._curves else None

    @cached_property
    def pr_dominance(self) -> _curve.Dominance | None:
        """The same for the precision-recall curves."""
        return _curve.pr_dominance(*self._curves) if self._curves else None

    def to_dict(self) -> dict[str, Any]:
        """Every figure as strict JSON."""
        names = [field.name for field in fields(self) if field.name not in ("slices", "_curves")]
        names += ["roc_dominance", "pr_dominance", "slices"]
        figures = {name: json_value(getattr(self, name)) for name in names}
        return figures | {"model": str(self.model), "baseline": str(self.baseline)}

    def summary(self) -> list[tuple[str, str]]:
        """The printed figures, as (label, text)."""
        return _printing.difference_summary(self)

    def __repr__(self) -> str:
        return _printing.difference_grid(self).text()

    def _repr_html_(self) -> str:
        return _text.as_html([_printing.difference_grid(self)], [])


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each model's `Report`, and a `Difference` for each later model against the first."""

    reports: dict[str, Report]
    differences: list[Difference]
    slices: dict[Hashable, Comparison] | None = None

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
        return _printing.comparison_notes(self)

    def grids(self, max_slices: int | None = _printing.MAX_SLICES) -> list[_text.Grid]:
        """The printed tables: the models side by side, then each difference with its slices."""
        return _printing.comparison_grids(self, max_slices)

    def __repr__(self) -> str:
        return _text.as_text(self.grids(), self.notes())

    def _repr_html_(self) -> str:
        return _text.as_html(self.grids(), self.notes())


def build_comparison(
    names: Sequence[str],
    outcome: _Outcome,
    slice_outcomes: Mapping[Hashable, _Outcome] | None = None,
    *,
    lower_is_positive: bool,
    skipped_rows: int = 0,
) -> Comparison:
    """Turn what the core yields, for all rows and for each slice, into results."""
    slices = None
    if slice_outcomes is not None:
        slices = {
            key: build_comparison(names, slice_outcomes[key], lower_is_positive=lower_is_positive)
            for key in _in_order(list(slice_outcomes))
        }
    summaries, contrasts = outcome
    reports = {
        name: build_report(
            summary,
            lower_is_positive=lower_is_positive,
            skipped_rows=skipped_rows,
            slices={key: part.reports[name] for key, part in slices.items()} if slices else None,
        )
        for name, summary in zip(names, summaries, strict=True)
    }
    differences = [
        Difference(
            model=name,
            baseline=names[0],
            slices={key: part.differences[at] for key, part in slices.items()} if slices else None,
            **_paired_figures(reports[name], reports[names[0]], contrast, summaries[0]["exact"]),
        )
        for at, (name, contrast) in enumerate(zip(names[1:], contrasts, strict=True))
    ]
    return Comparison(reports, differences, slices)


def _in_order(keys: list[Any]) -> list[Hashable]:
    """Sorted with null last, so that the order of the rows doesn't show."""
    present = [key for key in keys if key is not None]
    try:
        ordered = sorted(present)
    except TypeError:
        ordered = sorted(present, key=lambda key: (type(key).__name__, str(key)))
    return ordered + [None] * (len(keys) - len(present))


def _paired_figures(
    model: Report, baseline: Report, contrast: _Contrast, exact: bool
) -> dict[str, Any]:
    if model.auc is None or baseline.auc is None:
        return {}
    test = _test(model.auc - baseline.auc, contrast["auc_variance"], 0 if exact else _SUM_ROUNDING)
    figures: dict[str, Any] = {
        "auc_difference": test.pop("difference"),
        "_curves": (model.curve, baseline.curve),
        **test,
    }
    figures["relative_improvement"] = ratio(figures["auc_difference"], baseline.auc - 0.5)
    if model.gauc is not None and baseline.gauc is not None:
        test = _test(model.gauc - baseline.gauc, contrast["gauc_variance"], _SUM_ROUNDING)
        figures |= {f"gauc_{name}": value for name, value in test.items()}
    return figures


def _test(difference: float, variance: float, rounding: float) -> dict[str, float]:
    se = standard_error(variance)
    if abs(difference) < rounding and se < rounding:
        # The same ranking, summed in another order: a ratio of two rounding errors is no z.
        difference = se = 0.0
    z, p_value = z_test(difference, se)
    reach = margin(se)
    return {
        "difference": difference,
        "se": se,
        "low": difference - reach,
        "high": difference + reach,
        "z": z,
        "p_value": p_value,
    }
