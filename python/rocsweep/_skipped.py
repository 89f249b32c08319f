"""`skip_missing`: which rows it drops, and their count by slice and by cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rocsweep import _columns
from rocsweep._slices import codes_and_keys

if TYPE_CHECKING:
    from rocsweep._batches import Names
    from rocsweep.sources import Batch


@dataclass
class Skipped:
    """A row that lacks several values counts once in `rows`, and under each of those columns."""

    rows: int = 0
    by_column: Counter[str] = field(default_factory=Counter)
    slices: dict[Hashable, Skipped] = field(default_factory=dict)

    def add(self, other: Skipped) -> None:
        self.rows += other.rows
        self.by_column.update(other.by_column)
        for key, part in other.slices.items():
            self.slices.setdefault(key, Skipped()).add(part)


def find_missing(batch: Batch, names: Names) -> tuple[NDArray[np.bool_] | None, Skipped]:
    """The rows to drop, if there are any, and their count. A missing key drops no row."""
    columns = batch.labels, *batch.scores, batch.weights, batch.trials, batch.counts
    titles = names.label, *names.scores, names.weight, names.trials, names.counts
    causes = {
        str(name): mask
        for name, column in zip(titles, columns, strict=True)
        if column is not None and (mask := _columns.missing(column, name)) is not None
    }
    if not causes:
        return None, Skipped()
    dropped = reduce(or_, causes.values())
    codes, keys = np.zeros(np.count_nonzero(dropped), np.uint32), [None]
    if batch.by is not None:
        codes, keys = codes_and_keys(_columns.take(batch.by, dropped), names.by)
    sizes = _sizes(batch.counts, dropped, names.counts)

    def by_slice(among: Any) -> list[int]:
        return list(map(int, np.bincount(codes[among], sizes[among], len(keys))))

    by_cause = {name: by_slice(mask[dropped]) for name, mask in causes.items()}
    whole = Skipped()
    for code, rows in enumerate(by_slice(slice(None))):
        part = Skipped(rows, +Counter({name: found[code] for name, found in by_cause.items()}))
        whole.add(part)
        if batch.by is not None:
            whole.slices[keys[code]] = part
    return dropped, whole


def _sizes(counts: Any, dropped: NDArray[np.bool_], name: str) -> NDArray[np.float64]:
    """How many rows each dropped one stands for: one, where it has no usable count."""
    sizes = np.ones(np.count_nonzero(dropped))
    if counts is not None:
        missing = _columns.missing(counts, name)
        known = dropped if missing is None else dropped & ~missing
        sizes[known[dropped]] = _columns.numbers(_columns.take(counts, known), name)
    return np.where((sizes >= 0) & (sizes < 2**53), sizes, 1)
