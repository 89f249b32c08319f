"""`skip_missing`: which rows it drops, and their count by slice and by cause."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocsweep._input.batch import Batch, Names
from rocsweep._input.columns import as_numbers, missing_rows
from rocsweep._input.containers import take_rows
from rocsweep._input.keys import MOST_CODES, distinct_values
from rocsweep._input.slices import codes_and_keys


@dataclass
class Skipped:
    """A row that lacks several values counts once in `rows`, and under each of those columns."""

    rows: int = 0
    by_column: dict[str, int] = field(default_factory=dict)
    slices: dict[Hashable, Skipped] = field(default_factory=dict)
    by_class: tuple[float, float] = (0.0, 0.0)
    """These are the skipped positives and negatives, weighted as a report's are."""

    def add(self, other: Skipped) -> None:
        self.rows += other.rows
        self.by_class = self.by_class[0] + other.by_class[0], self.by_class[1] + other.by_class[1]
        for name, rows in other.by_column.items():
            self.by_column[name] = self.by_column.get(name, 0) + rows
        for key, part in other.slices.items():
            self.slices.setdefault(key, Skipped()).add(part)

    def renamed(self, keys: list[Hashable]) -> Skipped:
        """A copy whose slices take these keys, in order. Slices that get one key merge."""
        slices: dict[Hashable, Skipped] = {}
        for key, part in zip(keys, self.slices.values(), strict=True):
            slices.setdefault(key, Skipped()).add(part)
        return replace(self, slices=slices)


def find_missing(
    batch: Batch, names: Names, positive: Any
) -> tuple[NDArray[np.bool_] | None, Skipped]:
    """The rows to drop, if there are any, and their count. A missing key drops no row."""
    columns = batch.labels, *batch.scores, batch.weights, batch.trials, batch.counts
    titles = names.label, *names.scores, names.weight, names.trials, names.counts
    causes = {
        str(name): mask
        for name, column in zip(titles, columns, strict=True)
        if column is not None and (mask := missing_rows(column, name)) is not None
    }
    if not causes:
        return None, Skipped()
    dropped = reduce(or_, causes.values())
    codes, keys = np.zeros(np.count_nonzero(dropped), np.uint32), [None]
    if batch.by is not None:
        codes, keys = codes_and_keys(take_rows(batch.by, dropped), names.by)
    sizes = _amounts(batch.counts, dropped, names.counts)

    def by_slice(among: Any) -> list[int]:
        return list(map(int, np.bincount(codes[among], sizes[among], len(keys))))

    by_cause = {name: by_slice(mask[dropped]) for name, mask in causes.items()}
    overall = Skipped(by_class=_by_class(batch, names, positive, dropped, sizes))
    for code, rows in enumerate(by_slice(slice(None))):
        part = Skipped(rows, {name: found[code] for name, found in by_cause.items() if found[code]})
        overall.add(part)
        if batch.by is not None:
            overall.slices[keys[code]] = part
    return dropped, overall


def _by_class(
    batch: Batch,
    names: Names,
    positive: Any,
    dropped: NDArray[np.bool_],
    sizes: NDArray[np.float64],
) -> tuple[float, float]:
    if batch.trials is None:
        labels = take_rows(batch.labels, dropped)
        codes, found = distinct_values(labels, MOST_CODES, names.label) or ([], [])
        hits = np.array([label == positive for label in found])[codes]
        misses = np.array([label is not None for label in found])[codes] & ~hits
    else:
        hits = _amounts(batch.labels, dropped, names.label, unknown=0)
        misses = np.maximum(_amounts(batch.trials, dropped, names.trials, unknown=0) - hits, 0)
    weights = sizes * _amounts(batch.weights, dropped, names.weight)
    return float(weights @ hits), float(weights @ misses)


def _amounts(
    column: Any, dropped: NDArray[np.bool_], name: str, unknown: float = 1
) -> NDArray[np.float64]:
    """The dropped rows' weights or counts, with `unknown` where there is no usable one."""
    amounts = np.full(np.count_nonzero(dropped), unknown, np.float64)
    if column is not None:
        missing = missing_rows(column, name)
        known = dropped if missing is None else dropped & ~missing
        amounts[known[dropped]] = as_numbers(take_rows(column, known), name)
    return np.where((amounts >= 0) & (amounts < 2**53), amounts, unknown)
