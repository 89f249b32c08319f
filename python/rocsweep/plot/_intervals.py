"""Estimates with their intervals, one a row: AUCs, and a comparison's differences."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rocsweep._results.comparison import Comparison, Difference
from rocsweep._results.figures import FIGURES
from rocsweep._results.report import Report
from rocsweep._text.formats import finite, fixed, key_names, p_value
from rocsweep._text.words import Language
from rocsweep.plot._chart import GREY, Chart, letters, shorten
from rocsweep.plot._series import Results, Series, all_series, largest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rocsweep.plot._chart import ChartAxes

MOST_ROWS = 20
_ROW_LETTERS = 26


class _Estimate(NamedTuple):
    value: float | None
    low: float | None
    high: float | None


def p_text(p: float | None) -> list[str]:
    """An undefined test gives no text."""
    return [] if finite(p) is None else [p_value(p, named=True)]


def intervals(results: Results, *, ax: Axes | None = None, language: Language = "en") -> ChartAxes:
    """Each report's AUC with its 95% interval. Of many slices, the largest are shown."""
    series = all_series(results)
    chart = Chart(ax, language)
    shown = largest(series, MOST_ROWS)
    _draw(chart, [_auc(one.report) for one in shown], colour=chart.colour(0))
    _name_rows(chart, shown)
    for row, one in enumerate(shown):
        if one.report.auc is not None:
            _write_beside(chart, row, fixed(one.report.auc))
    title = _title(chart, "AUC", len(shown), len(series))
    return chart.finish(title, chart.say("AUC with 95% interval"), "")


