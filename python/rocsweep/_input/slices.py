"""The keys of `by`, as numbers for the core and in order for the results."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocsweep._base.errors import RowError
from rocsweep._input.keys import distinct_values, merge_equal
from rocsweep._input.missing import NOT_NAMES, is_word

MAX_SLICES = 10_000

Meanings = Callable[[list[Any], str], list[Any]]
"""Such a function maps a column's keys to values that are equal where they mean one slice."""


def codes_and_keys(by: Any, name: str) -> tuple[NDArray[np.uint32], list[Any]]:
    """The words for a missing value join the null slice."""
    found = distinct_values(by, MAX_SLICES, name)
    if found is None:
        raise _too_many(name)
    codes, keys = found
    return merge_equal(codes, [None if is_word(key, NOT_NAMES) else key for key in keys])


class SliceNumbers:
    """A batch has codes of its own; the core needs numbers that hold for all batches.

    Keys with one meaning share a slice, which takes the shortest of them as its key.
    """

    def __init__(
        self, name: str, keys: Iterable[Hashable] = (), meanings: Meanings | None = None
    ) -> None:
        self._name = name
        self._meanings = meanings
        self.keys: list[Hashable] = []
        self._by_key: dict[Hashable, int] = {}
        self._by_meaning: dict[Hashable, int] = {}
        self.of_keys(keys)

    def __len__(self) -> int:
        return len(self.keys)

    def of(self, by: Any) -> NDArray[np.uint32]:
        codes, keys = codes_and_keys(by, self._name)
        try:
            numbers = self.of_keys(keys)
        except RowError as error:
            raise error.at(int((codes == error.row).argmax())) from None
        same = numbers == list(range(len(numbers)))
        return codes if same else np.array(numbers, np.uint32)[codes]

    def of_keys(self, keys: Iterable[Hashable]) -> list[int]:
        keys = list(keys)
        if not all(key in self._by_key for key in keys):
            for key, meaning in zip(keys, self._meaning_of(keys), strict=True):
                number = self._by_key[key] = self._by_meaning.setdefault(meaning, len(self.keys))
                if number == len(self.keys):
                    self.keys.append(key)
                elif key != self.keys[number]:
                    self.keys[number] = min(self.keys[number], key, key=_length_and_text)
        if len(self.keys) > MAX_SLICES:
            raise _too_many(self._name)
        return [self._by_key[key] for key in keys]

    def slices_of(self, keys: Iterable[Hashable]) -> list[Hashable]:
        """The key of the slice that each of these would join."""
        named = [*self.keys, *keys]
        meanings = self._meaning_of(named)
        first = dict(zip(meanings[::-1], named[::-1], strict=True))
        return [first[meaning] for meaning in meanings[len(self.keys) :]]

    def _meaning_of(self, keys: list[Hashable]) -> list[Hashable]:
        return keys if self._meanings is None else self._meanings(keys, self._name)


def _length_and_text(key: Hashable) -> tuple[int, str]:
    return len(str(key)), str(key)


def in_order(keys: Iterable[Any]) -> list[Hashable]:
    """The keys, sorted with null last, so that the order of the rows doesn't show."""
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
