"""The charts whose axes are rates: ROC, precision-recall, gains, lift and calibration."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from rocsweep._results.curve import Floats
from rocsweep._results.figures import FIGURES
from rocsweep._results.report import Report
from rocsweep._text.formats import fixed, percent
from rocsweep._text.words import Language
from rocsweep.plot import _scales
from rocsweep.plot._chart import GREY, Chart
from rocsweep.plot._intervals import p_text
from rocsweep.plot._series import Lineup, Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rocsweep.plot._chart import ChartAxes

_UNIT = (-0.015, 1.015)
_LEAST_LIFT_SHARE = 0.01


def roc(results: Results, *, ax: Axes | None = None, language: Language = "en") -> ChartAxes:
    """ROC curves, with each AUC in the legend. A `Comparison` adds its differences."""
    lineup, chart = Lineup(results), Chart(ax, language)
    for one, colour in lineup.draw(chart, _roc_line):
        area = f"AUC {fixed(one.report.auc)}"
        if one.difference:
            change = fixed(one.difference.auc_difference, sign="+")
            area += f" ({', '.join([change, *p_text(one.difference.p_value)])})"
        chart.model_line(*_roc_line(one.report), one.label(area), color=colour)
    say = chart.say
    chart.guide([0, 1], [0, 1], say("Chance"))
    chart.ax.set(xlim=_UNIT, ylim=_UNIT)
    labels = say("ROC curve"), say("False positive rate"), say("True positive rate")
    return chart.finish(*labels, corner=_free_corner(lineup), most_inside=7)


def _roc_line(report: Report) -> tuple[Floats, Floats]:
    return report.curve.fpr, report.curve.tpr


def _free_corner(lineup: Lineup) -> str:
    return "best" if any((r.auc or 0) < 0.45 for r in lineup.reports) else "lower right"


def pr(results: Results, *, ax: Axes | None = None, language: Language = "en") -> ChartAxes:
    """Precision-recall steps, whose area is the AP, with the best-F1 and break-even points.

    Where positives are rare and precision is low, the precision axis is logarithmic.
    """
    lineup, chart = Lineup(results), Chart(ax, language)
    say = chart.say
    prevalences = {_prevalence(report) for report in lineup.reports}
    shared = bool(prevalences) and math.isclose(min(prevalences), max(prevalences))
    for one, colour in lineup.draw(chart, _pr_corners):
        report, curve = one.report, one.report.curve
        text = one.label(f"AP {fixed(report.average_precision)}")
        chart.model_line(*_pr_line(report), text, color=colour, drawstyle="steps-pre")
        best = np.argmax(curve.tp / (curve.tp + curve.fp + curve.tp[-1]))
        chart.mark(curve.recall[best], curve.precision[best], colour)
        chart.mark(report.break_even, report.break_even, colour, "D")
        if not shared:
            chart.ax.plot([0, 1], [_prevalence(report)] * 2, "--", color=colour, linewidth=0.8)

    if lineup.reports:
        first = lineup.reports[0]
        for name, marker in [("best_f1", "o"), ("break_even", "D")]:
            text = FIGURES[name].label(say)
            if lineup.alone:
                text = lineup.alone.label(f"{text} {fixed(getattr(first, name))}")
            chart.guide([], [], text, linestyle="none", marker=marker, markersize=5.5)
        if shared:
            level = _prevalence(first)
            chart.guide([0, 1], [level] * 2, f"{say('Prevalence')} {percent(level)}")
        else:
            chart.guide([], [], say("Prevalence"))
    _scale_precision(chart, lineup.reports)
    return chart.finish(
        say("Precision-recall curve"), say("Recall"), say("Precision"), most_inside=3
    )


def _prevalence(report: Report) -> float:
    return report.positives / (report.positives + report.negatives)


def _pr_line(report: Report) -> tuple[Floats, Floats]:
    """Each precision holds back to the recall before it, and the first back to zero."""
    found = report.curve.recall > 0
    recall, precision = report.curve.recall[found], report.curve.precision[found]
    return np.r_[0, recall], np.r_[precision[0], precision]


def _pr_corners(report: Report) -> tuple[Floats, Floats]:
    recall, precision = _pr_line(report)
    return np.repeat(recall, 2)[:-1], np.repeat(precision, 2)[1:]


def _scale_precision(chart: Chart, reports: list[Report]) -> None:
    chart.ax.set(xlim=_UNIT, ylim=_UNIT)
    lines = [_pr_line(report) for report in reports]
    halfway = [precision[np.searchsorted(recall, 0.5)] for recall, precision in lines]
    if chart.earlier_models:
        lines += [(line.get_xdata(), line.get_ydata()) for line in chart.ax.lines]  # type: ignore[misc]
    if (halfway and np.median(halfway) < 0.1) or chart.ax.get_yscale() == "log":
        heights = np.concatenate([precision for _, precision in lines])
        _scales.use(chart.ax, "y", _scales.LOG)
        chart.ax.set_ylim(heights[heights > 0].min() / 2, min(heights.max() * 2, 1.15))


def gains(results: Results, *, ax: Axes | None = None, language: Language = "en") -> ChartAxes:
    """The share of positives caught against the share of rows flagged."""
    lineup, chart = Lineup(results), Chart(ax, language)
    say = chart.say
    for one, colour in lineup.draw(chart, _gains_line):
        caught = percent(float(np.interp(0.1, *_gains_line(one.report))))
        text = one.label(say("top 10%: {value}", value=caught))
        chart.model_line(*_gains_line(one.report), text, color=colour)
    prevalences = [_prevalence(report) for report in lineup.reports]
    if prevalences and math.isclose(min(prevalences), max(prevalences)):
        chart.guide([0, prevalences[0], 1], [0, 1, 1], say("Perfect"), linestyle=":")
    chart.guide([0, 1], [0, 1], say("Chance"))
    chart.ax.set(xlim=_UNIT, ylim=_UNIT)
    _scales.show_percent(chart.ax.xaxis, chart.ax.yaxis)
    labels = say("Gains chart"), say("Share of rows flagged"), say("Share of positives caught")
    return chart.finish(*labels, corner=_free_corner(lineup), most_inside=6)


def _gains_line(report: Report) -> tuple[Floats, Floats]:
    return report.curve.flagged_share, report.curve.tpr


def lift(results: Results, *, ax: Axes | None = None, language: Language = "en") -> ChartAxes:
    """Cumulative lift, from the top 1% of rows on: before that, a few rows decide it."""
    lineup, chart = Lineup(results), Chart(ax, language)
    say = chart.say
    for one, colour in lineup.draw(chart, _lift_line):
        at_a_tenth = np.interp(0.1, *_gains_line(one.report)) / 0.1
        text = one.label(say("top 10%: {value}", value=f"{at_a_tenth:.2f}"))
        chart.model_line(*_lift_line(one.report), text, color=colour)
    chart.guide([0, 1], [1, 1], say("Chance"))
    chart.ax.set_xlim(_UNIT)
    chart.ax.autoscale(axis="y")
    chart.ax.set_ylim(bottom=0)
    _scales.show_percent(chart.ax.xaxis)
    labels = say("Lift chart"), say("Share of rows flagged"), say("Cumulative lift")
    return chart.finish(*labels, most_inside=6)


def _lift_line(report: Report) -> tuple[Floats, Floats]:
    """Gains are straight across a tie, so lift bends there and needs points in between."""
    flagged, caught = _gains_line(report)
    between = np.geomspace(_LEAST_LIFT_SHARE, 1, 200)
    shares = np.union1d(flagged[flagged > _LEAST_LIFT_SHARE], between)
    return shares, np.interp(shares, flagged, caught) / shares


def calibration(
    results: Results, *, ax: Axes | None = None, language: Language = "en"
) -> ChartAxes:
    """Each decile's positive rate against its mean score, on log axes if those crowd near 0."""
    lineup = Lineup(results, _calibration_obstacle)
    if not lineup.reports:
        raise ValueError(
            "a calibration chart needs probabilities: scores within [0, 1], where higher is"
            " positive"
        )
    chart = Chart(ax, language)
    say = chart.say
    for one, colour in lineup.draw(chart, _calibration_line):
        text = one.label(f"PCOC {fixed(one.report.pcoc)}")
        chart.model_line(*_calibration_line(one.report), text, color=colour, marker="o", ms=4.5)

    points = [line.get_xydata() for line in chart.ax.lines if line.get_color() != GREY]
    scale, limits = _scales.for_probabilities(np.concatenate(points))
    chart.guide([limits[0], 1], [limits[0], 1], say("Perfectly calibrated"))
    _scales.use(chart.ax, "x", scale)
    _scales.use(chart.ax, "y", scale)
    chart.ax.set(xlim=limits, ylim=limits)
    return chart.finish(say("Calibration"), say("Mean score"), say("Positive rate"), most_inside=5)


def _calibration_obstacle(report: Report) -> str | None:
    return None if report.calibration else report.reason or "not probabilities"


def _calibration_line(report: Report) -> tuple[Floats, Floats]:
    assert report.calibration
    return np.array(report.calibration["mean_score"]), np.array(report.calibration["positive_rate"])
