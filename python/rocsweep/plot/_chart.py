"""What every chart shares: its axes, colours, legend and inert text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakKeyDictionary

import numpy as np

from rocsweep._base.optional import require
from rocsweep._text.grid import display_width, printable
from rocsweep._text.words import Language, Words
from rocsweep.plot._fonts import families_for

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend
    from matplotlib.text import Text

    class ChartAxes(Axes):
        """To a type checker, axes may lie in a subfigure, which has no `savefig`. Few do."""

        figure: Figure | Any


SIZE = (5.6, 4.8)
GREY = "#8a8f98"
_KEY_LETTERS = 7
"""The sample line beside a legend's text is this many letters wide."""
_SPARE_COLOURS = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#7f7f7f"),
    *("#bcbd22", "#17becf", "#393b79", "#f2b701", "#006d2c", "#ff9896", "#7b4173", "#9ecae1"),
    *("#ad494a", "#98df8a", "#c5b0d5", "#637939"),
)

# Each line that we drew maps to its legend text, and whether it is a model's. A later call on the
# same axes reads this to continue the colours and the legend. A line's own label would lose names
# that start with an underscore.
_ENTRIES: WeakKeyDictionary[Artist, tuple[str, bool]] = WeakKeyDictionary()


def new_figure(width: float, height: float) -> Figure:
    """A figure that pyplot doesn't know of, so that it needs no display and no closing."""
    require("matplotlib", "A chart")
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def fit_legends(figure: Figure) -> None:
    """Heighten a figure of ours by the tallest legend that stands under its axes."""
    legends = [legend for ax in figure.axes if (legend := ax.get_legend())]
    heights = [one.get_window_extent().height for one in legends if not one.get_frame_on()]
    rows = len(figure.subfigs) or 1
    figure.set_figheight(figure.get_figheight() + rows * max(heights, default=0) / figure.dpi)


def letters(text: str) -> int:
    """The width of the longest line."""
    return max(map(display_width, text.split("\n")))


def shorten(name: str, width: int = 44) -> str:
    """Names often differ only at one end, so a long one loses its middle."""
    name = short = printable(name)
    kept = width // 2
    while letters(short) > width:
        short = f"{name[: kept - 1]}…{name[-kept:]}"
        kept -= 1
    return short


class Chart:
    """One chart being drawn. `finish` completes it."""

    def __init__(self, ax: Axes | None, language: Language) -> None:
        self.say = Words(language)
        require("matplotlib", "A chart")
        self._owns_figure = ax is None
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=SIZE, layout="constrained")
        self.ax = cast("ChartAxes", ax)
        self.figure: Any = ax.figure.figure  # This reaches past a subfigure, if there is one.
        self.earlier_models = sum(_ENTRIES.get(line, ("", False))[1] for line in ax.lines)
        self._texts: list[Text] = []

    def colour(self, index: int) -> Any:
        """The colours of the user's style, and then ours."""
        from matplotlib import colors, rcParams

        cycle = rcParams["axes.prop_cycle"].by_key().get("color", [])
        palette = list(dict.fromkeys(map(colors.to_hex, [*cycle, *_SPARE_COLOURS])))
        return palette[(self.earlier_models + index) % len(palette)]

    def model_line(self, x: Any, y: Any, text: str, **style: Any) -> None:
        self._enter(x, y, text, True, {"linewidth": 1.8, "zorder": 3, **style})

    def guide(self, x: Any, y: Any, text: str, **style: Any) -> None:
        """A grey reference line or, without points, only its key in the legend."""
        self._enter(x, y, text, False, {"color": GREY, "linewidth": 1, "linestyle": "--", **style})

    def mark(self, x: Any, y: Any, colour: Any, marker: str = "o") -> None:
        edge = self.ax.get_facecolor()
        self.ax.plot(x, y, marker, color=colour, markersize=7, zorder=5, mec=edge, mew=0.8)

    def backdrop(self, lines: Sequence[Any], text: str) -> None:
        """Many unnamed curves, each an (x, y) pair, behind the named ones."""
        from matplotlib.collections import LineCollection

        segments = [np.column_stack(line) for line in lines]
        faint = LineCollection(segments, colors=GREY, linewidths=0.6, alpha=0.3, zorder=1.8)
        self.ax.add_collection(faint, autolim=False)
        self.guide([], [], text, linestyle="-", alpha=0.5)

    def write(self, *texts: Text) -> None:
        """Have `finish` give these texts the right font, and keep them from being read as TeX."""
        self._texts += texts

    def finish(
        self, title: str, x: str, y: str, *, corner: str = "best", most_inside: int = 4
    ) -> ChartAxes:
        """Label the chart. A legend of over `most_inside` models goes under the axes."""
        ax = self.ax
        self.write(ax.set_title(title), ax.set_xlabel(x), ax.set_ylabel(y))
        ax.grid(True, color=GREY, alpha=0.2, linewidth=0.7)
        ax.set_axisbelow(True)
        ax.spines[["top", "right"]].set_visible(False)
        if legend := self._legend(corner, most_inside):
            self.write(*legend.get_texts())
        families = families_for("".join(text.get_text() for text in self._texts))
        for text in self._texts:
            text.set(parse_math=False, usetex=False, fontfamily=families)
        if self._owns_figure:
            fit_legends(self.figure)
        return ax

    def _enter(self, x: Any, y: Any, text: str, is_model: bool, style: dict[str, Any]) -> None:
        (line,) = self.ax.plot(x, y, label=text.replace("$", r"\$"), **style)
        _ENTRIES[line] = (text, is_model)

    def _legend(self, corner: str, most_inside: int) -> Legend | None:
        ax = self.ax
        ours = [(line, *_ENTRIES[line]) for line in ax.lines if line in _ENTRIES]
        models = [(line, text) for line, text, is_model in ours if is_model]
        guides = {text: line for line, text, is_model in ours if not is_model}
        labelled = zip(*ax.get_legend_handles_labels(), strict=True)
        theirs = [(artist, text) for artist, text in labelled if artist not in _ENTRIES]
        entries = [*models, *theirs, *((line, text) for text, line in guides.items())]
        if not entries:
            return None

        place: dict[str, Any] = {"loc": corner, "framealpha": 0.85, "edgecolor": "none"}
        longest = _KEY_LETTERS + max(letters(text) for _, text in entries)
        fitting = _letters_across(ax)
        crowded = len(models) > most_inside or longest > 0.9 * fitting
        # Without a layout engine, nothing would make space for a legend outside the axes.
        if crowded and self.figure.get_layout_engine() is not None:
            place = _under(ax, columns=2 if longest < 0.62 * fitting else 1)
        legend = ax.legend(
            [artist for artist, _ in entries], ["?"] * len(entries), fontsize="small", **place
        )
        for label, (_, text) in zip(legend.get_texts(), entries, strict=True):
            label.set_text(text)
        return legend


def _letters_across(ax: Axes) -> float:
    """Roughly how many letters of a legend fit the axes' width."""
    from matplotlib.font_manager import FontProperties

    points = ax.get_window_extent().width * 72 / ax.figure.dpi
    return points / (0.56 * FontProperties(size="small").get_size_in_points())


def _under(ax: Axes, columns: int) -> dict[str, Any]:
    from matplotlib.transforms import ScaledTranslation

    below_label = ScaledTranslation(0, -0.55, ax.figure.dpi_scale_trans)
    return {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, 0),
        "bbox_transform": ax.transAxes + below_label,
        "ncols": columns,
        "columnspacing": 1.2,
        "frameon": False,
    }
