"""One self-contained HTML page of figures, charts and tables."""

import base64
import io
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from typing import TYPE_CHECKING, NamedTuple

import jinja2

from rocsweep._results import display
from rocsweep._results.comparison import Comparison
from rocsweep._results.notes import of_comparison
from rocsweep._results.report import Report
from rocsweep._results.table import COLUMNS, Table
from rocsweep._text.formats import fixed
from rocsweep._text.grid import Grid, printable
from rocsweep._text.words import Language, Words
from rocsweep.plot._chart import fit_legends, new_figure
from rocsweep.plot._curves import calibration, gains, lift, pr, roc
from rocsweep.plot._ks import ks
from rocsweep.plot._overview import comparison_charts, slice_charts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SLICES_AT_FIRST = 25
_PICTURE_INCHES = (4.9, 4.2)


class _Picture(NamedTuple):
    title: str
    address: str


def render(results: Comparison, *, language: Language = "en") -> str:
    """The page's text. It refers to no other file, and users' text in it stays text."""
    say, reports = Words(language), results.reports
    curves: list[Callable[..., Axes]] = []
    if any(not report.reason for report in reports.values()):
        curves += [roc, ks, pr, gains, lift]
    if any(report.calibration for report in reports.values()):
        curves.append(calibration)
    charts = [*curves, *comparison_charts(results), *slice_charts(results)] if curves else []

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["printable"] = printable
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        say=say,
        names=list(map(str, reports)),
        counts=display.data_lines(next(iter(reports.values())), say),
        notes=[note.said(say) for note in of_comparison(results)],
        figures=display.models_grid(results, say),
        differences=[display.difference_grid(one, say) for one in results.differences],
        pictures=[_picture(draw, results, language) for draw in charts],
        slices=list(_slices(results, say)),
        slices_at_first=SLICES_AT_FIRST,
        deciles=[
            _deciles(table, f"{say(title)}: {name}", say)
            for name, report in reports.items()
            for title, table in [("Gains", report.gains), ("Calibration table", report.calibration)]
            if table
        ],
        remarks=_remarks(list(reports.values()), say),
    )


def _slices(results: Comparison, say: Words) -> Iterator[Grid]:
    """Each model's slices and then each difference's, with the largest slices first."""
    if not results.slices:
        return
    grids = {
        str(name): display.slices_grid(one, None, say) for name, one in results.reports.items()
    }
    for one in results.differences:
        title = display.difference_grid(one, say).title
        grids[title] = display.slice_differences_grid(results, one, None, say)
    sizes = [part.rows for part in next(iter(results.reports.values())).slices.values()]
    order = sorted(range(len(sizes)), key=lambda at: -sizes[at])
    for title, grid in grids.items():
        yield Grid(title, grid.header, [grid.rows[at] for at in order])


def _deciles(table: Table, title: str, say: Words) -> Grid:
    rows = [[str(place), *row] for place, row in enumerate(table.grid().rows, start=1)]
    return Grid(title, ["", *(say(COLUMNS[name][0]) for name in table)], rows)


def _picture(draw: Callable[..., Axes], results: Comparison, language: Language) -> _Picture:
    """An SVG in a data address, where nothing can run or clash with the page."""
    figure = new_figure(*_PICTURE_INCHES)
    ax = draw(results, ax=figure.add_subplot(), language=language)
    fit_legends(figure)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(svg.getvalue()).decode()
    return _Picture(ax.get_title(), f"data:image/svg+xml;base64,{encoded}")


def _remarks(reports: Sequence[Report], say: Words) -> list[str]:
    remarks = []
    if len(directions := {report.lower_is_positive for report in reports}) == 1:
        side = "below" if True in directions else "above"
        remarks.append(say(f"A row is flagged when its score is at or {side} the threshold."))
    if error := max(report.curve.rate_error for report in reports):
        bound = "Figures are exact. Curves are drawn within {error} of the true rates."
        return [*remarks, say(bound, error=fixed(error))]
    return [*remarks, say("Figures and curves are exact.")]
