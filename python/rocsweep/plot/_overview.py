"""The main charts in one picture."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from rocsweep._results.comparison import Comparison
from rocsweep._text.words import Language
from rocsweep.plot._chart import SIZE, fit_legends, new_figure
from rocsweep.plot._curves import pr, roc
from rocsweep.plot._intervals import differences, slice_aucs, slice_differences
from rocsweep.plot._ks import ks
from rocsweep.plot._series import Results, all_series

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def overview(results: Results, *, language: Language = "en") -> Figure:
    """ROC, KS and PR side by side, above the differences and the slices where there are any.

    The figure is made without pyplot: write it with `savefig`.
    """
    rows: list[list[Callable[..., Axes]]] = [[roc, ks, pr]]
    if below := comparison_charts(results) + slice_charts(results):
        rows.append(below)
    figure = new_figure(3 * SIZE[0], len(rows) * SIZE[1])
    grid = figure.add_gridspec(len(rows), 1)
    for row, charts in enumerate(rows):
        # Each row lays itself out, so that long slice names don't shift the charts above them.
        panel = figure.add_subfigure(grid[row])
        for draw, ax in zip(charts, panel.subplots(1, len(charts), squeeze=False)[0], strict=True):
            draw(results, ax=ax, language=language)
    fit_legends(figure)
    return figure


def comparison_charts(results: Results) -> list[Callable[..., Axes]]:
    return [differences] if isinstance(results, Comparison) and results.differences else []


def slice_charts(results: Results) -> list[Callable[..., Axes]]:
    keys = [list(one.report.slices or ()) for one in all_series(results)]
    if not keys[0] or any(theirs != keys[0] for theirs in keys):
        return []
    return [slice_aucs, slice_differences] if comparison_charts(results) else [slice_aucs]
