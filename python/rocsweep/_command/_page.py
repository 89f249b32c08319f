"""One self-contained HTML page of figures, charts and tables."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable, Sequence
from importlib import resources
from typing import TYPE_CHECKING, NamedTuple

import jinja2

from rocsweep import plot
from rocsweep._command import _page_tables as tables
from rocsweep._results import _notes
from rocsweep._results.comparison import Comparison
from rocsweep._text.formats import fixed, printable
from rocsweep._text.words import Language, Words
from rocsweep.plot._chart import make_room_for_legends, new_figure
from rocsweep.plot._overview import comparison_charts, slice_charts
from rocsweep.plot._series import Results, Series, all_series

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SLICES_AT_FIRST = 25
_PICTURE_INCHES = (4.9, 4.2)


class _Picture(NamedTuple):
    title: str
    address: str


def render(results: Results, *, language: Language = "en") -> str:
    """The page's text. It refers to no other file, and users' text in it stays text."""
    say = Words(language)

    def pictures(charts: Sequence[Callable[..., Axes]]) -> list[_Picture]:
        return [_picture(draw, results, language) for draw in charts]

    models = all_series(results)
    reports = [one.report for one in models]
    counts = [tables.counts(report, say) for report in reports]
    same_rows = all(theirs == counts[0] for theirs in counts)
    tested = results.differences if isinstance(results, Comparison) else []
    curves: list[Callable[..., Axes]] = []
    if any(not report.reason for report in reports):
        curves += [plot.roc, plot.ks, plot.pr, plot.gains, plot.lift]
    if any(report.calibration for report in reports):
        curves.append(plot.calibration)

    source = resources.files("rocsweep._command").joinpath("page.html").read_text(encoding="utf-8")
    template: jinja2.Template = jinja2.Template(
        source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return template.render(
        say=say,
        names=[printable(one.name) for one in models if one.name],
        counts=counts[0] if same_rows else [],
        warnings=[printable(note.said(say)) for note in _all_notes(results, models)],
        figures=tables.figures(models, say, with_counts=not same_rows),
        differences=tables.differences(tested, say) if tested else None,
        difference_pictures=pictures(comparison_charts(results)),
        curve_pictures=pictures(curves),
        slice_pictures=pictures(slice_charts(results)),
        slices=[
            (printable(one.name), tables.slices(one.report, one.difference, say))
            for one in models
            if one.report.slices
        ],
        slices_at_first=SLICES_AT_FIRST,
        deciles=[
            (printable(one.name), say(title), tables.bins(table, say))
            for one in models
            for title, table in [
                ("Gains", one.report.gains),
                ("Calibration table", one.report.calibration),
            ]
            if table
        ],
        remarks=_remarks(models, say),
    )


def _picture(draw: Callable[..., Axes], results: Results, language: Language) -> _Picture:
    """An SVG in a data address, where nothing can run or clash with the page."""
    figure = new_figure(*_PICTURE_INCHES)
    ax = draw(results, ax=figure.add_subplot(), language=language)
    make_room_for_legends(figure)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(svg.getvalue()).decode()
    return _Picture(ax.get_title(), f"data:image/svg+xml;base64,{encoded}")


def _all_notes(results: Results, models: Sequence[Series]) -> list[_notes.Note]:
    if isinstance(results, Comparison):
        return _notes.of_comparison(results)
    return _notes.of_models({one.name: _notes.of_report(one.report) for one in models})


def _remarks(models: Sequence[Series], say: Words) -> list[str]:
    remarks = []
    if len(directions := {one.report.lower_is_positive for one in models}) == 1:
        side = "below" if True in directions else "above"
        remarks.append(say(f"A row is flagged when its score is at or {side} the threshold."))
    if error := max(one.report.curve.rate_error for one in models):
        bound = "Figures are exact. Curves are drawn within {error} of the true rates."
        return [*remarks, say(bound, error=fixed(error))]
    return [*remarks, say("Figures and curves are exact.")]
