"""Numbers and keys as text."""

import math
from collections.abc import Hashable, Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

UNDEFINED = "-"


def finite(value: float | None) -> float | None:
    """The value, or None for NaN and infinity, which JSON lacks."""
    return value if value is not None and math.isfinite(value) else None


def fixed(value: float | None, digits: int = 4, sign: str = "") -> str:
    """A rate or an area. One too small for the digits keeps its leading figures."""
    if value is None or math.isnan(value):
        return UNDEFINED
    if 0 < abs(value) < 10 ** (1 - digits):
        return f"{value:{sign}.2g}"
    return f"{value:{sign}.{digits}f}"


def percent(value: float | None, sign: str = "") -> str:
    return UNDEFINED if value is None else fixed(100 * value, 2, sign) + "%"


def amount(value: float | None) -> str:
    """A count, or a total of weights."""
    if value is None:
        return UNDEFINED
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if 1e5 <= value < 1e15 else f"{value:,.6g}"


def score(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return str(value) if isinstance(value, int) else f"{value:.6g}"


def threshold(value: float | None, lower_is_positive: bool) -> str:
    """Enough digits to flag the same rows: a rounded threshold could drop a whole tie."""
    if not isinstance(value, float) or not math.isfinite(value):
        return score(value)
    # No float32 lies between a float32 and a number that rounds to it.
    if abs(value) < 1e38 and float(np.float32(value)) == value:
        outwards = ROUND_CEILING if lower_is_positive else ROUND_FLOOR
        for digits in range(1, 12):
            short = float(Context(digits, outwards).create_decimal(value))
            if float(np.float32(short)) == value:
                return repr(short).removesuffix(".0")
    return repr(value).removesuffix(".0")


def short_threshold(value: float | None, lower_is_positive: bool) -> str:
    """A chart's six digits, rounded so that the rows at the threshold stay flagged."""
    if not isinstance(value, float) or not math.isfinite(value):
        return score(value)
    outwards = ROUND_CEILING if lower_is_positive else ROUND_FLOOR
    exact = threshold(value, lower_is_positive)
    return score(float(Context(6, outwards).create_decimal(exact)))


def p_value(value: float | None, *, named: bool = False) -> str:
    if value is None or math.isnan(value):
        return UNDEFINED
    if value < 1e-4:
        return "p " * named + "< 0.0001"
    return "p = " * named + f"{value:.2g}"


def key_names(keys: Iterable[Hashable]) -> list[str]:
    """A distinct text for each key. A string keeps its own; a key that would share it is marked."""
    keys = list(keys)
    taken = {key for key in keys if isinstance(key, str)}
    names = []
    for key in keys:
        if isinstance(key, str):
            names.append(str.__str__(key))
            continue
        name = "null" if key is None else str(key)
        while name in taken:
            name += f" ({type(key).__name__})"
        taken.add(name)
        names.append(name)
    return names
