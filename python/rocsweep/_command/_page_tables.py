"""The tables of the HTML page, as plain text in the page's language."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rocsweep._results.layout import NO_TEST, ks_band_text, p_value_cell
from rocsweep._text.formats import (
    UNDEFINED,
    amount,
    finite,
    fixed,
    key_names,
    percent,
    printable,
    score,
    threshold,
)

if TYPE_CHECKING:
    from rocsweep._results.comparison import Difference
    from rocsweep._results.report import Report
    from rocsweep._results.table import Table
    from rocsweep._text.words import Words
    from rocsweep.plot._series import Series


class Sheet(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


_BIN_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "min_score": ("Lowest score", score),
    "max_score": ("Highest score", score),
    "rows": ("Rows", amount),
    "positives": ("Positives", amount),
    "negatives": ("Negatives", amount),
    "mean_score": ("Mean score", fixed),
    "positive_rate": ("Positive rate", fixed),
    "odds": ("Odds", fixed),
    "cum_positive_share": ("Positives caught", percent),
    "cum_negative_share": ("Negatives flagged", percent),
    "ks": ("KS", fixed),
    "lift": ("Lift", lambda value: fixed(value, 2)),
    "cum_lift": ("Cumulative lift", lambda value: fixed(value, 2)),
    "flagged_share": ("Rows flagged", percent),
    "pcoc": ("PCOC", fixed),
}


def counts(report: Report, say: Words) -> list[tuple[str, str]]:
    total = report.positives + report.negatives
    lines = {
        "Rows": amount(report.rows),
        "Skipped rows": amount(report.skipped_rows or None),
        "Positives": amount(report.positives),
        "Negatives": amount(report.negatives),
        "Prevalence": percent(report.positives / total if total else None),
        "Groups": amount(report.groups),
        "Two-class groups": amount(report.groups_used),
        "Rows with no group": amount(report.ungrouped_rows or None),
    }
    causes = [
        (say("Skipped for {column}", column=printable(column)), amount(rows))
        for column, rows in report.skipped_by_column.items()
    ]
    return [(say(label), text) for label, text in lines.items() if text != UNDEFINED] + causes


def figures(models: Sequence[Series], say: Words, *, with_counts: bool) -> Sheet:
    """A column for each model. The counts belong here where the models' rows differ."""

    def column(report: Report) -> dict[str, str]:
        own = {"Rows": amount(report.rows), "Positives": amount(report.positives)}
        return (own if with_counts else {}) | {
            "AUC": fixed(report.auc),
            "95% interval": _span(say, *report.auc_interval() or (None, None)),
            "Group AUC": fixed(report.gauc),
            "Gini": fixed(report.gini),
            "Average precision": fixed(report.average_precision),
            "KS": fixed(report.ks),
            "KS threshold": threshold(report.ks_threshold, report.lower_is_positive),
            "KS band": say(ks_band_text(report)) if report.ks_band else UNDEFINED,
            "Best F1": fixed(report.best_f1),
            "Best F1 threshold": threshold(report.best_f1_threshold, report.lower_is_positive),
            "Break-even": fixed(report.break_even),
            "Log loss": fixed(report.log_loss),
            "Normalized entropy": fixed(report.normalized_entropy),
            "Brier": fixed(report.brier),
            "PCOC": fixed(report.pcoc),
        }

    return _side_by_side({one.name: column(one.report) for one in models}, say)


def differences(tested: Sequence[Difference], say: Words) -> Sheet:
    def verdict(dominance: str | None, d: Difference) -> str:
        if dominance in ("model", "baseline"):
            return say("{name} is above", name=printable(str(getattr(d, dominance))))
        words = {"cross": "they cross", "equal": "no clear gap"}
        return say(words[dominance]) if dominance else UNDEFINED

    def column(d: Difference) -> dict[str, str]:
        return {
            "AUC difference": fixed(d.auc_difference, sign="+"),
            "95% interval": _span(say, d.low, d.high, "+"),
            "p": _p(say, d.auc_difference, d.p_value),
            "Relative improvement in AUC above 0.5": percent(d.relative_improvement, "+"),
            "Group AUC difference": fixed(d.gauc_difference, sign="+"),
            "95% interval (group AUC)": _span(say, d.gauc_low, d.gauc_high, "+"),
            "p (group AUC)": _p(say, d.gauc_difference, d.gauc_p_value),
            "ROC curves": verdict(d.roc_dominance, d),
            "PR curves": verdict(d.pr_dominance, d),
        }

    return _side_by_side({f"{d.model} \N{MINUS SIGN} {d.baseline}": column(d) for d in tested}, say)


def slices(report: Report, difference: Difference | None, say: Words) -> Sheet:
    """One model's slices, the largest first."""
    parts = report.slices or {}
    rows = []
    for name, (key, part) in zip(key_names(parts), parts.items(), strict=True):
        interval = _span(say, *part.auc_interval() or (None, None))
        row = {
            "Slice": printable(name),
            "Rows": amount(part.rows),
            "Positives": amount(part.positives),
            "AUC": fixed(part.auc),
            "95% interval": say(part.reason) if part.reason else interval,
        }
        if difference and difference.slices:
            d = difference.slices[key]
            row["AUC difference"] = fixed(d.auc_difference, sign="+")
            row["p"] = _p(say, d.auc_difference, d.p_value)
            row["Group AUC difference"] = fixed(d.gauc_difference, sign="+")
            row["p (group AUC)"] = _p(say, d.gauc_difference, d.gauc_p_value)
        row |= {
            "Group AUC": fixed(part.gauc),
            "AP": fixed(part.average_precision),
            "KS": fixed(part.ks),
            "PCOC": fixed(part.pcoc),
            "Skipped rows": amount(part.skipped_rows) if report.skipped_rows else UNDEFINED,
        }
        rows.append((part.rows, row))
    records = [row for _, row in sorted(rows, key=lambda pair: -pair[0])]
    labels = list(dict.fromkeys(["Slice", *_defined(records)]))
    return Sheet(
        [say(label) for label in labels], [[r[label] for label in labels] for r in records]
    )


def bins(table: Table, say: Words) -> Sheet:
    columns = table.to_dict()
    cells = [map(_BIN_COLUMNS[name][1], values) for name, values in columns.items()]
    rows = [[str(place), *row] for place, row in enumerate(zip(*cells, strict=True), start=1)]
    return Sheet(["", *(say(_BIN_COLUMNS[name][0]) for name in columns)], rows)


def _side_by_side(columns: Mapping[str, Mapping[str, str]], say: Words) -> Sheet:
    records = list(columns.values())
    rows = [[say(label), *(record[label] for record in records)] for label in _defined(records)]
    return Sheet(["", *map(printable, columns)], rows)


def _defined(records: Sequence[Mapping[str, str]]) -> list[str]:
    """The labels for which some record has a value."""
    return [label for label in records[0] if any(r[label] != UNDEFINED for r in records)]


def _p(say: Words, difference: float | None, p_value: float | None) -> str:
    text = p_value_cell(difference, p_value)
    return say(text) if text == NO_TEST else text


def _span(say: Words, low: float | None, high: float | None, sign: str = "") -> str:
    if finite(low) is None:
        return UNDEFINED
    return say("{low} to {high}", low=fixed(low, sign=sign), high=fixed(high, sign=sign))
