"""The KS chart, whose horizontal axis is in the user's own units."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rocsweep._results.curve import Floats
from rocsweep._results.report import Report
from rocsweep._text.formats import fixed, short_threshold
from rocsweep._text.words import Language
from rocsweep.plot import _scales
from rocsweep.plot._chart import Chart
from rocsweep.plot._series import Lineup, Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rocsweep.plot._chart import ChartAxes

_TAIL = 0.002
"""At most this share of either class may lie beyond each end of the axis."""


def ks(results: Results, *, ax: Axes | None = None, language: Language = "en") -> ChartAxes:
    """TPR and FPR against the threshold, with the widest gap marked.

    Crowded scores get a log or logit axis, and far outliers stay off it.
    """
    lineup, chart = Lineup(results), Chart(ax, language)
    say = chart.say
    tpr_name, fpr_name = say("True positive rate"), say("False positive rate")
    ends = _fit_axis(chart, lineup.reports) if lineup.reports else (0.0, 1.0)
    corners = [partial(_corners, rate=rate, ends=ends) for rate in ("tpr", "fpr")]
    two_colours = lineup.alone is not None and not chart.earlier_models
    for one, colour in lineup.draw(chart, *corners):
        report = one.report
        gap = say(
            "KS {ks} at {threshold}",
            ks=fixed(report.ks),
            threshold=short_threshold(report.ks_threshold, report.lower_is_positive),
        )
        steps: dict[str, Any] = {"drawstyle": "steps-post", "color": colour}
        tpr, fpr = _line(report, "tpr", ends), _line(report, "fpr", ends)
        if two_colours:
            chart.model_line(*tpr, one.label(tpr_name), **steps)
            chart.model_line(*fpr, one.label(fpr_name), **steps | {"color": chart.colour(1)})
            _mark_gap(chart, report, chart.ax.xaxis.label.get_color(), gap)
        else:
            chart.model_line(*tpr, one.label(gap), **steps)
            chart.ax.plot(*fpr, linestyle=(0, (3, 1.5)), linewidth=1.2, **steps)
            _mark_gap(chart, report, colour)
    if not two_colours:
        chart.guide([], [], tpr_name, linestyle="-", linewidth=1.8)
        chart.guide([], [], fpr_name, linewidth=1.2)

    chart.ax.set_ylim(-0.015, 1.015)
    directions = {report.lower_is_positive for report in lineup.reports}
    axis = "Threshold"
    if len(directions) == 1:
        axis += f" (flags scores at or {'below' if True in directions else 'above'} it)"
    labels = say("KS chart"), say(axis), say("Share of the class flagged")
    return chart.finish(*labels, most_inside=2 if two_colours else 0)


def _scores(report: Report) -> Floats:
    """The thresholds that flag something. An axis that reaches the largest floats overflows."""
    return np.clip(report.curve.thresholds[1:], -1e150, 1e150)


def _line(report: Report, rate: str, ends: tuple[float, float]) -> tuple[Floats, Floats]:
    """The steps from the end that flags nothing. Each rate holds until the next threshold."""
    thresholds, rates = _scores(report), getattr(report.curve, rate)
    low, high = min(ends[0], thresholds.min()), max(ends[1], thresholds.max())
    start, stop = (low, high) if report.lower_is_positive else (high, low)
    return np.r_[start, thresholds, stop], np.r_[rates, 1]


def _corners(report: Report, rate: str, ends: tuple[float, float]) -> tuple[Floats, Floats]:
    thresholds, rates = _line(report, rate, ends)
    return np.repeat(thresholds, 2)[1:], np.repeat(rates, 2)[:-1]


def _widest(report: Report) -> int:
    """The index of the KS point. Large integer scores can share a float, so the gap decides."""
    curve = report.curve
    at_threshold = curve.thresholds == np.float64(report.ks_threshold)
    return int(np.argmax(np.where(at_threshold, np.abs(curve.tpr - curve.fpr), -1)))


def _mark_gap(chart: Chart, report: Report, colour: Any, text: str = "") -> None:
    index = _widest(report)
    rates = [report.curve.fpr[index], report.curve.tpr[index]]
    if index:
        threshold = _scores(report)[index - 1]
        chart.ax.plot([threshold] * 2, rates, color=colour, linewidth=1.2, zorder=4)
        chart.mark([threshold] * 2, rates, colour)
    else:  # The classes never part, so flagging nothing is as good as any threshold.
        threshold, rates = np.mean(chart.ax.get_xlim()), [0.5, 0.5]
    if text:
        _label_gap(chart, text, threshold, min(rates), max(rates), report.lower_is_positive)


def _label_gap(
    chart: Chart, text: str, threshold: float, low: float, high: float, rising: bool
) -> None:
    """The label goes on the wider side: outside the curves or, if they fill the chart, between."""
    ax = chart.ax
    rightwards = (ax.transScale + ax.transLimits).transform((threshold, 0))[0] < 0.5
    height, lift = (low, -10) if rightwards == rising else (high, 10)
    if not 0.09 < height < 0.91:
        height, lift = (low + high) / 2, 0
        text = text.replace(" at ", "\nat ").replace("\N{FULLWIDTH COMMA}", "\n")
    note = ax.annotate(
        text,
        (threshold, height),
        xytext=(8 if rightwards else -8, lift),
        textcoords="offset points",
        ha="left" if rightwards else "right",
        va="center",
        zorder=6,
        bbox={"facecolor": ax.get_facecolor(), "edgecolor": "none", "alpha": 0.85, "pad": 2},
        in_layout=False,
    )
    chart.write(note)


def _fit_axis(chart: Chart, reports: list[Report]) -> tuple[float, float]:
    bodies = [_body(report) for report in reports]
    scores, shares = (np.concatenate(column) for column in zip(*bodies, strict=True))
    scale = _scales.for_scores(scores, shares)
    low, high = scores.min(), scores.max()
    if chart.ax.get_xscale() == "log" and low > 0:
        scale = _scales.LOG  # The user or an earlier call chose it.

    # The tails are shown too, unless they would squeeze the body.
    everything = np.concatenate([_scores(report) for report in reports])
    if scale == _scales.LINEAR:
        reach = (high - low) / 4
        low = everything.min() if everything.min() >= low - reach else low
        high = everything.max() if everything.max() <= high + reach else high
    low, high = scale.padded(low, high)
    if chart.earlier_models:
        earlier_low, earlier_high = chart.ax.get_xlim()
        low, high = min(low, earlier_low), max(high, earlier_high)
        fits = low > 0 and (scale != _scales.LOGIT or high < 1)
        scale = scale if fits else _scales.LINEAR
    _scales.use(chart.ax, "x", scale)
    chart.ax.set_xlim(low, high)
    return low, high


def _body(report: Report) -> tuple[Floats, Floats]:
    """The scores between the tails, and each one's share, with the classes counting equally."""
    curve = report.curve
    ahead, behind = np.maximum(curve.tpr, curve.fpr), np.minimum(curve.tpr, curve.fpr)
    inside = (ahead[1:] > _TAIL) & (behind[:-1] < 1 - _TAIL)
    if widest := _widest(report):
        inside[widest - 1] = True
    return _scores(report)[inside], np.diff(curve.tpr + curve.fpr)[inside]
