"""The population stability index."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from rocsweep import _columns, _core
from rocsweep._bins import Bins, cut
from rocsweep._errors import RowError
from rocsweep._options import check_flag
from rocsweep._table import Table

if TYPE_CHECKING:
    from rocsweep._core import _Bin, _Score

_EMPTY_BIN_ROWS = 0.5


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
    edges: list[_Score] = []
    after_a_tie = True  # the open end is no bin to extend
    for _, first, last, _, rows, _ in bins:
        is_tie = first == last and rows > 1
        if is_tie:
            # Scores just before the tie join the bin before it, unless that is a tie too.
            edges[len(edges) - (not after_a_tie) :] = [_just_before(first, lower_is_positive)]
        edges.append(last)
        after_a_tie = is_tie
    return tuple(edges if after_a_tie else edges[:-1])


def _just_before(score: _Score, lower_is_positive: bool) -> _Score:
    """The nearest threshold that does not flag `score`."""
    step = -1 if lower_is_positive else 1
    if isinstance(score, int) and abs(score) >= 2**53:
        return score + step
    return math.nextafter(score, step * math.inf)


def _sweep(values: Any, name: str, lower_is_positive: bool) -> _core.Sweep:
    scores = _columns.numbers(values, name)
    if not len(scores):
        raise ValueError(f"{name} has no rows.")
    core = _core.Sweep(lower_is_positive, _core.default_memory(), None)
    try:
        core.update((np.zeros(len(scores), np.uint8), 1, 0), scores, (None, None, None))
    except _core.BadRow as error:
        raise RowError.from_core(error, scores=[name]) from None
    return core
