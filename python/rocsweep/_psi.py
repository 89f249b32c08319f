"""The population stability index."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rocsweep import _columns, _core
from rocsweep._bins import Bins, cut
from rocsweep._errors import RowError
from rocsweep._table import Table

_EMPTY_BIN_ROWS = 0.5


def psi(
    baseline_scores: Any, scores: Any, *, bins: Bins = 10, lower_is_positive: bool = False
) -> float:
    """How far `scores` have moved from `baseline_scores`: Σ (q - p) ln(q / p) over bins' shares.

    The bins are those of the baseline's gains table: equal shares that never split a tie, with open
    ends. A bin that is empty in one sample counts there as half a row, which keeps the sum finite.

    Args:
        bins: A count, or the `edges` of a table.
        lower_is_positive: Cut from the lowest score, as a scorecard's gains table does.
    """
    baseline = _table(baseline_scores, "baseline_scores", bins, lower_is_positive)
    later = _table(scores, "scores", baseline, lower_is_positive)
    before, after = baseline["rows"], later["rows"]
    before_total, after_total = sum(before), sum(after)
    terms = []
    for was, now in zip(before, after, strict=True):
        if was or now:
            p, q = (was or _EMPTY_BIN_ROWS) / before_total, (now or _EMPTY_BIN_ROWS) / after_total
            terms.append((q - p) * math.log(q / p))
    return math.fsum(terms)


def _table(values: Any, name: str, bins: Bins, lower_is_positive: bool) -> Table:
    scores = _columns.numbers(values, name)
    if not len(scores):
        raise ValueError(f"{name} has no rows.")
    core = _core.Sweep(bool(lower_is_positive), _core.default_memory(), None)
    try:
        core.update((np.zeros(len(scores), np.uint8), 1, 0), scores, None, None)
    except _core.BadRow as error:
        raise RowError.from_core(error, scores=[name]) from None
    found, edges = cut(core, bins)
    return Table("gains", found, True, edges)
