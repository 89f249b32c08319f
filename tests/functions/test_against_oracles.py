"""Type by pattern by size, against counting done the slow way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.stats import ks_2samp

import rocsweep
from oracles import PATTERNS, SCORE_TYPES, all_pairs_auc, counts, metrics_of, sample

SIZES = [2, 3, 5, *(2**power + step for power in range(4, 21) for step in (-1, 0, 1)), 1_200_000]
SCALARS = (rocsweep.roc_auc_score, rocsweep.average_precision_score, rocsweep.ks_score)


def check(labels, scores, weights=None):
    thresholds, tp, fp = counts(labels, scores, weights)
    values = [metric(labels, scores, sample_weight=weights) for metric in SCALARS]
    assert values == pytest.approx(metrics_of(tp, fp), abs=1e-12, rel=0)
    _, our_fp, _, our_tp, our_thresholds = rocsweep.confusion_matrix_at_thresholds(
        labels, scores, sample_weight=weights
    )
    assert our_thresholds.dtype == scores.dtype
    assert np.array_equal(our_thresholds, thresholds)
    tolerance = 0 if weights is None else 1e-12
    for ours, exact in ((our_tp, tp.astype(float)), (our_fp, fp.astype(float))):
        assert abs(ours - exact).max() <= tolerance * exact[-1]


def weights_for(labels):
    """Fractions and zeros, with some weight left in each class."""
    weights = np.random.default_rng(len(labels)).exponential(size=len(labels))
    weights[weights < 0.1] = 0
    weights[[labels.argmax(), labels.argmin()]] = 1.5
    return weights


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("dtype", SCORE_TYPES)
def test_every_type_and_pattern(dtype, pattern):
    for size in (37, 1_500, 20_000):
        labels, scores = sample(pattern, dtype, size)
        check(labels, scores)
        check(labels, scores, weights_for(labels))


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_every_pattern_with_a_rare_class(dtype, pattern):
    labels, scores = sample(pattern, dtype, 70_000)
    rare = labels.astype(bool) & (np.random.default_rng(0).random(len(labels)) < 0.1)
    for labels in (rare, ~rare):
        check(labels, scores)
        check(labels, scores, weights_for(labels))


@pytest.mark.parametrize("rows_per_group", [2, 17, 200, 3_000])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_group_auc_is_the_mean_of_the_groups_own(dtype, rows_per_group):
    rng = np.random.default_rng(rows_per_group)
    groups = rng.integers(0, 9_000 // rows_per_group, 9_000)
    labels = rng.random(len(groups)) < rng.random(len(groups))[groups]
    scores = (labels + rng.standard_normal(len(groups))).round(1).astype(dtype)
    members = (groups == group for group in np.unique(groups))
    usable = [rows for rows in members if 0 < labels[rows].mean() < 1]
    pairs = (scores[rows & labels, None] - scores[rows & ~labels] for rows in usable)
    expected = np.mean([(np.sign(leads) + 1).mean(dtype=float) / 2 for leads in pairs])
    found = rocsweep.group_auc_score(labels, scores, groups, weighting="uniform")
    assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("size", SIZES)
def test_sizes_around_powers_of_two(size):
    check(*sample("clicks", "float32", size))
    labels, scores = sample("balanced", "float64", size)
    check(labels.astype(np.int64), scores, weights_for(labels) if size % 2 == 0 else None)


@pytest.mark.parametrize("turn", range(len(PATTERNS)))
def test_every_pattern_on_several_threads(turn):
    for dtype in ("float32", "float64", SCORE_TYPES[turn]):
        labels, scores = sample(PATTERNS[turn], dtype, 300_000)
        check(labels, scores, weights_for(labels) if dtype == "float64" and turn % 2 else None)


@st.composite
def small_inputs(draw):
    dtype = np.dtype(draw(st.sampled_from(SCORE_TYPES)))
    finite = {"allow_nan": False, "allow_infinity": False} if dtype.kind == "f" else {}
    labels = draw(st.permutations([True, False, *draw(st.lists(st.booleans(), max_size=20))]))
    scores = draw(arrays.arrays(dtype, len(labels), elements=arrays.from_dtype(dtype, **finite)))
    return np.array(labels), scores


@given(small_inputs())
def test_auc_is_the_share_of_pairs_in_order(rows):
    labels, scores = rows
    assert rocsweep.roc_auc_score(labels, scores) == all_pairs_auc(labels, scores.tolist())


@given(small_inputs(), st.data())
def test_weighted_auc_is_the_weighted_share_of_pairs(rows, data):
    labels, scores = rows
    weights = data.draw(st.lists(st.floats(1e-9, 1e9), min_size=len(labels), max_size=len(labels)))
    value = rocsweep.roc_auc_score(labels, scores, sample_weight=weights)
    assert value == pytest.approx(all_pairs_auc(labels, scores.tolist(), weights), abs=1e-12)
    assert 0 <= value <= 1


@pytest.mark.parametrize("pattern", ["clicks", "rounded", "separated", "constant"])
@pytest.mark.parametrize("sign", [1, -1])
def test_ks_is_the_two_sample_statistic(pattern, sign):
    labels, scores = sample(pattern, "float64", 3_000)
    expected = ks_2samp(scores[labels], scores[~labels], method="asymp").statistic
    assert rocsweep.ks_score(labels, sign * scores) == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("size", [900, 400_000])
@pytest.mark.parametrize("pattern", ["clicks", "rounded"])
def test_row_order_changes_no_bit(pattern, size):
    labels, scores = sample(pattern, "float32", size)
    order = np.random.default_rng(1).permutation(size)
    for metric in (rocsweep.roc_auc_score, rocsweep.ks_score):
        assert metric(labels, scores) == metric(labels[order], scores[order])


def test_whole_weights_are_repeated_rows():
    labels, scores = sample("rounded", "float32", 5_000)
    times = np.random.default_rng(2).integers(4, size=len(labels))
    for metric in SCALARS:
        repeated = metric(labels.repeat(times), scores.repeat(times))
        assert metric(labels, scores, sample_weight=times) == pytest.approx(repeated, abs=1e-12)
