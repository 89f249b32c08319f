"""Results as tables of text, in either language, for the terminal, notebooks and the page."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING

from rocsweep._results._verdicts import LEAST_KS
from rocsweep._results.figures import FIGURES, Figure
from rocsweep._text.formats import (
    UNDEFINED,
    amount,
    finite,
    fixed,
    key_names,
    p_value,
    percent,
    threshold,
)
from rocsweep._text.grid import Grid
from rocsweep._text.words import ENGLISH, Words

if TYPE_CHECKING:
    from rocsweep._results.comparison import Comparison, Difference
    from rocsweep._results.report import Report

MAX_SLICES = 40

type Lines = dict[str, str]
"""Each text stands under its label."""


def data_lines(report: Report, say: Words = ENGLISH) -> Lines:
    """What all models on the same rows share."""
    total = report.positives + report.negatives
    lines = {"Rows": amount(report.rows)}
    if report.skipped_rows:
        causes = "; ".join(f"{name}: {amount(n)}" for name, n in report.skipped_by_column.items())
        lines["Skipped rows"] = amount(report.skipped_rows) + (f" ({causes})" if causes else "")
    share = f" ({percent(report.positives / total)})" if total else ""
    lines["Positives"] = amount(report.positives) + share
    lines["Negatives"] = amount(report.negatives)
    if report.groups is not None and total:
        lines["Groups"] = say(
            "{count} ({used} with both classes, holding {share} of rows)",
            count=amount(report.groups),
            used=amount(report.groups_used),
            share=percent(report.group_rows_used / total),
        )
    if report.ungrouped_rows:
        count = amount(report.ungrouped_rows)
        lines["Rows with no group"] = say("{count} (not in group AUC)", count=count)
    return {say(label): text for label, text in lines.items()}


def figure_lines(report: Report, say: Words = ENGLISH) -> Lines:
    lines = {}
    if report.reason:
        lines[FIGURES["auc"].label(say)] = say("undefined: {reason}", reason=say(report.reason))
    for figure in FIGURES.values():
        if figure.shown != "never" and figure.needs in report._needs_met:
            lines[figure.label(say)] = _value(report, figure) + _detail(report, figure, say)
            if figure.name == "ks":
                # A wide gap is in no band where so few rows could give it by chance.
                is_chance = report.ks_band == "none" and report.ks >= LEAST_KS
                lines[say("KS band")] = say("none (within chance)" if is_chance else report.ks_band)
    return lines


def _value(report: Report, figure: Figure) -> str:
    return figure.format(getattr(report, figure.name))


def _detail(report: Report, figure: Figure, say: Words) -> str:
    """A figure may have an interval, or a threshold at which it is reached."""
    if figure.name == "auc":
        return _interval(say, *report.auc_interval())
    if not hasattr(report, field := f"{figure.name}_threshold"):
        return ""
    value = threshold(getattr(report, field), report.lower_is_positive)
    sign = "<=" if report.lower_is_positive else ">="
    return say(" at score {sign} {threshold}", sign=sign, threshold=value)


def _interval(say: Words, low: float | None, high: float | None, sign: str = "") -> str:
    return "" if finite(low) is None else f" (95%: {_span(say, low, high, sign)})"


def _span(say: Words, low: float | None, high: float | None, sign: str = "") -> str:
    if finite(low) is None:
        return UNDEFINED
    return say("{low} to {high}", low=fixed(low, sign=sign), high=fixed(high, sign=sign))


def difference_lines(d: Difference, say: Words = ENGLISH) -> Lines:
    if d.auc_difference is None:
        return {say("AUC difference"): say("undefined: a class is absent")}
    lines = {"AUC difference": _tested(say, d.auc_difference, d.low, d.high, d.p_value)}
    if d.relative_improvement is not None:
        share = percent(d.relative_improvement, "+")
        lines["Relative improvement"] = say("{share} in AUC above 0.5", share=share)
    if d.gauc_difference is not None:
        test = d.gauc_difference, d.gauc_low, d.gauc_high, d.gauc_p_value
        lines["Group AUC difference"] = _tested(say, *test)
    verdicts = {
        "model": say("{name} is above", name=d.model),
        "baseline": say("{name} is above", name=d.baseline),
        "cross": say("they cross"),
        "equal": say("no clear gap"),
        None: say("no test"),
    }
    lines |= {"ROC curves": verdicts[d.roc_dominance], "PR curves": verdicts[d.pr_dominance]}
    return {say(label): text for label, text in lines.items()}


def _tested(say: Words, value: float, low: float, high: float, p: float | None) -> str:
    text = fixed(value, sign="+") + _interval(say, low, high, "+")
    return f"{text}, {say('no test') if p is None else p_value(p, named=True)}"


def report_grids(report: Report, max_slices: int | None) -> list[Grid]:
    lines = data_lines(report) | figure_lines(report)
    grids = [Grid("", (), list(lines.items()), left=2)]
    return [*grids, slices_grid(report, max_slices)] if report.slices else grids


def comparison_grids(comparison: Comparison, max_slices: int | None) -> list[Grid]:
    first = next(iter(comparison.reports.values()))
    if not comparison.differences:
        return report_grids(first, max_slices)
    grids = [Grid("", (), list(data_lines(first).items()), left=2), models_grid(comparison)]
    for difference in comparison.differences:
        grids.append(difference_grid(difference))
        if difference.slices:
            grids.append(slice_differences_grid(comparison, difference, max_slices))
    return grids


def models_grid(comparison: Comparison, say: Words = ENGLISH) -> Grid:
    models = [figure_lines(report, say) for report in comparison.reports.values()]
    labels = max(models, key=len)  # A model whose scores aren't probabilities has fewer lines.
    rows = [[label, *(model.get(label, UNDEFINED) for model in models)] for label in labels]
    return Grid("", ["", *map(str, comparison.reports)], rows, left=len(models) + 1)


def difference_grid(difference: Difference, say: Words = ENGLISH) -> Grid:
    title = say("{model} against {baseline}", model=difference.model, baseline=difference.baseline)
    return Grid(title, (), list(difference_lines(difference, say).items()), left=2)


def slices_grid(report: Report, most: int | None, say: Words = ENGLISH) -> Grid:
    by_slice = [figure for figure in FIGURES.values() if figure.shown == "by slice too"]
    figures = [one for one in by_slice if one.needs in {"both classes", *report._needs_met}]

    def cells(key: Hashable) -> Iterable[tuple[str, str]]:
        part = report.slices[key]
        yield say("Positives"), amount(part.positives)
        for figure in figures:
            yield figure.label(say), _value(part, figure)
            if figure.name == "auc":
                interval = say(part.reason) if part.reason else _span(say, *part.auc_interval())
                yield say("95% interval"), interval

    return _by_slice(report, {key: cells(key) for key in largest(report.slices, most)}, say)


def slice_differences_grid(
    comparison: Comparison, overall: Difference, most: int | None, say: Words = ENGLISH
) -> Grid:
    baseline = comparison.reports[overall.baseline]

    def test(difference: float | None, p: float | None) -> tuple[str, str]:
        return say("p"), say("no test") if difference is not None and p is None else p_value(p)

    def cells(key: Hashable) -> Iterable[tuple[str, str]]:
        d, reason = overall.slices[key], baseline.slices[key].reason
        for name in (d.baseline, d.model):
            yield str(name), fixed(comparison.reports[name].slices[key].auc)
        yield say("Difference"), fixed(d.auc_difference, sign="+")
        yield say("95% interval"), say(reason) if reason else _span(say, d.low, d.high, "+")
        yield test(d.auc_difference, d.p_value)
        if overall.gauc_difference is not None:
            yield say("Group AUC diff."), fixed(d.gauc_difference, sign="+")
            yield test(d.gauc_difference, d.gauc_p_value)

    return _by_slice(baseline, {key: cells(key) for key in largest(baseline.slices, most)}, say)


def _by_slice(
    report: Report, cells: Mapping[Hashable, Iterable[tuple[str, str]]], say: Words
) -> Grid:
    """`cells` has the headings and texts of each slice that is shown."""
    names, rows = dict(zip(report.slices, key_names(report.slices), strict=True)), []
    for key, own in cells.items():
        part = report.slices[key]
        row = [(say("Slice"), names[key]), (say("Rows"), amount(part.rows)), *own]
        if report.skipped_rows:
            row.append((say("Skipped"), amount(part.skipped_rows)))
        rows.append([text for _, text in row])
    title = f"The largest {len(cells):,} of {len(names):,} slices" * (len(cells) < len(names))
    return Grid(title, [heading for heading, _ in row] if rows else [], rows)


def largest[Key](reports: Mapping[Key, Report], most: int | None) -> list[Key]:
    """The keys of those with the most rows, then the highest AUC, in their own order."""

    def rank(key: Key) -> tuple[int, float]:
        return -reports[key].rows, -(reports[key].auc or 0)

    kept = set(sorted(reports, key=rank)[:most])
    return [key for key in reports if key in kept]
