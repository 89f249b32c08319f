"""The table of figures. Reports, printing, JSON, the page, scorers and callbacks all follow it."""

# ruff: noqa: RUF001
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from rocsweep._text.formats import finite, fixed
from rocsweep._text.words import Words

if TYPE_CHECKING:
    from rocsweep._core import _Summary

type Need = Literal["both classes", "probabilities", "groups"]
Weighting = Literal["rows", "positives", "uniform", "pairs"]
WEIGHTINGS: tuple[Weighting, ...] = get_args(Weighting)


class Figure(NamedTuple):
    name: str
    english: str
    chinese: str
    value: Callable[[Any], float | None]
    """This is given the core's summary, and only if that has what the figure `needs`."""
    needs: Need = "both classes"
    better: Literal["higher", "lower", "nearer 1"] = "higher"
    is_symmetric: bool = False
    """A symmetric figure stays the same when the other class is called positive."""
    shown: Literal["never", "overall", "by slice too"] = "overall"
    format: Callable[[float | None], str] = fixed

    def label(self, say: Words) -> str:
        return self.chinese if say.language == "zh" else self.english

    def of(self, summary: _Summary) -> float | None:
        return self.value(summary) if self.needs in needs_met(summary) else None

    def objective(self, value: float | None) -> float:
        """The value that a search maximizes if higher is better, and otherwise minimizes."""
        if value is None:
            return math.nan
        return abs(value - 1) if self.better == "nearer 1" else value


def needs_met(summary: _Summary) -> frozenset[Need]:
    classes = summary["positives"], summary["negatives"]
    met: dict[Need, bool] = {
        "both classes": all(classes),
        "probabilities": any(classes) and summary["losses"] is not None,
        "groups": summary["groups"] is not None,
    }
    return frozenset(need for need, is_met in met.items() if is_met)


def ratio(top: float | None, bottom: float | None) -> float | None:
    return finite(top / bottom) if top is not None and bottom else None


def f1(tp: float, fp: float, positives: float) -> float | None:
    return ratio(2 * tp, tp + fp + positives)


def _best_f1(summary: Any) -> float | None:
    _, tp, fp = summary["f1_mark"]
    return f1(tp, fp, summary["positives"])


def _normalized_entropy(summary: Any) -> float | None:
    classes = summary["positives"], summary["negatives"]
    rarer = min(classes) / sum(classes)
    entropy = -rarer * math.log(rarer) - (1 - rarer) * math.log1p(-rarer) if rarer else 0.0
    return ratio(summary["losses"][0], entropy)


def _pcoc(summary: Any) -> float | None:
    return ratio(summary["losses"][2], summary["positives"])


def _calibration_error(summary: Any) -> float:
    gaps = (abs(predicted - positives) for *_, positives, _, predicted in summary["bins"])
    return float(math.fsum(gaps) / (summary["positives"] + summary["negatives"]))


_LOSS: dict[str, Any] = {"needs": "probabilities", "better": "lower", "is_symmetric": True}

_TABLE = [
    Figure("auc", "AUC", "AUC", lambda s: s["auc"], is_symmetric=True, shown="by slice too"),
    Figure("gini", "Gini", "基尼系数", lambda s: 2 * s["auc"] - 1, is_symmetric=True),
    Figure(
        "average_precision",
        "Average precision",
        "平均查准率（AP）",
        lambda s: s["average_precision"],
        shown="by slice too",
    ),
    Figure(
        "pr_auc", "Area under the PR curve", "PR曲线下面积", lambda s: s["pr_auc"], shown="never"
    ),
    Figure("ks", "KS", "KS", lambda s: abs(s["ks"]), is_symmetric=True, shown="by slice too"),
    Figure("best_f1", "Best F1", "最佳F1", _best_f1),
    Figure("break_even", "Break-even", "平衡点", lambda s: s["break_even"]),
    Figure(
        "gauc",
        "Group AUC",
        "分组AUC",
        lambda s: finite(s["groups"]["rows"]),
        "groups",
        is_symmetric=True,
        shown="by slice too",
    ),
    Figure("log_loss", "Log loss", "对数损失", lambda s: s["losses"][0], **_LOSS),
    Figure("normalized_entropy", "Normalized entropy", "归一化熵", _normalized_entropy, **_LOSS),
    Figure("brier", "Brier", "Brier分数", lambda s: s["losses"][1], **_LOSS),
    Figure("pcoc", "PCOC", "PCOC", _pcoc, "probabilities", "nearer 1", shown="by slice too"),
    Figure("ece", "Calibration error", "校准误差", _calibration_error, "probabilities", "lower"),
]
FIGURES = {figure.name: figure for figure in _TABLE}


def names_that_need(need: Need) -> tuple[str, ...]:
    return tuple(name for name, figure in FIGURES.items() if figure.needs == need)
