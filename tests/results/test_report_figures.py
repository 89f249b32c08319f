import math

import numpy as np
import pytest
from hypothesis import given, settings
from results_oracle import cases, check_report, check_same

import rocsweep
from rocsweep import Sweep, evaluate

Y = [0, 1, 0, 1]
S = [0.1, 0.2, 0.3, 0.4]


@given(cases())
@settings(max_examples=150)
def test_every_figure_matches_the_oracle(case):
    oracle = case.oracle()
    for report in (
        evaluate(case.y, case.scores, **case.options),
        Sweep(case.y, case.scores, **case.options).report(),
    ):
        assert report.rows == len(case.y)
        check_report(report, oracle)


def test_ties_by_hand():
    report = evaluate([1, 0, 1, 0, 0], [0.9, 0.9, 0.4, 0.4, 0.1])
    assert (report.auc, report.average_precision, report.ks) == (2 / 3, 0.5, 1 / 3)
    assert (report.ks_threshold, report.break_even) == (0.4, 0.5)


@pytest.mark.parametrize("scale", [1e-200, 3.0, 1e200])
def test_scaling_the_weights_changes_no_rate_and_no_standard_error(scale):
    rng = np.random.default_rng(0)
    y, scores, weights = rng.integers(0, 2, 200), rng.random(200), rng.random(200)
    for options in ({}, {"group": rng.integers(0, 20, 200)}):
        plain = evaluate(y, scores, sample_weight=weights, **options)
        scaled = evaluate(y, scores, sample_weight=weights * scale, **options)
        names = ["auc", "auc_se", "average_precision", "ks", "best_f1", "log_loss"]
        for name in names + ["gauc"] * len(options):
            assert getattr(scaled, name) == pytest.approx(getattr(plain, name), rel=1e-12), name
        assert scaled.gains["cum_lift"] == pytest.approx(plain.gains["cum_lift"])


def test_a_perfect_ranking_has_an_auc_of_exactly_one_under_any_weights():
    weights = np.random.default_rng(1).lognormal(0, 3, 1000)
    report = evaluate(np.arange(1000) >= 700, np.arange(1000), sample_weight=weights)
    assert (report.auc, report.gini, report.ks) == (1, 1, 1)
    assert report.auc_interval(method="wald") == pytest.approx((1, 1), abs=1e-7)


@pytest.mark.parametrize(
    ("caught", "band"),
    [
        (19, "none"),
        (20, "fair"),
        (30, "fair"),
        (31, "strong"),
        (50, "strong"),
        (51, "very strong"),
        (75, "very strong"),
        (76, "suspect a leak"),
    ],
)
def test_ks_bands(caught, band):
    rows = {"y_true": [caught, 100 - caught], "y_score": [1, 0], "trials": [caught, 200 - caught]}
    rows["counts"] = [10, 10]
    assert evaluate(**rows).ks_band == band
    assert evaluate(**rows, lower_is_positive=True).ks_band == "reversed"


def test_integer_scores_keep_every_digit():
    big = 2**53
    report = evaluate([0, 0, 1, 1], np.array([big, big, big + 1, big + 3]))
    assert (report.auc, report.ks_threshold) == (1, big + 1)
    assert report.gains.edges == (big + 3, big + 1)


def test_counts_past_32_bits_and_pairs_past_64_bits_are_exact():
    clicks, others = [2**40 + 1, 2**39 + 3, 7], [5, 2**41 + 11, 2**42 + 13]
    trials = [a + b for a, b in zip(clicks, others, strict=True)]
    twice_won = sum(c * (others[i] + 2 * sum(others[i + 1 :])) for i, c in enumerate(clicks))
    assert twice_won > 2**65
    report = evaluate(clicks, [0.9, 0.5, 0.1], trials=trials)
    assert (report.rows, report.positives, report.negatives) == (3, sum(clicks), sum(others))
    assert report.auc == twice_won / (2 * sum(clicks) * sum(others))


def test_merges_pass_32_bits_of_rows():
    sweep = Sweep(Y, S)
    for _ in range(33):
        sweep.merge(sweep)
    report = sweep.report()
    assert (report.rows, report.positives, report.auc, report.ks) == (2**35, 2**34, 0.75, 0.5)


def test_totals_that_a_float_cannot_count_are_refused():
    sweep = Sweep([2**51, 1], [0.9, 0.1], trials=[2**52, 2**51])
    before = sweep.report()
    with pytest.raises(ValueError, match=r"2\^53"):
        sweep.merge(sweep)
    assert sweep.report() == before


