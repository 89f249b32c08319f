"""Shapes of NumPy input that nobody tuned to. Each changes one thing in the balanced case."""

from functools import lru_cache

import numpy as np

from workloads import sigmoid


@lru_cache(maxsize=1)
def _base(rows, dtype):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, rows, np.int8)
    logits = rng.standard_normal(rows, dtype)
    logits += labels
    return labels, logits, sigmoid(logits), rng.random(rows, np.float32)


def _sorted(labels, logits, scores, chance):
    scores = np.sort(scores)
    return (chance < scores).view(np.int8), scores


def _reversed(*base):
    return tuple(column[::-1].copy() for column in _sorted(*base))


def _nearly_sorted(labels, logits, scores, chance):
    labels, ordered = _sorted(labels, logits, scores, chance)
    ordered[::100] = scores[::100]
    return labels, ordered


def _with_outliers(labels, logits, scores, chance):
    logits = logits.copy()
    logits[:: max(len(logits) // 20, 10)] *= 1e30
    return labels, logits


def _with_share(share):
    def shape(labels, logits, scores, chance):
        labels = (chance < share).view(np.int8)
        labels[:4] = 0, 1, 0, 1
        return labels, scores

    return shape


def _scores(change):
    return lambda labels, logits, scores, chance: (labels, change(logits, scores, chance))


SHAPES = {
    "balanced": _scores(lambda logits, scores, chance: scores),
    "sorted": _sorted,
    "reversed": _reversed,
    "nearly sorted": _nearly_sorted,
    "all equal": _scores(lambda logits, scores, chance: np.full_like(scores, 0.5)),
    "two values": _scores(lambda logits, scores, chance: np.round(scores)),
    "1,000 values": _scores(lambda logits, scores, chance: np.round(scores, 3)),
    "one dominant value": _scores(lambda logits, scores, chance: scores * (chance < 0.1)),
    "saturated": _scores(lambda logits, scores, chance: sigmoid(12 * logits - 6)),
    "far outliers": _with_outliers,
    "heavy tails": _scores(lambda logits, scores, chance: logits / (chance + 1e-9) ** 2),
    "integer points": _scores(
        lambda logits, scores, chance: (600 + 50 * logits).astype(f"i{logits.itemsize}")
    ),
    "float16": _scores(lambda logits, scores, chance: scores.astype(np.float16)),
    "one positive in 10,000": _with_share(1e-4),
    "99% positives": _with_share(0.99),
    "strided": _scores(lambda logits, scores, chance: np.stack([chance, scores], axis=1)[:, 1]),
}


@lru_cache(maxsize=1)
def shaped(name, dtype, rows):
    """Byte labels and scores."""
    with np.errstate(over="ignore"):
        return SHAPES[name](*_base(rows, dtype))


@lru_cache(maxsize=1)
def classes(count, dtype, elements):
    """A column of classes, and probabilities with a column for each."""
    rng = np.random.default_rng(0)
    rows = max(elements // count, count)
    scores = rng.random((rows, count), dtype)
    scores /= scores.sum(axis=1, keepdims=True)
    return rng.permutation(rows) % count, scores


@lru_cache(maxsize=1)
def indicators(count, dtype, elements):
    """A 0/1 matrix with both values in every row and column, and its scores."""
    rng = np.random.default_rng(0)
    rows = max(elements // count, 4)
    scores = rng.random((rows, count), dtype)
    labels = (rng.random((rows, count), np.float32) < scores).view(np.int8)
    labels[:2], labels[:, :2] = [[0], [1]], [0, 1]
    labels[:2, :2] = [[1, 0], [0, 1]]
    return labels, scores
