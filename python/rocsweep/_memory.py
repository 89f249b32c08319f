"""Memory budgets: what users write, and the least that the core works in."""

from __future__ import annotations

import math
import re
from numbers import Real

from rocsweep import _core

MINIMUM = 16_000_000

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def parse(memory: str | float | None) -> int:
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


def check_share(share: int, total: int) -> int:
    """What is left for the core, once the reader has its part."""
    if share < MINIMUM:
        raise ValueError(
            f"A memory budget of {total / 1e6:,.0f} MB leaves {share / 1e6:,.0f} MB for the scores "
            "beside reading them, and they need 16 MB. "
            f'Raise memory to at least "{math.ceil(MINIMUM * total / share / 1e6)}MB".'
        )
    return share
