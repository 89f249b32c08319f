"""The comparison of a cluster's results with one machine's."""

import pytest

EXACT = {"rows", "positives", "negatives", "auc", "gini", "ks", "ks_threshold", "auc_difference"}


def assert_same(found, expected, exact=True, name=""):
    """Results as `to_dict()` gives them. With `exact`, counts, AUC and KS agree to the bit."""
    if isinstance(expected, dict):
        assert list(found) == list(expected), name
        for key in expected:
            assert_same(found[key], expected[key], exact, f"{name}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), name
        for own, other in zip(found, expected, strict=True):
            assert_same(own, other, exact, name)
    elif isinstance(expected, float) and not (exact and name.rpartition("/")[2] in EXACT):
        assert found == pytest.approx(expected, rel=1e-12, abs=1e-12), name
    else:
        assert found == expected, name
