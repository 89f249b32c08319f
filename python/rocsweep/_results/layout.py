"""What a report and a comparison say when printed."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING

from rocsweep._results._verdicts import LEAST_KS
from rocsweep._text.formats import (
    UNDEFINED,
    Grid,
    amount,
    finite,
    fixed,
    key_names,
    percent,
    span,
    threshold,
)

if TYPE_CHECKING:
    from rocsweep._results.comparison import Comparison, Difference
    from rocsweep._results.report import Report

MAX_SLICES = 40
NO_TEST = "no test"


def report_summary(report: Report) -> list[tuple[str, str]]:
    return _data_lines(report) + _model_lines(report)


def _data_lines(report: Report) -> list[tuple[str, str]]:
    """What all models on the same rows share."""
    total = report.positives + report.negatives
    lines = [("Rows", amount(report.rows))]
    if report.skipped_rows:
        lines.append(("Skipped rows", _skipped_text(report)))
    share = f" ({percent(report.positives / total)})" if total else ""
    lines.append(("Positives", amount(report.positives) + share))
    lines.append(("Negatives", amount(report.negatives)))
    if report.groups is not None and total:
        used = percent((report.group_rows_used or 0) / total)
        both = f"{amount(report.groups_used)} with both classes, holding {used} of rows"
        lines.append(("Groups", f"{amount(report.groups)} ({both})"))
    if report.ungrouped_rows:
        lines.append(("Rows with no group", f"{amount(report.ungrouped_rows)} (not in group AUC)"))
    return lines


def _skipped_text(report: Report) -> str:
    """The count, with that of each column that caused any."""
    causes = "; ".join(f"{name}: {amount(rows)}" for name, rows in report.skipped_by_column.items())
    return amount(report.skipped_rows) + (f" ({causes})" if causes else "")


def ks_band_text(report: Report) -> str:
    """A wide gap is in no band where so few rows could give it by chance."""
    is_chance = report.ks_band == "none" and (report.ks or 0) >= LEAST_KS
    return "none (within chance)" if is_chance else str(report.ks_band)


def _model_lines(report: Report) -> list[tuple[str, str]]:
    lines = []
    if report.reason:
        lines.append(("AUC", f"undefined: {report.reason}"))
    else:
        lines += [
            ("AUC", fixed(report.auc) + _interval(*report.auc_interval() or (None, None))),
            ("Gini", fixed(report.gini)),
            ("Average precision", fixed(report.average_precision)),
            ("KS", f"{fixed(report.ks)} at {_flagging(report, report.ks_threshold)}"),
            ("KS band", ks_band_text(report)),
            (
                "Best F1",
                f"{fixed(report.best_f1)} at {_flagging(report, report.best_f1_threshold)}",
            ),
            ("Break-even", fixed(report.break_even)),
        ]
    if report.groups is not None:
        lines.append(("Group AUC", fixed(report.gauc)))
    if report.log_loss is not None:
        lines += [
            ("Log loss", fixed(report.log_loss)),
            ("Normalized entropy", fixed(report.normalized_entropy)),
            ("Brier", fixed(report.brier)),
            ("PCOC", fixed(report.pcoc)),
        ]
    return lines


def _flagging(report: Report, value: float | None) -> str:
    sign = "<=" if report.lower_is_positive else ">="
    return f"score {sign} {threshold(value, report.lower_is_positive)}"


def _interval(low: float | None, high: float | None, sign: str = "") -> str:
    return "" if finite(low) is None else f" (95%: {span(low, high, sign)})"


def report_grids(report: Report, max_slices: int | None) -> list[Grid]:
    grids = [Grid("", (), report_summary(report), left=2)]
    if report.slices:
        columns: dict[str, Callable[[Report], str]] = {
            "Rows": lambda part: amount(part.rows),
            "Positives": lambda part: amount(part.positives),
            "AUC": lambda part: fixed(part.auc),
            "95% interval": lambda part: part.reason or span(*part.auc_interval() or (None, None)),
            "AP": lambda part: fixed(part.average_precision),
            "KS": lambda part: fixed(part.ks),
        }
        if report.groups is not None:
            columns["Group AUC"] = lambda part: fixed(part.gauc)
        if report.log_loss is not None:
            columns["PCOC"] = lambda part: fixed(part.pcoc)
        if report.skipped_rows:
            columns["Skipped"] = lambda part: amount(part.skipped_rows)
        title, shown = _largest(report.slices, max_slices)
        rows = [
            [name, *(cell(report.slices[key]) for cell in columns.values())] for key, name in shown
        ]
        grids.append(Grid(title, ["Slice", *columns], rows))
    return grids


def _largest(
    slices: Mapping[Hashable, Report], limit: int | None
) -> tuple[str, list[tuple[Hashable, str]]]:
    """A title, and the keys to show with their names, in the slices' own order."""
    named = list(zip(slices, key_names(slices), strict=True))
    if limit is None or len(slices) <= limit:
        return "", named
    kept = set(sorted(slices, key=lambda key: -slices[key].rows)[:limit])
    title = f"The largest {limit:,} of {len(slices):,} slices"
    return title, [(key, name) for key, name in named if key in kept]


