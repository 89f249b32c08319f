"""Replacements for scikit-learn's ranking metrics, and the KS statistic."""

from rocsweep.metrics._curves import (
    auc,
    confusion_matrix_at_thresholds,
    det_curve,
    precision_recall_curve,
    roc_curve,
)
from rocsweep.metrics._scores import average_precision_score, ks_score, roc_auc_score

__all__ = [
    "auc",
    "average_precision_score",
    "confusion_matrix_at_thresholds",
    "det_curve",
    "ks_score",
    "precision_recall_curve",
    "roc_auc_score",
    "roc_curve",
]
