"""The gains and calibration tables, derived from the core's bins when first read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from rocsweep._results.figures import ratio
from rocsweep._text.formats import amount, fixed, percent, score
from rocsweep._text.grid import Grid

if TYPE_CHECKING:
    from rocsweep._core import _Bin, _Score

COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "min_score": ("Lowest score", score),
    "max_score": ("Highest score", score),
    "rows": ("Rows", amount),
    "positives": ("Positives", amount),
    "negatives": ("Negatives", amount),
    "mean_score": ("Mean score", score),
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
"""Each column has a heading for the page, and a format."""


@dataclass(frozen=True, repr=False)
class Table:
    """Bins of scores, the most positive first. `table["lift"]` is a column, as a list.

    Counts are weighted by weights and trials. A cell that is undefined is None.
    """

    kind: Literal["gains", "calibration"]
    _bins: Sequence[_Bin]
    _exact: bool
    _given_edges: tuple[_Score, ...] | None = None
    _lower_is_positive: bool | None = None

    @property
    def edges(self) -> tuple[_Score, ...]:
        """The thresholds between bins. Pass them as `bins` to cut another sample alike."""
        if self._given_edges is not None:
            return self._given_edges
        return tuple(least_positive for _, _, least_positive, *_ in self._bins[:-1])

    def score_range(self) -> tuple[_Score, _Score]:
        """The lowest and the highest score."""
        ends = self._bins[0][1], self._bins[-1][2]
        return min(ends), max(ends)

    def grid(self) -> Grid:
        """The printed cells."""
        cells = [map(COLUMNS[name][1], self[name]) for name in self._columns]
        return Grid("", list(self._columns), list(zip(*cells, strict=True)), left=0)

    def __getitem__(self, column: str) -> list[Any]:
        if column not in self._columns:
            raise KeyError(f"no column {column!r}; this table has {', '.join(self._columns)}")
        return list(self._columns[column])

    def __iter__(self) -> Iterator[str]:
        """The columns' names, as for a pandas frame."""
        return iter(self._columns)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        """NumPy and pandas would otherwise iterate, and take the names for the data."""
        raise TypeError(
            "A Table is no array. For a frame, pass table.to_dict(), as in "
            'pandas.DataFrame(table.to_dict()); for one column, table["lift"].'
        )

    def __len__(self) -> int:
        return len(self.edges) + 1 if self._bins else 0

    def __repr__(self) -> str:
        return self.grid().text()

    def _repr_html_(self) -> str:
        return self.grid().html()

    @cached_property
    def _columns(self) -> dict[str, list[Any]]:
        return self.to_dict()

    def to_dict(self) -> dict[str, list[Any]]:
        """The columns, for JSON, `pandas.DataFrame` or `polars.DataFrame`."""
        count = int if self._exact else float
        size = len(self)
        lows: list[_Score | None] = [None] * size
        highs = lows.copy()
        positives, negatives, score_sums = [count(0)] * size, [count(0)] * size, [0.0] * size
        for place, (index, first, last, positive, negative, score_sum) in enumerate(self._bins):
            # Given edges keep their empty bins, so that two samples' tables line up.
            row = place if self._given_edges is None else index
            lows[row], highs[row] = min(first, last), max(first, last)
            positives[row], negatives[row] = count(positive), count(negative)
            score_sums[row] = score_sum

        rows = [p + n for p, n in zip(positives, negatives, strict=True)]
        shared: dict[str, list[Any]] = {"min_score": lows, "max_score": highs}
        shared |= {"rows": rows, "positives": positives}
        if self.kind == "gains":
            return shared | _gains(rows, positives, negatives)
        return shared | {
            "mean_score": _ratios(score_sums, rows),
            "positive_rate": _ratios(positives, rows),
            "pcoc": _ratios(score_sums, positives),
        }


def _gains(rows: list[Any], positives: list[Any], negatives: list[Any]) -> dict[str, list[Any]]:
    base_rate = [ratio(sum(positives), sum(rows))] * len(rows)
    rate = _ratios(positives, rows)
    caught, mistaken, flagged = map(_cumulative_shares, (positives, negatives, rows))
    return {
        "negatives": negatives,
        "positive_rate": rate,
        "odds": _ratios(positives, negatives),
        "cum_positive_share": caught,
        "cum_negative_share": mistaken,
        "ks": [
            None if tpr is None or fpr is None else abs(tpr - fpr)
            for tpr, fpr in zip(caught, mistaken, strict=True)
        ],
        "lift": _ratios(rate, base_rate),
        "cum_lift": _ratios(caught, flagged),
        "flagged_share": flagged,
    }


def _ratios(tops: Sequence[float | None], bottoms: Sequence[float | None]) -> list[float | None]:
    return list(map(ratio, tops, bottoms, strict=True))


def _cumulative_shares(amounts: list[float]) -> list[float | None]:
    running = list(accumulate(amounts))
    return [ratio(so_far, running[-1]) for so_far in running]
