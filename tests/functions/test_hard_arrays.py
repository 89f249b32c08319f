"""Values on which ranking metrics are known to go wrong."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import UndefinedMetricWarning

import rocsweep
from rocsweep import average_precision_score, ks_score, roc_auc_score

Y, S = [0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]
FUNCTIONS = [
    *(roc_auc_score, average_precision_score, ks_score, rocsweep.roc_curve, rocsweep.det_curve),
    *(rocsweep.precision_recall_curve, rocsweep.confusion_matrix_at_thresholds),
]


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("argument", ["y_true", "y_score", "sample_weight"])
@pytest.mark.parametrize(("size", "row"), [(4, 0), (4, 2), (300_000, 170_001)])
def test_bad_values_name_their_argument_and_first_row(function, argument, size, row):
    for bad, word in [(np.nan, "missing"), (-np.nan, "missing"), (-np.inf, "infinite")]:
        columns = {
            "y_true": np.arange(size) % 2.0,
            "y_score": np.linspace(0, 1, size, dtype="f4"),
            "sample_weight": np.ones(size) if argument == "sample_weight" else None,
        }
        columns[argument][[row, -1]] = bad
        with pytest.raises(ValueError, match=f"{argument}, row {row}: .*{word}"):
            function(**columns)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_refusals(function):
    with pytest.raises(ValueError, match="y_true has 4, y_score has 3"):
        function(np.array(Y), np.array(S[:3]))
    with pytest.raises(ValueError, match="sample_weight has 3"):
        function(np.array(Y), np.array(S), sample_weight=np.ones(3))
    with pytest.raises(ValueError, match="no rows"):
        function(np.array([]), np.array([]))
    with pytest.raises(ValueError, match=r"y_score\[:, 1\]"):
        function(Y, np.c_[S, S])
    with pytest.raises(ValueError, match=r"sample_weight, row 1: .* negative"):
        function(Y, S, sample_weight=[1, -1, 1, 2])
    with pytest.raises(ValueError, match="zero in every row"):
        function(Y, S, sample_weight=[0, 0, 0, 0])
    with pytest.raises(ValueError, match=r"y_true, row 2: .* 0, 1, 2"):
        function([0, 1, 2, 1], S)


@pytest.mark.parametrize("function", [roc_auc_score, ks_score, rocsweep.roc_curve])
def test_a_third_label_in_the_last_of_ten_million_rows(function):
    labels = np.zeros(10_000_000, np.int8)
    labels[1::2], labels[-1] = 1, 2
    with pytest.raises(ValueError, match=r"y_true, row 9999999: .* 0, 1, 2"):
        function(labels, labels.astype("f4"))


@pytest.mark.parametrize("repeats", [1, 20_000])
@pytest.mark.parametrize("pair", [(1, 2), (-1, 1), (-1, 0), (0.0, 1.0), (3, 2**63), ("no", "yes")])
def test_the_greater_label_is_positive(pair, repeats):
    labels = np.array(pair * 2 * repeats)
    assert roc_auc_score(labels, np.tile(S, repeats)) == 0.75
    assert roc_auc_score(labels, np.tile(S, repeats), pos_label=pair[0]) == 0.25


def test_pos_label():
    labels = ["view", "click"] * 2
    assert roc_auc_score(labels, S, pos_label="click") == 0.75
    assert ks_score(labels, S, pos_label="click") == 0.5
    for function in (roc_auc_score, average_precision_score, ks_score):
        with pytest.raises(ValueError, match=r"'view', 'click'.* pos_label is 'clik'"):
            function(labels, S, pos_label="clik")
    with pytest.raises(ValueError, match=r"1, 2\. Name the positive one with pos_label"):
        ks_score(np.array([1, 2, 1, 2]), np.array(S))


def test_lists_as_labels():
    with pytest.raises(ValueError, match="y_true must hold a single number or text a row"):
        roc_auc_score(pd.Series([[0], [1], [0], [1]]), S)


def test_swapped_arguments():
    with pytest.raises(ValueError, match="Labels come first"):
        roc_auc_score(S, Y)


@pytest.mark.parametrize(
    ("labels", "scores", "expected"),
    [
        (Y, np.array(S) * 1e-60, 0.75),
        (Y, [41, 42, 43, 44], 0.75),
        ([0, 1], np.array([2**53, 2**53 + 1]), 1),
        ([0, 1], [0.5, np.nextafter(0.5, 1)], 1),
        (Y, [-0.0, 0.0, -0.0, 0.0], 0.5),
        (Y, np.float16([-0.0, 0.0, -0.0, 0.0]), 0.5),
        (Y, [7, 7, 7, 7], 0.5),
    ],
)
def test_close_scores(labels, scores, expected):
    assert roc_auc_score(labels, scores) == expected


def test_ties():
    labels, scores = [1, 0, 1, 0, 0], [0.9, 0.9, 0.4, 0.4, 0.1]
    assert roc_auc_score(labels, scores) == 2 / 3
    assert average_precision_score(labels, scores) == pytest.approx(0.5, abs=1e-15)
    assert ks_score(labels, scores) == pytest.approx(1 / 3, abs=1e-15)
    assert roc_auc_score(labels, scores, max_fpr=0.5) == pytest.approx(7 / 12, abs=1e-15)


def test_a_zero_weight_is_an_absent_row():
    assert average_precision_score(Y, S, sample_weight=[1, 1, 1, 0]) == 0.5
    assert 0.4 not in rocsweep.roc_curve(Y, S, sample_weight=[1, 1, 1, 0])[2]


@pytest.mark.parametrize("weight", [1e-300, 1e-200, 1e200, 1e300])
def test_the_scale_of_weights_does_not_matter(weight):
    options = {"sample_weight": [weight] * 4}
    assert roc_auc_score(Y, S, **options) == pytest.approx(0.75, abs=1e-15)
    assert average_precision_score(Y, S, **options) == pytest.approx(5 / 6, abs=1e-15)
    assert ks_score(Y, S, **options) == pytest.approx(0.5, abs=1e-15)
    assert roc_auc_score(Y, S, max_fpr=0.5, **options) == pytest.approx(2 / 3, abs=1e-15)
    assert rocsweep.roc_curve(Y, S, **options)[1] == pytest.approx([0, 0.5, 0.5, 1, 1])


@pytest.mark.parametrize(("weight", "cause"), [(5e-324, "zero"), (1e308, "rescale the weights")])
def test_totals_that_float64_cannot_hold_are_refused(weight, cause):
    with pytest.raises(ValueError, match=cause):
        roc_auc_score(Y, S, sample_weight=[weight] * 4)


@pytest.mark.parametrize("size", [7, 100, 5_000, 300_000])
def test_a_perfect_ranking_is_exactly_one_under_any_weights(size):
    rng = np.random.default_rng(size)
    scores = rng.permutation(size) / size
    for _ in range(5):
        rows = {"y_true": scores > 0.6, "y_score": scores}
        rows["sample_weight"] = rng.lognormal(sigma=4, size=size)
        assert roc_auc_score(**rows) == average_precision_score(**rows) == ks_score(**rows) == 1
        assert roc_auc_score(**rows, max_fpr=0.3) == 1


def test_float32_weights_are_summed_in_float64():
    weights = np.float32([2**24, 1, 1, 1])
    value = roc_auc_score([1, 1, 0, 1], S[::-1], sample_weight=weights)
    assert value == pytest.approx(16777217 / 16777218, abs=1e-15)


@pytest.mark.parametrize("function", [roc_auc_score, ks_score])
@pytest.mark.parametrize("labels", [[1], [0], [1, 1, 1], [0, 0, 0]])
def test_one_class_warns_at_the_callers_line(function, labels):
    with pytest.warns(UndefinedMetricWarning, match="one class") as caught:
        assert np.isnan(function(np.array(labels), np.arange(len(labels))))
    assert caught[0].filename == __file__


def test_series_in_another_order_pair_by_position_with_a_warning():
    labels = pd.Series(Y)
    with pytest.warns(UserWarning, match="another order"):
        assert roc_auc_score(labels, pd.Series(S, index=[3, 2, 1, 0])) == 0.75
    assert roc_auc_score(labels, pd.Series(S, index=[7, 5, 6, 4])) == 0.75
    assert roc_auc_score(labels, pd.Series(S, index=pd.MultiIndex.from_arrays([Y, Y]))) == 0.75


def test_errors_cross_process_boundaries():
    with pytest.raises(ValueError, match="row 1") as caught:
        roc_auc_score(Y, [0, None, 1, 2])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.argument, copy.row) == (str(caught.value), "y_score", 1)