@pytest.mark.parametrize(("label", "reason"), [(0, "no positive rows"), (1, "no negative rows")])
def test_one_class_leaves_the_ranking_undefined_and_says_why(label, reason):
    with pytest.warns(UserWarning, match=reason):
        report = evaluate([label] * 4, S)
    assert (report.auc, report.ks, report.auc_interval(), report.reason) == (None,) * 3 + (reason,)
    assert report.brier == pytest.approx(np.mean((np.array(S) - label) ** 2))
    assert reason in str(report)


def test_one_positive_row_has_no_standard_error():
    with pytest.warns(UserWarning, match="no standard error") as caught:
        report = evaluate([0, 0, 1, 0], S)
    assert caught[0].filename == __file__
    assert report.auc == 2 / 3
    assert all(map(math.isnan, [report.auc_se, *report.auc_interval()]))


def test_the_interval_widens_with_its_level_and_stays_within_bounds():
    report = evaluate(Y * 50, S * 50)
    reach = 2.5758293035489004 * report.auc_se
    assert report.auc_interval(0.99, "wald") == pytest.approx((0.75 - reach, 0.75 + reach))
    assert evaluate(Y, S).auc_interval(method="wald")[1] == 1
    (low, high), (lower, higher) = report.auc_interval(), report.auc_interval(0.99)
    assert 0 < lower < low < 0.75 < high < higher < 1
    with pytest.raises(ValueError, match=r"such as 0\.95"):
        report.auc_interval(95)


@pytest.mark.parametrize("rate", [0.5, 0.002])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_thinned_curve_keeps_its_bound_and_its_marks(rate, weighted):
    rng = np.random.default_rng(2)
    y = rng.random(300_000) < rate
    scores = rng.normal(y, 1)
    scores[rng.random(len(y)) < 0.1] = 1.0
    weights = rng.lognormal(size=len(y)) if weighted else None
    report = evaluate(y, scores, sample_weight=weights)
    curve = report.curve
    assert len(curve) < 10_000
    assert curve.rate_error < 0.002
    assert {report.ks_threshold, report.best_f1_threshold} <= set(curve.thresholds)

    _, fp, _, tp, thresholds = rocsweep.confusion_matrix_at_thresholds(
        y, scores, sample_weight=weights
    )
    full = np.array([tp / tp[-1], fp / fp[-1], tp / (tp + fp)])
    kept = np.array([curve.tpr, curve.fpr, curve.precision])[:, 1:]
    before = np.searchsorted(-curve.thresholds[1:], -thresholds, side="right") - 1
    np.testing.assert_allclose(full[:, np.isin(thresholds, curve.thresholds)], kept, atol=1e-11)
    bound = np.array([[curve.rate_error], [curve.rate_error], [curve.precision_error]]) + 1e-11
    assert (abs(full - kept[:, before]) <= bound).all()


def test_unweighted_figures_are_the_same_bits_in_any_row_order():
    rng = np.random.default_rng(3)
    y = rng.random(200_000) < 0.1
    scores = rng.random(len(y), dtype=np.float32)
    first = evaluate(y, scores)
    for order in (rng.permutation(len(y)), np.argsort(scores)):
        other = evaluate(y[order], scores[order])
        assert (other.auc, other.ks, other.best_f1) == (first.auc, first.ks, first.best_f1)
        check_same(other.to_dict(), first.to_dict())


def test_a_report_is_frozen():
    with pytest.raises(AttributeError):
        evaluate(Y, S).auc = 1.0


@pytest.mark.parametrize("weights", [None, np.arange(1_000) % 3 / 2])
def test_ece_is_the_mean_gap_of_the_calibration_table(weights):
    rng = np.random.default_rng(0)
    scores = rng.random(1_000).round(2)
    report = evaluate(rng.random(1_000) < scores**2, scores, sample_weight=weights)
    table = report.calibration
    gaps = np.abs(np.subtract(table["mean_score"], table["positive_rate"]))
    assert report.ece == pytest.approx(np.average(gaps, weights=table["rows"]), abs=1e-12)
    assert evaluate([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]).ece == pytest.approx(0.45)
    assert "ece" in evaluate([0, 1, 0, 1], [1, 2, 3, 4]).to_dict()["absent"]
