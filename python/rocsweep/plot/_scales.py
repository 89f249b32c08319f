"""Pick the scale on which crowded values spread out."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from rocsweep._results.curve import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis


_CELLS = 25
_CROWDED = 0.3
"""Another scale is tried once one cell of a linear axis holds this share of the scores."""
_CLEARLY_WIDER = 1.6
_MARGIN = 0.03


class Scale(NamedTuple):
    name: Literal["linear", "log", "logit", "symlog"]
    linear_within: float = 0.0
    """A symlog scale is linear this close to zero, so it can show zero and negative values."""

    def transforms(self) -> tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]:
        """The functions from values to positions along the axis, and back."""
        from matplotlib import scale, transforms

        forward: transforms.Transform = transforms.IdentityTransform()
        if self.name == "log":
            forward = scale.LogTransform(10)
        elif self.name == "logit":
            forward = scale.LogitTransform()
        elif self.name == "symlog":
            forward = scale.SymmetricalLogTransform(10, self.linear_within, 1)
        return forward.transform, forward.inverted().transform

    def padded(self, low: float, high: float) -> tuple[float, float]:
        if low == high:
            reach = abs(low) / 2 or 0.5
            return low - reach, high + reach
        forward, back = self.transforms()
        start, end = forward(np.array([low, high]))
        margin = (end - start) * _MARGIN
        low, high = back(np.array([start - margin, end + margin]))
        return low, high


LINEAR, LOG, LOGIT = Scale("linear"), Scale("log"), Scale("logit")


def for_scores(scores: Floats, shares: Floats) -> Scale:
    """The linear scale, unless it crowds the scores and another clearly spreads them wider."""
    low, high = scores.min(), scores.max()
    if low == high or _occupancy(LINEAR, scores, shares).max() < _CROWDED:
        return LINEAR
    sizes = np.abs(scores)
    if low > 0:
        rivals = [LOG, LOGIT] if 0.99 < high < 1 else [LOG]
    else:
        # Between negative and positive scores, small sizes are nothing special.
        small = np.quantile(sizes[sizes > 0], 0.5 if low < 0 < high else 0.02)
        rivals = [Scale("symlog", _power_of_ten_below(small))]

    def width(scale: Scale) -> float:
        """How many cells the scores fill, in effect."""
        filled = _occupancy(scale, scores, shares)
        return math.exp(-(filled * np.log(filled)).sum())

    best = max(rivals, key=width)
    return best if width(best) > _CLEARLY_WIDER * width(LINEAR) else LINEAR


def _occupancy(scale: Scale, scores: Floats, shares: Floats) -> Floats:
    places = scale.transforms()[0](scores)
    places = places - places.min()
    cells = np.minimum(places / (places.max() or 1) * _CELLS, _CELLS - 1).astype(int)
    filled = np.bincount(cells, shares / shares.sum())
    return np.asarray(filled[filled > 0], dtype=np.float64)


def for_probabilities(values: Floats) -> tuple[Scale, tuple[float, float]]:
    """One scale and range for both axes of a calibration chart."""
    high, above_zero = values.max(), values[values > 0]
    if not len(above_zero) or np.median(above_zero) > high / 6 or high > 0.5:
        return LINEAR, LINEAR.padded(0, 1 if high > 0.5 or not high else high)
    low = above_zero.min()
    if values.min() > 0:
        return LOG, LOG.padded(low, high)
    scale = Scale("symlog", _power_of_ten_below(max(low, high * 1e-6)))
    return scale, scale.padded(0, high)


def _power_of_ten_below(value: float) -> float:
    return float(10.0 ** max(math.floor(math.log10(value)), -300))


def use(ax: Axes, which: Literal["x", "y"], scale: Scale) -> None:
    """Set the scale, with ticks that read as plain numbers."""
    from matplotlib import ticker

    options = {"linthresh": scale.linear_within} if scale.name == "symlog" else {}
    (ax.set_xscale if which == "x" else ax.set_yscale)(scale.name, **options)
    if scale.name == "linear":
        return
    axis = ax.xaxis if which == "x" else ax.yaxis

    def plain(value: float, _: int) -> str:
        if scale.name == "logit" and 1 - value < 5e-5:
            return f"1\N{MINUS SIGN}{plain(1 - value, 0)}"
        text = f"{value:.4g}".replace("e-0", "e-").replace("e+0", "e")
        return ticker.Formatter.fix_minus(text)

    def plain_if_narrow(value: float, place: int) -> str:
        """Under two decades, the powers of ten alone are too few to read a value from."""
        low, high = axis.get_view_interval()
        is_narrow = scale.name == "log" and high < 100 * low
        return plain(value, place) if is_narrow and f"{value:e}"[0] in "25" else ""

    fewer_ticks = {"log": {"numticks": 8}, "logit": {"nbins": 6}, "symlog": {"numticks": 6}}
    axis.get_major_locator().set_params(**fewer_ticks[scale.name])
    axis.set_major_formatter(ticker.FuncFormatter(plain))
    axis.set_minor_formatter(ticker.FuncFormatter(plain_if_narrow))


def show_percent(*axes: Axis) -> None:
    from matplotlib.ticker import PercentFormatter

    for axis in axes:
        axis.set_major_formatter(PercentFormatter(1))
