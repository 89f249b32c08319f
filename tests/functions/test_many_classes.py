"""Multiclass and multilabel input, with every average."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rocsweep
from oracles import assert_as_scikit_learn

NAMES = ["roc_auc_score", "average_precision_score"]
AVERAGES = ["micro", "macro", "samples", "weighted", None]


def classes(rows=60, count=4):
    rng = np.random.default_rng(rows)
    labels = np.r_[np.arange(count), rng.integers(count, size=rows - count)]
    odds = rng.integers(1, 6, size=(rows, count)) + 2.0 * (labels[:, None] == np.arange(count))
    return labels, odds / odds.sum(axis=1, keepdims=True)


def indicators(rows=30, count=5):
    rng = np.random.default_rng(rows)
    labels = rng.integers(2, size=(rows, count))
    labels[:, 1] = 1 - labels[:, 0]
    return labels, (rng.random((rows, count)) + labels / 3).round(1)


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("weights", [None, np.arange(60) % 4 / 3], ids=["plain", "weighted"])
@pytest.mark.parametrize("order", "CF")
def test_multiclass(average, weights, order):
    labels, scores = classes()
    scores = np.asarray(scores, order=order)
    options = {"average": average, "sample_weight": weights}
    assert_as_scikit_learn("average_precision_score", labels, scores * 3, **options)
    for multi_class in ("ovr", "ovo", "raise"):
        assert_as_scikit_learn("roc_auc_score", labels, scores, multi_class=multi_class, **options)


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
def test_more_classes_than_one_block_holds(multi_class):
    labels, scores = classes(200, 19)
    assert_as_scikit_learn(
        "roc_auc_score", labels, scores.astype("f4"), multi_class=multi_class, average="weighted"
    )


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
@pytest.mark.parametrize("average", ["macro", "weighted"])
@pytest.mark.parametrize(
    "given", [None, list("abcd"), list("dcba"), list("abcc"), list("abc"), list("abce")], ids=str
)
@pytest.mark.parametrize("seen", ["abcd", "dbca", "abbd", "adda"])
def test_labels_argument(multi_class, average, given, seen):
    labels, scores = classes()
    text = np.array(list(seen))[labels]
    options = {"multi_class": multi_class, "average": average, "labels": given}
    assert_as_scikit_learn("roc_auc_score", text, scores, **options)


def test_columns_follow_sorted_classes_not_category_order():
    labels, scores = classes()
    column = pd.Categorical(np.array(list("abcd"))[labels], categories=list("dxbca"))
    assert rocsweep.roc_auc_score(column, scores, multi_class="ovr") == rocsweep.roc_auc_score(
        labels, scores, multi_class="ovr"
    )


def test_multiclass_refusals():
    labels, scores = classes()
    for args, options in [
        ((labels, scores * 1.001), {}),
        ((labels, scores), {"max_fpr": 0.5}),
        ((labels + 0.5, scores), {}),
        ((labels, scores[:, 0]), {}),
        ((labels, scores[:, :2]), {}),
    ]:
        assert_as_scikit_learn("roc_auc_score", *args, multi_class="ovr", **options)
    assert_as_scikit_learn("average_precision_score", labels, scores, pos_label=2)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("weights", [None, np.arange(30) % 4 / 3], ids=["plain", "weighted"])
@pytest.mark.parametrize("gaps", [False, True])
def test_multilabel(name, average, weights, gaps):
    labels, scores = indicators()
    if gaps:
        labels[:, 2] = labels[4] = 0
    assert_as_scikit_learn(name, labels, scores, average=average, sample_weight=weights)


@pytest.mark.parametrize("average", AVERAGES)
def test_multilabel_partial_area(average):
    assert_as_scikit_learn("roc_auc_score", *indicators(), average=average, max_fpr=0.3)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "recode",
    [
        lambda m: m.astype(bool),
        lambda m: m.astype("float32"),
        lambda m: m.tolist(),
        lambda m: 2 * m - 1,
        lambda m: 2 * m,
        lambda m: m + 1,
        lambda m: m / 2,
        lambda m: m * 0,
        lambda m: m * 0 + 1,
        lambda m: m + (np.arange(5) == 3),
        np.asfortranarray,
        pd.DataFrame,
    ],
)
def test_label_matrices(name, recode):
    labels, scores = indicators()
    assert_as_scikit_learn(name, recode(labels), scores)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("average", AVERAGES)
def test_frames(frame, average):
    labels, scores = indicators()
    options = {"average": average, "sample_weight": np.arange(30)}
    assert rocsweep.roc_auc_score(frame(labels), frame(scores), **options) == pytest.approx(
        rocsweep.roc_auc_score(labels, scores, **options), abs=1e-12
    )


def test_a_frame_of_mixed_types_is_not_narrowed():
    scores = pd.DataFrame({"a": [2**53, 2**53 + 1], "b": [0.5, 0.25]})
    with pytest.raises(ValueError, match="y_score, row 1: float64 cannot hold"):
        rocsweep.roc_auc_score([[0, 1], [1, 0]], scores)


@pytest.mark.parametrize("average", AVERAGES)
def test_errors_name_the_first_bad_row(average):
    labels, scores = indicators()
    weights = np.where(np.arange(30) == 11, -1, 1)
    with pytest.raises(ValueError, match=r"sample_weight, row 11: .* negative"):
        rocsweep.roc_auc_score(labels, scores, average=average, sample_weight=weights)
    scores[20, 0] = scores[7, 3] = np.nan
    with pytest.raises(ValueError, match=r"y_score, row 7: .* missing"):
        rocsweep.roc_auc_score(labels, scores, average=average)
    with pytest.raises(ValueError, match=r"y_score, row 7: .* missing"):
        rocsweep.roc_auc_score(labels, np.ma.masked_invalid(scores), average=average)


def test_a_missing_probability_is_called_missing():
    labels, scores = classes()
    scores[9, 2] = np.nan
    with pytest.raises(ValueError, match=r"y_score, row 9: .* missing"):
        rocsweep.roc_auc_score(labels, scores, multi_class="ovo")


@pytest.mark.parametrize("name", NAMES)
def test_no_label_is_left_without_scores(name):
    labels, scores = indicators()
    with pytest.raises(ValueError, match="y_true has 5 columns and y_score has 4"):
        getattr(rocsweep, name)(labels, scores[:, :4])


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("average", ["weighted", "samples"])
def test_the_scale_of_weights_does_not_matter(scale, average):
    rows = indicators()
    scaled = rocsweep.roc_auc_score(*rows, average=average, sample_weight=np.full(30, scale))
    assert scaled == pytest.approx(rocsweep.roc_auc_score(*rows, average=average), abs=1e-12)
