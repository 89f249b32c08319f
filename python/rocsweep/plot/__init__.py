"""Charts on matplotlib, which loads when the first one is drawn.

Each function draws on `ax`, or on a new pyplot figure, and returns the axes. `results` is a
`Report`, a mapping of names to reports (such as `Report.slices`) or a `Comparison`. `language` is
"en" or "zh". No function changes a matplotlib setting or shows the figure.
"""

from rocsweep.plot._curves import calibration, gains, lift, pr, roc
from rocsweep.plot._intervals import differences, intervals
from rocsweep.plot._ks import ks
from rocsweep.plot._learning import learning_curve
from rocsweep.plot._overview import overview

__all__ = [
    "calibration",
    "differences",
    "gains",
    "intervals",
    "ks",
    "learning_curve",
    "lift",
    "overview",
    "pr",
    "roc",
]
