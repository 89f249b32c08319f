"""The keys of `by`, as numbers for the core and in order for the results."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocsweep import _columns

MAX_SLICES = 10_000


def codes_and_keys(by: Any, name: str) -> tuple[NDArray[np.uint32], list[Any]]:
    found = _columns.distinct(by, MAX_SLICES, name)
    if found is None:
        raise _too_many(name)
    return found


class SliceNumbers:
    """A batch has codes of its own; the core needs numbers that hold for all batches."""

    def __init__(self, name: str, keys: Iterable[Hashable] = ()) -> None:
        self._name = name
        self._known = {key: number for number, key in enumerate(keys)}

    @property
    def keys(self) -> list[Hashable]:
        return list(self._known)

    def of(self, by: Any) -> NDArray[np.uint32]:
        codes, keys = codes_and_keys(by, self._name)
        numbers = self.of_keys(keys)
        same = numbers == list(range(len(numbers)))
        return codes if same else np.array(numbers, np.uint32)[codes]

    def of_keys(self, keys: Iterable[Hashable]) -> list[int]:
        numbers = [self._known.setdefault(key, len(self._known)) for key in keys]
        if len(self._known) > MAX_SLICES:
            raise _too_many(self._name)
        return numbers


def in_order(keys: Iterable[Any]) -> list[Hashable]:
    """Sorted with null last, so that the order of the rows doesn't show."""
    keys = list(keys)
    present = [key for key in keys if key is not None]
    try:
        ordered = sorted(present)
    except TypeError:
        ordered = sorted(present, key=lambda key: (type(key).__name__, str(key)))
    return ordered + [None] * (len(keys) - len(present))


def _too_many(name: str) -> ValueError:
    return ValueError(
        f"{name} has more than {MAX_SLICES:,} values, and each slice gets a whole report. "
        "For a key such as the user, use group, which gives group AUC."
    )