def differences(
    comparison: Comparison, *, ax: Axes | None = None, language: Language = "en"
) -> ChartAxes:
    """Each model's AUC and group AUC minus the baseline's, with the paired 95% intervals."""
    if not isinstance(comparison, Comparison) or not comparison.differences:
        raise TypeError(
            "differences needs a Comparison of two or more models, from rocsweep.compare"
        )
    chart = Chart(ax, language)
    say, tested = chart.say, comparison.differences
    grouped = tested[0].gauc_difference is not None
    shown = tested[: MOST_ROWS // 2 if grouped else MOST_ROWS]
    parting = "\n" if len(shown) <= 4 else ", "
    names: list[str] = []
    for index, d in enumerate(shown, start=1):
        tests = [(FIGURES["auc"], _auc_difference(d), d.p_value)]
        if grouped:
            estimate = _Estimate(d.gauc_difference, d.gauc_low, d.gauc_high)
            tests.append((FIGURES["gauc"], estimate, d.gauc_p_value))
        for figure, estimate, p in tests:
            figures = [fixed(estimate.value, sign="+"), *p_text(p)]
            _write_beside(chart, len(names), parting.join(figures))
            _draw(chart, [estimate], chart.colour(index), first_row=len(names))
            names.append(
                shorten(str(d.model), _ROW_LETTERS)
                + (parting + figure.label(say) if grouped else "")
            )
    _label_rows(chart, names)
    chart.ax.axvline(0, color=GREY, linewidth=1, linestyle="--")
    title = say(
        "Difference from {baseline}", baseline=shorten(str(tested[0].baseline), _ROW_LETTERS)
    )
    if len(shown) < len(tested):
        title += f"\n({say('first {shown} of {count}', shown=len(shown), count=len(tested))})"
    return chart.finish(title, say("AUC difference with 95% interval"), "")


def slice_aucs(results: Results, *, ax: Axes, language: Language) -> ChartAxes:
    """Every model's AUC in each of the largest slices."""
    models = all_series(results)
    chart = Chart(ax, language)
    shown = _largest_slices(first := models[0].report)
    for index, model in enumerate(models):
        estimates = [_auc(model.report.slices[key]) for key in shown]
        _draw_beside(chart, estimates, model.name, index, _offset(index, len(models)))
    _name_rows(chart, list(shown.values()))
    title = _title(chart, "AUC by slice", len(shown), len(first.slices))
    return chart.finish(title, chart.say("AUC with 95% interval"), "", most_inside=0)


def slice_differences(comparison: Comparison, *, ax: Axes, language: Language) -> ChartAxes:
    """Every later model's AUC minus the baseline's, in each of the largest slices."""
    chart = Chart(ax, language)
    shown = _largest_slices(first := next(iter(comparison.reports.values())))
    for index, overall in enumerate(comparison.differences):
        estimates = [_auc_difference(overall.slices[key]) for key in shown]
        offset = _offset(index, len(comparison.differences))
        _draw_beside(chart, estimates, str(overall.model), index + 1, offset)
    _name_rows(chart, list(shown.values()))
    chart.ax.axvline(0, color=GREY, linewidth=1, linestyle="--")
    title = _title(chart, "AUC difference by slice", len(shown), len(first.slices))
    return chart.finish(title, chart.say("AUC difference with 95% interval"), "", most_inside=0)


def _largest_slices(report: Report) -> dict[Hashable, Series]:
    """The slices to show, by their keys."""
    keys = dict(zip(key_names(report.slices), report.slices, strict=True))
    series = [Series(name, report.slices[key]) for name, key in keys.items()]
    return {keys[one.name]: one for one in largest(series, MOST_ROWS)}


def _auc(report: Report) -> _Estimate:
    return _Estimate(report.auc, *report.auc_interval() or (None, None))


def _auc_difference(difference: Difference) -> _Estimate:
    return _Estimate(difference.auc_difference, difference.low, difference.high)


def _offset(index: int, count: int) -> float:
    return (index - (count - 1) / 2) * min(0.25, 0.7 / count)


def _draw(chart: Chart, estimates: Sequence[_Estimate], colour: str, first_row: float = 0) -> None:
    for row, (value, low, high) in enumerate(estimates):
        height = first_row + row
        if finite(low) is not None:
            chart.ax.plot([low, high], [height] * 2, color=colour, linewidth=1.8)  # type: ignore[arg-type]
        if value is not None:
            chart.mark(value, height, colour)


def _draw_beside(
    chart: Chart, estimates: Sequence[_Estimate], name: str, model: int, offset: float
) -> None:
    """One model's estimates, in rows that it shares with the other models."""
    _draw(chart, estimates, chart.colour(model), offset)
    if name:
        chart.model_line([], [], shorten(name), color=chart.colour(model), marker="o")


def _name_rows(chart: Chart, series: Sequence[Series]) -> None:
    _label_rows(chart, [shorten(one.name, _ROW_LETTERS) for one in series])
    for row, one in enumerate(series):
        if one.report.reason:
            across = chart.ax.get_yaxis_transform()
            reason = chart.say(one.report.reason)
            style = {"color": GREY, "fontsize": "small", "va": "center", "ha": "center"}
            chart.write(chart.ax.text(0.5, row, reason, style, transform=across))


def _label_rows(chart: Chart, names: Sequence[str]) -> None:
    chart.ax.set_yticks(range(len(names)), names, fontsize="small")
    chart.ax.set_ylim(len(names) - 0.4, -0.6)
    chart.ax.tick_params(axis="y", length=0)
    chart.ax.locator_params(axis="x", nbins=3 if max(map(letters, names)) > 15 else 4)
    chart.write(*chart.ax.get_yticklabels())


def _write_beside(chart: Chart, row: int, text: str) -> None:
    across = chart.ax.get_yaxis_transform()
    chart.write(chart.ax.text(1.02, row, text, transform=across, va="center", fontsize="small"))


def _title(chart: Chart, title: str, shown: int, count: int) -> str:
    if shown == count:
        return chart.say(title)
    cut = chart.say("largest {shown} of {count}", shown=shown, count=f"{count:,}")
    return f"{chart.say(title)}\n({cut})"
