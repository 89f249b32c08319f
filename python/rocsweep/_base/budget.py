"""Memory budgets: what users write, and the least that the core works in."""

import math
import re
from numbers import Real

from rocsweep import _core

MINIMUM = 16_000_000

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
        raise ValueError(f'memory must be a size such as "2GB" or "512MiB", not {memory!r}.')
    if size < MINIMUM:
        raise ValueError(f'memory must be at least "16MB", but {memory!r} is {size:,.0f} bytes.')
    return min(round(size), 2**62)


class BudgetError(ValueError):
    """Some work cannot be done within `memory`, and could within `needed` bytes."""

    def __init__(self, cause: str, needed: float) -> None:
        super().__init__(cause, needed)
        self.cause = cause
        self.needed = needed

    def advice(self, option: str = "memory", beside: int = 0) -> str:
        """`beside` is what the option must cover beside this budget."""
        needed = math.ceil((self.needed + beside) / 1e6)
        return f'{self.cause}. Raise {option} to at least "{needed}MB".'

    def __str__(self) -> str:
        return self.advice()


def check_share(share: int, total: int) -> int:
    """What is left for the core, once the reader has its part."""
    if share < MINIMUM:
        cause = "Beside reading them, the memory budget leaves under 16 MB for the scores"
        raise BudgetError(cause, MINIMUM * total / share)
    return share
