"""Exact ROC, AUC, KS and precision-recall for binary classifiers, on a parallel Rust core."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rocsweep._core import VERSION, get_threads, set_threads

if TYPE_CHECKING:
    from rocsweep import callbacks, plot
    from rocsweep import metrics as metrics
    from rocsweep import spark as spark
    from rocsweep._engine.groups import group_auc_score
    from rocsweep._engine.psi import psi
    from rocsweep._engine.thresholds import Point
    from rocsweep._evaluate import compare, evaluate
    from rocsweep._results.comparison import Comparison, Difference
    from rocsweep._results.report import Report
    from rocsweep._results.table import Table
    from rocsweep._scorer import scorer
    from rocsweep._sweep import Sweep
    from rocsweep.metrics import (
        auc,
        average_precision_score,
        confusion_matrix_at_thresholds,
        det_curve,
        ks_score,
        precision_recall_curve,
        roc_auc_score,
        roc_curve,
    )

__all__ = [
    "Comparison",
    "Difference",
    "Point",
    "Report",
    "Sweep",
    "Table",
    "auc",
    "average_precision_score",
    "callbacks",
    "compare",
    "confusion_matrix_at_thresholds",
    "det_curve",
    "evaluate",
    "get_threads",
    "group_auc_score",
    "ks_score",
    "plot",
    "precision_recall_curve",
    "psi",
    "roc_auc_score",
    "roc_curve",
    "scorer",
    "set_threads",
]

__version__ = VERSION

# Names load on first use, which keeps the import quick and the optional libraries optional.
_MODULE_OF = {
    "Comparison": "_results.comparison",
    "Difference": "_results.comparison",
    "Point": "_engine.thresholds",
    "Report": "_results.report",
    "Sweep": "_sweep",
    "Table": "_results.table",
    "compare": "_evaluate",
    "evaluate": "_evaluate",
    "group_auc_score": "_engine.groups",
    "psi": "_engine.psi",
    "scorer": "_scorer",
}
_SUBMODULES = {"callbacks", "metrics", "plot", "spark"}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"rocsweep.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'rocsweep' has no attribute {name!r}")
    value = globals()[name] = getattr(
        import_module(f"rocsweep.{_MODULE_OF.get(name, 'metrics')}"), name
    )
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
