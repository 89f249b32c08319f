"""From what the user passes to the reports that a chart names, and those it draws in grey."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from rocsweep._results import display
from rocsweep._results.comparison import Comparison, Difference
from rocsweep._results.curve import Floats
from rocsweep._results.report import Report
from rocsweep._text.formats import key_names
from rocsweep.plot._chart import GREY, Chart, letters, shorten

type Results = Report | Mapping[Any, Report] | Comparison

MOST_NAMED = 20
NAMED_IN_A_CROWD = 7  # The eighth of the usual colours is grey itself.
MOST_GREY = 200


class Series(NamedTuple):
    name: str
    """A lone report has an empty name."""
    report: Report
    difference: Difference | None = None

    def label(self, figures: str) -> str:
        if not self.name:
            return figures
        name = shorten(self.name)
        return f"{name}: {figures}" if letters(name + figures) < 58 else f"{name}:\n{figures}"


def all_series(results: Results) -> list[Series]:
    if isinstance(results, Report):
        return [Series("", results)]
    differences = {}
    if isinstance(results, Comparison):
        differences = {difference.model: difference for difference in results.differences}
        results = results.reports
    if not isinstance(results, Mapping):
        raise TypeError(
            "results must be a Report, a mapping of names to reports, or a Comparison, not"
            f" {type(results).__name__}. rocsweep.evaluate(y_true, y_score) makes a Report."
        )
    if not results:
        raise ValueError("results is an empty mapping, so there is nothing to draw")
    for key, report in results.items():
        if not isinstance(report, Report):
            raise TypeError(f"results[{key!r}] must be a Report, not {type(report).__name__}")
    return [
        Series(name or '""', report, differences.get(key))
        for name, (key, report) in zip(key_names(results), results.items(), strict=True)
    ]


def largest(series: list[Series], count: int) -> list[Series]:
    """The `count` largest series, preferring those that can be drawn."""
    drawable = {at: one.report for at, one in enumerate(series) if one.report.auc is not None}
    others = {at: one.report for at, one in enumerate(series) if at not in drawable}
    kept = display.largest(drawable, count)
    return [series[at] for at in sorted(kept + display.largest(others, count - len(kept)))]


class Lineup:
    """The reports of one chart. `obstacle` says why one can't be drawn, if it can't."""

    def __init__(
        self, results: Results, obstacle: Callable[[Report], str | None] = lambda r: r.reason
    ) -> None:
        series = all_series(results)
        self._obstacle = obstacle
        self._named = series if len(series) <= MOST_NAMED else largest(series, NAMED_IN_A_CROWD)
        named = {one.name for one in self._named}
        others = [one for one in series if one.name not in named]
        self._others = len(others)
        self._grey = largest([one for one in others if not obstacle(one.report)], MOST_GREY)
        self.reports = [one.report for one in self._named if not obstacle(one.report)]
        self.alone = series[0] if len(series) == 1 else None

    def draw(
        self, chart: Chart, *shapes: Callable[[Report], tuple[Floats, Floats]]
    ) -> Iterator[tuple[Series, Any]]:
        """Yield each named report with its colour, then draw `shapes` of the rest in grey."""
        for index, one in enumerate(self._named):
            if obstacle := self._obstacle(one.report):
                note = one.label(chart.say(obstacle))
                chart.model_line([], [], note, color=GREY, linestyle="none", marker="x")
            else:
                yield one, chart.colour(index)
        if self._others:
            drawn = len(self._grey)
            text = "{count} others" if drawn == self._others else "{count} others ({drawn} drawn)"
            lines = [shape(one.report) for one in self._grey for shape in shapes]
            chart.backdrop(lines, chart.say(text, count=f"{self._others:,}", drawn=drawn))
