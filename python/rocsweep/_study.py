"""Several models, groups or slices: rows that the core keeps whole."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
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


class SliceNumbers:
    """A batch has codes of its own; the core needs numbers that hold for all batches."""

    def __init__(self, name: str, keys: Iterable[Hashable] = ()) -> None:
        self._name = name
        self._known = {key: number for number, key in enumerate(keys)}

    @property
    def keys(self) -> list[Hashable]:
        return list(self._known)

    def of(self, by: Any) -> NDArray[np.uint32]:
        found = _columns.distinct(by, MAX_SLICES, self._name)
        if found is None:
            raise ValueError(too_many_slices(self._name))
        codes, keys = found
        numbers = self.of_keys(keys)
        same = numbers == list(range(len(numbers)))
        return codes if same else np.array(numbers, np.uint32)[codes]

    def of_keys(self, keys: Iterable[Hashable]) -> list[int]:
        numbers = [self._known.setdefault(key, len(self._known)) for key in keys]
        if len(self._known) > MAX_SLICES:
            raise ValueError(too_many_slices(self._name))
        return numbers


class Study:
    def __init__(
        self, core: _core.Study, classes: Classes, names: Names, slices: SliceNumbers | None = None
    ) -> None:
        self._core = core
        self._classes = classes
        self._names = names
        self._slices = slices or SliceNumbers(names.by)

    def add(self, batch: Batch, *, only_batch: bool = False) -> None:
        slices = None if batch.by is None else self._slices.of(batch.by)
        groups = batch.groups
        if groups is not None:
            groups = _columns.keys(groups, self._names.group, only_batch=only_batch)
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
        return whole, dict(zip(self._slices.keys, parts, strict=True)) or None


def too_many_slices(name: str) -> str:
    return (
        f"{name} has more than {MAX_SLICES:,} values, and each slice gets a whole report. "
        "For a key such as the user, use group, which gives group AUC."
    )
