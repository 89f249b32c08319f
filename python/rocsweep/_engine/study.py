"""Several models, groups or slices: rows that the core keeps whole."""

from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rocsweep import _core
from rocsweep._engine.batches import hand_over
from rocsweep._input.batch import Batch, Names
from rocsweep._input.keys import group_keys
from rocsweep._input.labels import Classes
from rocsweep._input.slices import SliceNumbers

if TYPE_CHECKING:
    from rocsweep._core import _Outcome

_SLICES_AT_ONCE = 256


class Outcomes(NamedTuple):
    """What the core found. The slices are worked out as they are taken."""

    overall: _Outcome = ([], [])
    slices: Iterable[tuple[Hashable, _Outcome]] = ()
    slice_count: int = 0


class Study:
    def __init__(
        self, core: _core.Study, classes: Classes, names: Names, slices: SliceNumbers
    ) -> None:
        self._core = core
        self._classes = classes
        self._names = names
        self.slices = slices
        self._has_text_keys = False

    def add(self, batch: Batch, *, only_batch: bool = False) -> None:
        slices = None if batch.by is None else self.slices.of(batch.by)
        groups = ungrouped = None
        if batch.groups is not None:
            groups, missing = group_keys(batch.groups, self._names.group, only_batch=only_batch)
            # A column of nothing but None has no type, so it takes that of the batches before.
            if self._has_text_keys and missing is not None and missing.all():
                groups = np.zeros(len(missing), "S1")
            self._has_text_keys = not isinstance(groups, np.ndarray) or groups.dtype.kind in "SU"
            ungrouped = None if missing is None else np.ascontiguousarray(missing).view(np.uint8)
        hand_over(
            batch,
            self._names,
            self._classes,
            lambda labels, scores, amounts: self._core.update(
                labels, scores, amounts, groups, ungrouped, slices
            ),
        )

    def finish(self) -> Outcomes:
        return Outcomes(self._core.whole(), self._each_slice(), len(self.slices))

    def _each_slice(self) -> Iterator[tuple[Hashable, _Outcome]]:
        keys = self.slices.keys
        for start in range(0, len(keys), _SLICES_AT_ONCE):
            some = keys[start : start + _SLICES_AT_ONCE]
            yield from zip(some, self._core.slices(start, start + len(some)), strict=True)
