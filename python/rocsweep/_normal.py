"""Intervals and tests under the normal approximation."""

import math
from statistics import NormalDist

_STANDARD = NormalDist()


def margin(se: float, level: float = 0.95) -> float:
    """Half the width of a two-sided interval."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    return -_STANDARD.inv_cdf((1 - level) / 2) * se


def z_test(difference: float, se: float) -> tuple[float, float]:
    """z, and the two-sided p-value."""
    if se == 0:
        return (math.copysign(math.inf, difference), 0.0) if difference else (0.0, 1.0)
    z = difference / se
    return z, math.erfc(abs(z) / math.sqrt(2))
