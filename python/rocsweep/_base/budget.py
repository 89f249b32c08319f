"""The memory budget: what users write, and the share of each part of a call."""

import math
import os
import re
from numbers import Real
from typing import NamedTuple

from rocsweep import _core
from rocsweep._base.errors import Message, Option, RequestError

type Path = str | os.PathLike[str]

_OPTION = Option("memory")
_LEAST_FOR_CORE = 16_000_000
_READER_SHARE = 1 / 4
_MOST_FOR_READER = 2**30  # More memory makes reading no faster.
# The reader's share and the core's working half are both idle by the time that results are built.
_RESULTS_SHARE = 2 / 3
_CURVES_SHARE = 1 / 4
# These were measured for one model on one slice.
_FIGURES_BYTES = 3_200
_BYTES_WITH_CURVE = 16_000

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def parse_memory(memory: str | float | None) -> int:
    """Bytes, from a number or text such as "2GB" (10^9) or "512MiB" (2^20). None is the default."""
    if memory is None:
        return _core.default_memory()
    size = math.nan
    if isinstance(memory, Real):
        size = float(memory)
    elif isinstance(memory, str) and (match := _SIZE.fullmatch(memory)):
        number, prefix, binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        size = float(number) * (1024 if binary else 1000) ** power
    if not math.isfinite(size):
        raise RequestError(t'{_OPTION} must be a size such as "2GB" or "512MiB", not {memory!r}.')
    if size < _LEAST_FOR_CORE:
        raise RequestError(
            t'{_OPTION} must be at least "16MB", but {memory!r} is {size:,.0f} bytes.'
        )
    return min(round(size), 2**62)


class BudgetError(RequestError):
    """Some work cannot be done within the budget, and could within `needed` bytes."""

    def __init__(self, cause: str, needed: float) -> None:
        super().__init__(cause, needed)
        self.cause, self.needed = cause, needed

    def message(self) -> Message:
        return t'{self.cause}. Raise {_OPTION} to at least "{math.ceil(self.needed / 1e6)}MB".'


class Budget(NamedTuple):
    """The memory of one call, and where it spills. The core divides its own share further."""

    total: int
    spill_dir: Path | None = None

    def for_reader(self) -> int:
        return min(int(self.total * _READER_SHARE), _MOST_FOR_READER)

    def beside_reader(self, sweeps: int = 1) -> int:
        """The share of each of the core's sweeps while a source is read."""
        share = (self.total - self.for_reader()) // sweeps
        if share < _LEAST_FOR_CORE:
            cause = "Beside reading them, the memory budget leaves under 16 MB for the scores"
            raise BudgetError(cause, _LEAST_FOR_CORE * self.total / share)
        return share

    def check_read_whole(self, cause: str, size: float) -> None:
        """What cannot be read in pieces may take the reader's share without its ceiling."""
        if size > self.total * _READER_SHARE:
            raise BudgetError(cause, size / _READER_SHARE)

    def check_results(self, slices: int, most_slices: int, models: int) -> None:
        each = models * _FIGURES_BYTES / _RESULTS_SHARE
        if slices * each > self.total:
            cause = f"The results of {slices:,} slices or more do not fit the memory budget"
            raise BudgetError(cause, most_slices * each)

    def holds_curves(self, count: int) -> bool:
        return count * _BYTES_WITH_CURVE <= self.total * _CURVES_SHARE