def difference_summary(difference: Difference) -> list[tuple[str, str]]:
    d = difference
    if d.auc_difference is None:
        return [("AUC difference", "undefined: a class is absent")]
    lines = [("AUC difference", _tested(d.auc_difference, d.low, d.high, d.p_value))]
    if d.relative_improvement is not None:
        share = percent(d.relative_improvement, "+")
        lines.append(("Relative improvement", f"{share} in AUC above 0.5"))
    if d.gauc_difference is not None:
        tested = _tested(d.gauc_difference, d.gauc_low, d.gauc_high, d.gauc_p_value)
        lines.append(("Group AUC difference", tested))
    verdicts = {
        "model": f"{d.model} is above",
        "baseline": f"{d.baseline} is above",
        "cross": "they cross",
        "equal": "no clear gap",
    }
    lines.append(("ROC curves", verdicts.get(str(d.roc_dominance), NO_TEST)))
    lines.append(("PR curves", verdicts.get(str(d.pr_dominance), NO_TEST)))
    return lines


def _tested(value: float, low: float | None, high: float | None, p_value: float | None) -> str:
    text = fixed(value, sign="+") + _interval(low, high, "+")
    p = p_value_text(p_value)
    if p == UNDEFINED:
        return f"{text}, {NO_TEST}"
    return f"{text}, p {p}" if p.startswith("<") else f"{text}, p = {p}"


def p_value_text(value: float | None) -> str:
    if value is None or math.isnan(value):
        return UNDEFINED
    return "< 0.0001" if value < 1e-4 else f"{value:.2g}"


def p_value_cell(difference: float | None, p_value: float | None) -> str:
    return NO_TEST if difference is not None and p_value is None else p_value_text(p_value)


def difference_grid(difference: Difference) -> Grid:
    title = f"{difference.model} against {difference.baseline}"
    return Grid(title, (), difference_summary(difference), left=2)


def comparison_grids(comparison: Comparison, max_slices: int | None) -> list[Grid]:
    reports = comparison.reports
    first = next(iter(reports.values()))
    if not comparison.differences:
        return report_grids(first, max_slices)

    models = [dict(_model_lines(report)) for report in reports.values()]
    labels = max(models, key=len)  # a model whose scores aren't probabilities has fewer
    rows = [[label, *(model.get(label, UNDEFINED) for model in models)] for label in labels]
    grids = [
        Grid("", (), _data_lines(first), left=2),
        Grid("", ["", *map(str, reports)], rows, left=len(reports) + 1),
    ]
    for difference in comparison.differences:
        grids.append(difference_grid(difference))
        if difference.slices:
            grids.append(_slice_differences(comparison, difference, max_slices))
    return grids


def _slice_differences(comparison: Comparison, whole: Difference, max_slices: int | None) -> Grid:
    baselines = comparison.reports[whole.baseline].slices or {}
    models = comparison.reports[whole.model].slices or {}
    differences = whole.slices or {}
    grouped = whole.gauc_difference is not None
    header = ["Slice", "Rows", str(whole.baseline), str(whole.model), "Difference"]
    header += ["95% interval", "p"] + ["Group AUC diff.", "p"] * grouped
    any_skipped = bool(comparison.reports[whole.baseline].skipped_rows)
    header += ["Skipped"] * any_skipped
    title, shown = _largest(baselines, max_slices)
    rows = []
    for key, name in shown:
        baseline, d = baselines[key], differences[key]
        row = [name, amount(baseline.rows), fixed(baseline.auc), fixed(models[key].auc)]
        row += [fixed(d.auc_difference, sign="+"), baseline.reason or span(d.low, d.high, "+")]
        row += [p_value_cell(d.auc_difference, d.p_value)]
        if grouped:
            row += [fixed(d.gauc_difference, sign="+")]
            row += [p_value_cell(d.gauc_difference, d.gauc_p_value)]
        rows.append(row + [amount(baseline.skipped_rows)] * any_skipped)
    return Grid(title, header, rows)
