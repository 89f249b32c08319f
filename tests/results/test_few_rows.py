"""What intervals and tests promise on any one sample, however small."""

import itertools
import math

import numpy as np
import pytest

from rocsweep import compare, evaluate
from rocsweep._results._uncertainty import FEWEST_UNITS, Evidence, effective_rows, mean_test

LEVELS = [1e-6, 0.5, 0.9, 0.95, 0.99, 1 - 1e-12]


def labels(positives, negatives):
    return np.arange(positives + negatives) < positives


def samples():
    """Labels, scores and options, from reversed to separated, with ties, weights and groups."""
    rng = np.random.default_rng(0)
    sizes = [(2, 3), (10, 50), (40, 15), (900, 900), (3000, 3000)]
    for size, shift, tied in itertools.product(sizes, [-2, 0, 1, 4, 50], [False, True]):
        y = labels(*size)
        scores = rng.normal(shift * y, 1)
        scores = scores.round() if tied else scores
        yield y, scores, {}
        yield y, scores, {"sample_weight": rng.lognormal(0, 2, len(y))}
        yield y, scores, {"group": np.arange(len(y)) % 3}


def difference(y, old, new, **options):
    return compare(y, {"old": old, "new": new}, **options).differences[0]


def random_difference(positives, negatives, gain=0.0, seed=0, **options):
    rng = np.random.default_rng(seed)
    y = labels(positives, negatives)
    return difference(y, rng.normal(y, 1), rng.normal((1 + gain) * y, 1), **options)


def normal_p(z):
    return math.erfc(abs(z) / math.sqrt(2))


def test_intervals_hold_the_auc_and_nest():
    for y, scores, options in samples():
        report = evaluate(y, scores, **options)
        lows, highs = zip(*map(report.auc_interval, LEVELS), strict=True)
        ends = [0, *lows[::-1], report.auc, *highs, 1]
        assert ends == sorted(ends)
        low, high = report.auc_interval()
        assert low < high


def test_intervals_mirror():
    for y, scores, options in samples():
        low, high = evaluate(y, scores, **options).auc_interval()
        for mirrored in evaluate(~y, scores, **options), evaluate(y, -scores, **options):
            assert mirrored.auc_interval() == pytest.approx((1 - high, 1 - low), abs=1e-9)


def test_separated_rows_get_an_interval_that_narrows_with_their_number():
    sizes = [(2, 3), (5, 5), (50, 50), (1000, 1000), (20_000, 20_000)]
    lows = [evaluate(y, y * 1.0).auc_interval()[0] for y in itertools.starmap(labels, sizes)]
    assert lows[0] < 0.55
    assert lows[1] < 0.75
    assert np.all(np.diff([*lows, 1]) > 0)


def test_one_misranked_pair_never_raises_the_lower_end():
    y = labels(10_000, 10_000)
    scores = -np.arange(len(y), dtype=float)
    separated = evaluate(y, scores).auc_interval()[0]
    scores[9_999] -= 1.5
    assert evaluate(y, scores).auc_interval()[0] <= separated


def test_wald_is_the_symmetric_interval():
    y = labels(12, 31)
    report = evaluate(y, np.random.default_rng(0).normal(y, 1))
    reach = 1.959963984540054 * report.auc_se
    assert report.auc_interval(method="wald") == pytest.approx(
        (report.auc - reach, report.auc + reach)
    )


@pytest.mark.parametrize(
    "option", [{"level": 0}, {"level": 95}, {"level": math.nan}, {"method": "exact"}]
)
def test_a_bad_level_or_method_is_refused(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        evaluate([0, 0, 1, 1], [1, 3, 2, 4]).auc_interval(**option)


@pytest.mark.parametrize(
    ("variance", "expected"),
    [(1, (100, 400)), (8, (25, 100)), (200, (10, 20)), (math.nan, (100, 400))],
)
def test_effective_rows_lie_between_the_clusters_and_the_rows(variance, expected):
    assert effective_rows(Evidence((100, 400), (1.5, 0.5), (10, 20), variance)) == expected


def test_five_separated_rows_get_a_wide_interval_and_no_test():
    y = labels(2, 3)
    found = difference(y, np.zeros(5), y * 1.0)
    assert (found.auc_difference, found.se, found.z, found.p_value) == (0.5, 0, None, None)
    assert found.low <= 0 < 0.5 < found.high <= 1


@pytest.mark.parametrize(
    ("size", "options"),
    [
        ((FEWEST_UNITS - 1, 500), {}),
        ((500, FEWEST_UNITS - 1), {}),
        ((100, 100), {"sample_weight": np.where(np.arange(200) < 3, 1000, 1)}),
        ((90, 90), {"group": np.arange(180) % (FEWEST_UNITS - 1)}),
    ],
)
def test_too_few_rows_or_groups_get_no_test(size, options):
    found = random_difference(*size, gain=3, **options)
    assert (found.z, found.p_value, found.gauc_z, found.gauc_p_value) == (None,) * 4
    assert -1 <= found.low <= 0 < found.auc_difference < found.high <= 1


@pytest.mark.parametrize("weight", [1, 0.1, 0.7, 1 / 3])
def test_the_fewest_rows_get_a_test_at_any_equal_weight(weight):
    weights = np.full(2 * FEWEST_UNITS, weight)
    assert random_difference(FEWEST_UNITS, FEWEST_UNITS, sample_weight=weights).p_value > 0


def test_12_and_31_rows_get_the_normal_p_value_unless_it_is_small():
    found = [random_difference(12, 31, gain=0.5, seed=seed) for seed in range(100)]
    large = [each for each in found if normal_p(each.z) > 0.22]
    assert 20 < len(large) < 80
    for each in found:
        assert each.z == each.auc_difference / each.se
        if each in large:
            assert each.p_value == pytest.approx(normal_p(each.z), abs=1e-12)
        else:
            assert each.p_value >= normal_p(each.z) - 1e-12


def test_41_and_72_rows_get_the_normal_interval():
    found = random_difference(41, 72)
    assert found.high - found.low == pytest.approx(2 * 1.959963984540054 * found.se, abs=1e-12)


@pytest.mark.parametrize("units", [10, 12.5, 30, 70, 80, 1e9])
def test_p_falls_with_z_and_agrees_with_the_interval(units):
    tests = [mean_test(z / 100, 0.01, units) for z in np.linspace(0, 8, 2001)]
    assert np.all(np.diff([test.p_value for test in tests]) < 0)
    assert all((test.low > 0) == (test.p_value < 0.05) for test in tests)


def test_a_difference_without_spread_gets_no_p_value():
    y = labels(200, 200)
    found = difference(y, np.zeros(400), y * 1.0, group=np.arange(400) % 50)
    assert (found.p_value, found.gauc_p_value) == (None, None)
    assert 0 < found.low < 0.5 < found.high
    assert 0 < found.gauc_low < 0.5 < found.gauc_high


def test_identical_rankings_do_not_differ():
    y = labels(20, 20)
    scores = np.random.default_rng(0).normal(y, 1)
    found = difference(y, scores, 2 * scores)
    assert (found.low, found.high, found.z, found.p_value) == (0, 0, 0, 1)


def test_two_models_that_both_separate_the_rows_may_still_differ():
    y = labels(20, 20)
    found = difference(y, y * 1.0, -np.arange(40.0))
    assert (found.z, found.p_value) == (0, 1)
    assert found.low < -0.01 < 0.01 < found.high
