"""A program that changes only its import gets the same values, types, errors and warnings."""

import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from hypothesis import given, settings
from hypothesis import strategies as st

import rocsweep
from oracles import SCORE_TYPES, assert_as_scikit_learn, sample

THINNED = ["roc_curve", "precision_recall_curve", "det_curve"]
CURVES = [*THINNED, "confusion_matrix_at_thresholds"]
BINARY = ["roc_auc_score", "average_precision_score", *CURVES]
Y, S = [0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]


@pytest.mark.parametrize("name", [*BINARY, "auc"])
def test_signatures(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.kind, p.default) for p in found]

    added = [("pos_label", inspect.Parameter.KEYWORD_ONLY, None)] * (name == "roc_auc_score")
    assert parameters(rocsweep) == parameters(sklearn.metrics) + added


@pytest.mark.parametrize("name", BINARY)
@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.integers(0, 1), st.integers(0, 9), st.integers(0, 3)), min_size=1, max_size=16
    ),
    st.booleans(),
    st.booleans(),
)
def test_small_tied_inputs(name, rows, weighted, drop):
    labels, scores, weights = np.array(rows).T
    options = {"drop_intermediate": drop} if name in THINNED else {}
    if weighted and weights.any():
        options["sample_weight"] = weights
    assert_as_scikit_learn(name, labels, scores / 8, **options)


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize("dtype", SCORE_TYPES)
def test_score_types(name, dtype):
    assert_as_scikit_learn(name, *sample("balanced", dtype, 200))


@pytest.mark.parametrize("name", THINNED)
@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize("pattern", ["clicks", "rounded", "separated"])
def test_long_curves(name, drop, pattern):
    labels, scores = sample(pattern, "float32", 280_000)
    weights = np.arange(len(labels)) % 3 if pattern == "clicks" else None
    assert_as_scikit_learn(name, labels, scores, sample_weight=weights, drop_intermediate=drop)


@pytest.mark.parametrize("max_fpr", [0.001, 0.1, 0.5, np.float32(0.25), 0.999, 1])
@pytest.mark.parametrize(("pattern", "size"), [("rounded", 40), ("clicks", 150_000)])
def test_partial_area(max_fpr, pattern, size):
    labels, scores = sample(pattern, "float64", size)
    for weights in (None, 1 + np.arange(size) % 7 / 3):
        assert_as_scikit_learn(
            "roc_auc_score", labels, scores, max_fpr=float(max_fpr), sample_weight=weights
        )


LABELS = [
    *([a, b, a, b] for a, b in [(1, 2), (2, 1), (0, 2), (-1, 1), (0, -1), (5, 3), (0.0, 1.0)]),
    *([a, b, b, a] for a, b in [(-1.0, 1.0), (0.5, 1.0), (True, False), ("b", "a"), (b"a", b"b")]),
    *([label] * 4 for label in (0, 1, -1, 2, "a", True)),
    *([0, 1, 2, 1], [0.0, 1.0, 2.0, 1.0], [0, 1, 0, 2], [-1, 0, 1, 1], [0, 1, 1.5, 1]),
    *(["a", "b", "c", "a"], [0, 1, np.nan, 1], [0, 1, 0, np.inf]),
]


@pytest.mark.parametrize("labels", LABELS, ids=str)
@pytest.mark.parametrize("name", BINARY)
def test_label_rules(name, labels):
    assert_as_scikit_learn(name, np.array(labels), np.array(S))
    if name != "roc_auc_score":
        for pos_label in (0, 1, 2, -1, 1.0, True, "a", 2**40):
            assert_as_scikit_learn(name, np.array(labels), np.array(S), pos_label=pos_label)


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize(
    ("args", "options"),
    [
        ((Y, S[:3]), {}),
        ((Y, S), {"sample_weight": [1, 1, 1]}),
        ((Y, S), {"sample_weight": [0, 0, 0, 0]}),
        ((Y, S), {"sample_weight": [1, np.nan, 1, 1]}),
        ((Y, S), {"sample_weight": 2.0}),
        ((Y, [0.1, np.nan, 0.3, 0.4]), {}),
        ((Y, [0.1, -np.inf, 0.3, 0.4]), {}),
        ((Y, np.array(S, complex)), {}),
        ((Y, np.c_[S, S]), {}),
        ((Y, np.ones((4, 1, 1))), {}),
        ((1, 0.5), {}),
        ((None, S), {}),
        ((np.c_[Y], np.c_[S]), {"sample_weight": np.c_[S]}),
        ((pd.DataFrame({"y": Y}), pd.DataFrame({"s": S})), {}),
        ((pd.Series(Y, dtype="category"), pd.Series(S, dtype="float32")), {}),
        ((tuple(Y), range(4)), {}),
    ],
)
def test_shapes_and_bad_input(name, args, options):
    assert_as_scikit_learn(name, *args, **options)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        *(("roc_auc_score", "max_fpr", value) for value in (0, -0.1, 1.1, "a", np.nan)),
        *(("roc_auc_score", option, 3) for option in ("average", "multi_class", "labels")),
        ("average_precision_score", "average", "mean"),
        ("average_precision_score", "pos_label", None),
        *((name, "pos_label", [1]) for name in BINARY[1:]),
        *((name, "drop_intermediate", 1) for name in THINNED),
    ],
)
def test_bad_parameters(name, option, value):
    assert_as_scikit_learn(name, np.array(Y), np.array(S), **{option: value})
    with pytest.raises(ValueError, match=option):
        getattr(rocsweep, name)(Y, S, **{option: value})


@pytest.mark.parametrize(
    "points",
    [
        ([0, 1, 3], [0, 1, 4]),
        ([3, 1, 1, 0], [4, 1, 2, 0]),
        (np.float32([0, 0.3, 1]), np.float32([0.1, 0.7, 1])),
        ([[0], [1]], [0, 1]),
        ([0, np.nan], [1, 1]),
        ([0, 2, 1], [0, 1, 1]),
        ([0, 1], [1]),
        ([0], [1]),
        ([], []),
    ],
)
def test_auc(points):
    assert_as_scikit_learn("auc", *points)


def test_auc_of_small_integers_does_not_wrap():
    assert rocsweep.auc(np.uint8([2, 1]), np.uint8([200, 200])) == 200


def test_serves_as_a_scorer():
    from sklearn.datasets import load_breast_cancer
    from sklearn.model_selection import cross_val_score
    from sklearn.naive_bayes import GaussianNB

    data = load_breast_cancer(return_X_y=True)
    ours = sklearn.metrics.make_scorer(rocsweep.roc_auc_score, response_method="predict_proba")
    expected = cross_val_score(GaussianNB(), *data, scoring="roc_auc")
    assert cross_val_score(GaussianNB(), *data, scoring=ours) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("points", [2**15, 2**15 + 1, 2**15 + 2, 100_000])
def test_auc_of_many_points(points):
    x, y = np.random.default_rng(0).random((2, points))
    x = np.sort(x).astype(np.float32)
    assert rocsweep.auc(x, y) == sklearn.metrics.auc(x, y)
