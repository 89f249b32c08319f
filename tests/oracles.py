"""Slow, obvious versions of the metrics, and the inputs on which a fast one goes wrong."""

import warnings
from fractions import Fraction

import numpy as np

SCORE_TYPES = [
    *("float16", "float32", "float64", "bool"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
]
PATTERNS = [
    *("clicks", "balanced", "mostly_positive", "rounded", "one_heavy_tie", "constant"),
    *("rising", "falling", "separated", "any_bits", "neighbours", "outliers"),
]


def all_pairs_auc(labels, scores, weights=None):
    """The weighted share of (positive, negative) pairs in the right order, in exact arithmetic."""
    weights = [1] * len(labels) if weights is None else map(Fraction, weights)
    rows = list(zip(labels, scores, weights, strict=True))
    won = total = Fraction(0)
    for label, score, weight in rows:
        for other_label, other, other_weight in rows:
            if label and not other_label:
                total += weight * other_weight
                won += weight * other_weight * Fraction((score > other) + (score >= other), 2)
    return float(won / total)


def counts(labels, scores, weights=None):
    """(thresholds, tp, fp) by falling threshold. A row of weight zero is absent."""
    labels = np.asarray(labels, dtype=bool)
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, dtype=float)
    labels, scores, weights = labels[weights > 0], scores[weights > 0], weights[weights > 0]
    thresholds, place = np.unique(scores, return_inverse=True)
    tp, fp = (
        np.cumsum(np.bincount(place, weights * chosen)[::-1], dtype=np.longdouble)
        for chosen in (labels, ~labels)
    )
    return thresholds[::-1], tp, fp


def metrics_of(tp, fp):
    """(AUC, average precision, KS) from `counts`."""
    gained, lost = np.diff(tp, prepend=0), np.diff(fp, prepend=0)
    auc = (lost * (tp - gained / 2)).sum() / (tp[-1] * fp[-1])
    average_precision = (gained * tp / (tp + fp)).sum() / tp[-1]
    return float(auc), float(average_precision), float(abs(tp / tp[-1] - fp / fp[-1]).max())


def sample(pattern, dtype, size, seed=0):
    """Boolean labels, with both classes from two rows on, and finite scores."""
    rng, dtype = np.random.default_rng([seed, size]), np.dtype(dtype)
    labels = rng.random(size) < {"clicks": 0.03, "mostly_positive": 0.98}.get(pattern, 0.5)
    labels[rng.choice(size, min(size, 2), replace=False)] = [True, False][:size]
    if pattern in ("any_bits", "neighbours") and dtype.kind != "b":
        return labels, _from_bits(rng, dtype, size, close=pattern == "neighbours")
    shift = 20 if pattern == "separated" else 1
    odds = rng.normal(size=size) + shift * (labels - 0.5) - 3 * (pattern == "clicks")
    unit = 1 / (1 + np.exp(-odds))
    if pattern == "rounded":
        unit = unit.round(2)
    elif pattern in ("one_heavy_tie", "constant"):
        unit[rng.random(size) < (0.9 if pattern == "one_heavy_tie" else 1)] = 0.25
    elif pattern in ("rising", "falling"):
        order = np.argsort(unit if pattern == "rising" else -unit)
        labels, unit = labels[order], unit[order]
    if dtype.kind == "b":
        return labels, unit > 0.5
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    if dtype.kind != "f":
        span = 100 if pattern == "outliers" else 0.999 * (float(limits.max) - float(limits.min))
        unit = unit * span + (0 if pattern == "outliers" else float(limits.min))
    scores = unit.astype(dtype)
    if pattern == "outliers":
        scores[rng.integers(size, size=2)] = np.array([limits.min, limits.max], dtype)
    return labels, scores


def _from_bits(rng, dtype, size, close):
    """Every finite bit pattern, or only those a few steps from zero, on either side."""
    bits = np.frombuffer(rng.bytes(size * dtype.itemsize), f"u{dtype.itemsize}").copy()
    if close:
        bits &= bits.dtype.type(2 ** (8 * dtype.itemsize - 1) + 7)
    scores = bits.view(dtype)
    if dtype.kind == "f":
        scores[~np.isfinite(scores)] = -0.0
    return scores


def outcome(function, *args, **options):
    """The result or the built-in class of the error, and the classes of the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*args, **options)
        except (ValueError, TypeError, NotImplementedError) as error:
            return next(c for c in type(error).__mro__ if c.__module__ == "builtins"), set()
    return result, {warning.category for warning in caught}


def assert_as_scikit_learn(name, *args, **options):
    """The same values, types, shapes and dtypes, or the same error; and the same warnings."""
    import sklearn.metrics

    import rocsweep

    theirs = getattr(sklearn.metrics, name)
    expected, expected_warnings = outcome(theirs, *args, **options)
    # Without weights, scikit-learn rounds its counts to the type of the scores.
    is_narrow = len(args) > 1 and str(getattr(args[1], "dtype", "")) in ("float16", "float32")
    if is_narrow and "auc" not in name and options.get("sample_weight") is None:
        ones = np.ones(len(args[1]))
        expected, _ = outcome(theirs, *args, **options | {"sample_weight": ones})
    actual, actual_warnings = outcome(getattr(rocsweep, name), *args, **options)
    if isinstance(expected, type) or isinstance(actual, type):
        assert actual is expected
        return
    assert actual_warnings == expected_warnings
    if not isinstance(expected, tuple):
        actual, expected = (actual,), (expected,)
    for ours, theirs in zip(actual, expected, strict=True):
        if isinstance(theirs, np.ndarray):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        else:
            assert type(ours) is float
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-12)
