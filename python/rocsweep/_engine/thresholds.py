"""Operating points: the one at a threshold, and the best one under constraints."""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from rocsweep import _core
from rocsweep._base.options import check_number
from rocsweep._results.figures import f1, ratio
from rocsweep._text.formats import finite

if TYPE_CHECKING:
    from rocsweep._core import _Mark, _Score

Goal = Literal["youden", "f1", "top_left", "cost", "precision", "recall"]


@dataclass(frozen=True)
class Point:
    """What one threshold flags. A rate is NaN where it would divide by zero."""

    threshold: float
    tp: float
    fp: float
    tn: float
    fn: float
    tpr: float
    fpr: float
    precision: float
    recall: float
    f1: float
    flagged_share: float

    def to_dict(self) -> dict[str, float | None]:
        """Every field as strict JSON: what is undefined or infinite is None."""
        return {name: finite(value) for name, value in asdict(self).items()}


class Constraints(NamedTuple):
    min_precision: float | None = None
    min_recall: float | None = None
    max_fpr: float | None = None
    max_flagged: float | None = None

    @classmethod
    def checked(cls, *given: float | None) -> Constraints:
        limits = {
            name: check_number(name, limit)
            for name, limit in zip(cls._fields, given, strict=True)
            if limit is not None
        }
        for name, limit in limits.items():
            if not 0 <= limit <= 1:
                raise ValueError(f"{name} is a share from 0 to 1, not {limit!r}.")
        return cls(**limits)

    def __str__(self) -> str:
        given = (f"{name}={limit}" for name, limit in self._asdict().items() if limit is not None)
        return ", ".join(given)


def point_at(core: _core.Sweep, threshold: _Score) -> Point:
    return _point(core, (threshold, *core.at(threshold)))


def _point(core: _core.Sweep, mark: _Mark) -> Point:
    _, positives, negatives, exact = core.totals()
    count = int if exact else float
    # Weights summed in another order can pass their total by a rounding error.
    threshold, tp, fp = mark[0], min(mark[1], positives), min(mark[2], negatives)
    counts = map(count, (tp, fp, negatives - fp, positives - tp))
    rates = (
        ratio(tp, positives),
        ratio(fp, negatives),
        ratio(tp, tp + fp),
        ratio(tp, positives),
        f1(tp, fp, positives),
        ratio(tp + fp, positives + negatives),
    )
    return Point(threshold, *counts, *(math.nan if rate is None else rate for rate in rates))


def check_search(goal: Goal, fp_cost: float, fn_cost: float) -> None:
    if goal not in get_args(Goal):
        raise ValueError(f"goal must be one of {', '.join(get_args(Goal))}, not {goal!r}.")
    if not (0 <= fp_cost < math.inf and 0 <= fn_cost < math.inf and fp_cost + fn_cost):
        raise ValueError(
            f"Costs must be finite, not negative and not both zero, but fp_cost is {fp_cost!r} "
            f"and fn_cost is {fn_cost!r}."
        )


def best_point(
    core: _core.Sweep, goal: Goal, limits: Constraints, fp_cost: float, fn_cost: float
) -> Point:
    if (point := _search(core, goal, limits, fp_cost, fn_cost)) is None:
        raise ValueError(f"No threshold meets {limits}: {_nearest(core, limits)}.")
    return point


def _search(
    core: _core.Sweep, goal: Goal, limits: Constraints, fp_cost: float = 1, fn_cost: float = 1
) -> Point | None:
    mark = core.best(goal, *limits, fp_cost, fn_cost)
    return None if mark is None else _point(core, mark)


def _nearest(core: _core.Sweep, limits: Constraints) -> str:
    """The nearest reachable value. Only a floor, or the need to flag a row, can be at fault."""
    others = limits._replace(min_precision=None)
    if point := _search(core, "precision", others):
        return f"the highest precision{_under(others)} is {_reached(point.precision, point)}"

    ceilings = others._replace(min_recall=None)
    point = _search(core, "recall", ceilings)
    if point and point.recall < (limits.min_recall or 0):
        return f"the highest recall{_under(ceilings)} is {_reached(point.recall, point)}"

    strictest = point_at(core, core.equal_bins(1)[0][1])
    return (
        f"only flagging nothing does, which has no precision. The strictest threshold, "
        f"{strictest.threshold}, has an FPR of {strictest.fpr} and flags a share of "
        f"{strictest.flagged_share}"
    )


def _under(limits: Constraints) -> str:
    return f" with {limits}" if str(limits) else ""


def _reached(value: float, point: Point) -> str:
    # Every digit is shown, so that the value can be passed back as the constraint.
    return f"{value}, at the threshold {point.threshold}"
