"""The population stability index."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from rocsweep import _core
from rocsweep._base.options import check_flag
from rocsweep._engine.bins import Bins, cut
from rocsweep._input.batch import Names
from rocsweep._input.columns import as_numbers
from rocsweep._results.table import Table

if TYPE_CHECKING:
    from rocsweep._core import _Bin, _Score

_EMPTY_BIN_ROWS = 0.5
_FLOAT32_ROUNDING = 2.0**-23


def psi(
    baseline_scores: Any, scores: Any, *, bins: Bins = 10, lower_is_positive: bool = False
) -> float:
    """How far `scores` have moved from `baseline_scores`: Σ (q - p) ln(q / p) over bins' shares.

    The bins are those of the baseline's gains table, with open ends. A tie that has a bin to itself
    shares it with no other score, so rows that leave the tie always show. A bin that is empty in
    one sample counts there as up to half a row, which keeps the sum finite.

    Args:
        bins: A count; edges, which are used as they are; or a table, whose direction holds too.
        lower_is_positive: Cut from the lowest score, as a scorecard's gains table does.
    """
    lower_is_positive = check_flag("lower_is_positive", lower_is_positive)
    if isinstance(bins, Table) and bins._lower_is_positive is not None:
        lower_is_positive = bins._lower_is_positive
    baseline = _sweep(baseline_scores, "baseline_scores", lower_is_positive)
    later = _sweep(scores, "scores", lower_is_positive)
    found, given = cut(baseline, bins)
    if isinstance(bins, Table) and bins._given_edges is None:
        found, given = list(bins._bins), None
    edges = _edges_around_ties(found, lower_is_positive) if given is None else given
    before, after = (
        Table("gains", sweep.bins_at(edges), True, edges)["rows"] for sweep in (baseline, later)
    )
    before_total, after_total = sum(before), sum(after)
    terms = []
    for was, now in zip(before, after, strict=True):
        p, q = was / before_total, now / after_total
        # A sample too small to show a bin's share gives no sign that the share has moved.
        p, q = (
            p or min(_EMPTY_BIN_ROWS / before_total, q),
            q or min(_EMPTY_BIN_ROWS / after_total, p),
        )
        terms.append((q - p) * math.log(q / p) if p else 0.0)
    return math.fsum(terms)


def _edges_around_ties(bins: list[_Bin], lower_is_positive: bool) -> tuple[_Score, ...]:
    """The bins' edges, moved or added so that a bin of one repeated score takes no other."""
    # Scores fall from bin to bin once they are multiplied by this.
    sign = -1 if lower_is_positive else 1
    ends = [(sign * first, sign * last) for _, first, last, *_ in bins]
    edges: list[_Score] = []
    after_a_tie = True  # No bin lies before the first, so none can be extended.
    for at, (*_, positives, negatives, _) in enumerate(bins):
        first, edge = ends[at]
        if is_tie := first == edge and positives + negatives != 1:
            above, below = _same_score_between(first)
            # Scores just before the tie join the bin before it, unless that is a tie too.
            above = min([above, *edges[-1:]])
            edges[len(edges) - (not after_a_tie) :] = [above]
            edge = below if at + 1 == len(bins) or below > ends[at + 1][0] else edge
        edges.append(edge)
        after_a_tie = is_tie
    return tuple(sign * edge for edge in (edges if after_a_tie else edges[:-1]))


def _same_score_between(score: _Score) -> tuple[_Score, _Score]:
    """The bounds of the scores that equal this one, allowing for a copy stored as float32."""
    if isinstance(score, int) and abs(score) >= 2**24:
        return score + 1, score
    reach = abs(score) * _FLOAT32_ROUNDING
    return math.nextafter(score + reach, math.inf), score - reach


def _sweep(values: Any, name: str, lower_is_positive: bool) -> _core.Sweep:
    scores = as_numbers(values, name)
    if not len(scores):
        raise ValueError(f"{name} has no rows.")
    core = _core.Sweep(lower_is_positive, _core.default_memory(), None)
    try:
        core.update((np.zeros(len(scores), np.uint8), 1, 0), scores, (None, None, None))
    except _core.BadRow as error:
        raise Names(scores=[name]).row_error(error) from None
    return core
