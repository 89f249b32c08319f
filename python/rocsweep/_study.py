"""Several models, groups or slices: rows that the core keeps whole."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rocsweep import _columns, _core
from rocsweep._batches import Names, hand_over
from rocsweep._labels import Classes
from rocsweep.sources import Batch

if TYPE_CHECKING:
    from rocsweep._core import _Outcome

MAX_SLICES = 10_000


class Study:
    def __init__(self, core: _core.Study, classes: Classes, names: Names) -> None:
        self._core = core
        self._classes = classes
        self._names = names
        self._slice_numbers: dict[Hashable, int] = {}

    def add(self, batch: Batch) -> None:
        slices = None if batch.by is None else self._number_slices(batch.by)
        groups = None if batch.groups is None else _columns.keys(batch.groups, self._names.group)
        hand_over(
            batch,
            self._names,
            self._classes,
            lambda labels, scores, weights, trials: self._core.update(
                labels, scores, weights, trials, groups, slices
            ),
        )

    def finish(self) -> tuple[_Outcome, dict[Hashable, _Outcome] | None]:
        """The outcome of all rows, and of each slice where there are any."""
        whole, parts = self._core.finish()
        return whole, dict(zip(self._slice_numbers, parts, strict=True)) or None

    def _number_slices(self, by: Any) -> NDArray[np.uint32]:
        """A batch has codes of its own; the core needs numbers that hold for all batches."""
        known = self._slice_numbers
        if found := _columns.distinct(by, MAX_SLICES, self._names.by):
            codes, keys = found
            numbers = [known.setdefault(key, len(known)) for key in keys]
            if len(known) <= MAX_SLICES:
                same = numbers == list(range(len(numbers)))
                return codes if same else np.array(numbers, np.uint32)[codes]
        raise ValueError(too_many_slices(self._names.by))


def too_many_slices(name: str) -> str:
    return (
        f"{name} has more than {MAX_SLICES:,} values, and each slice gets a whole report. "
        "For a key such as the user, use group, which gives group AUC."
    )
