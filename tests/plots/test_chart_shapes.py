"""What is drawn is true, and can be read."""

import numpy as np
import pytest
from chart_samples import (
    CHARTS,
    across,
    clicks,
    comparison,
    drawn,
    legend_texts,
    line_named,
    marks,
    report,
    sigmoid,
)
from numpy.testing import assert_allclose
from sklearn import metrics, model_selection
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

import rocsweep
from rocsweep import plot

LABELS, LOGITS = clicks()
TIED = sigmoid(LOGITS).round(1)
MASKED = np.where(np.abs(LOGITS) > 2, np.sign(LOGITS) * np.finfo(float).max, LOGITS)


def area(x, y):
    return np.sum(np.diff(x) * (y[1:] + y[:-1]) / 2)


def test_roc_encloses_the_auc_that_its_legend_gives():
    ax = plot.roc({"tied": rocsweep.evaluate(LABELS, TIED)})
    expected = metrics.roc_auc_score(LABELS, TIED)
    assert area(*drawn(line_named(ax, "tied"))) == pytest.approx(expected)
    assert legend_texts(ax) == [f"tied: AUC {expected:.4f}", "Chance"]
    assert_allclose(drawn(line_named(ax, "Chance")), [[0, 1], [0, 1]])


def test_pr_steps_enclose_the_average_precision():
    result = rocsweep.evaluate(LABELS, TIED)
    ax = plot.pr(result)
    expected = metrics.average_precision_score(LABELS, TIED)
    assert area(*drawn(line_named(ax, "AP"))) == pytest.approx(expected)
    flagged = result.best_f1_threshold <= TIED
    best = metrics.recall_score(LABELS, flagged), metrics.precision_score(LABELS, flagged)
    assert_allclose(marks(ax, "o"), [best])
    assert_allclose(marks(ax, "D"), [[result.break_even] * 2])
    assert_allclose(line_named(ax, "Prevalence").get_ydata(), LABELS.mean())


@pytest.mark.parametrize("lower_is_positive", [False, True])
def test_ks_steps_give_the_rates_between_thresholds(lower_is_positive):
    sign = -1 if lower_is_positive else 1
    points = 600 + sign * 20 * np.round(LOGITS).astype(int)
    result = rocsweep.evaluate(LABELS, points, lower_is_positive=lower_is_positive)
    ax = plot.ks(result)

    def rates(threshold):
        flagged = sign * points >= sign * threshold
        return flagged[~LABELS].mean(), flagged[LABELS].mean()

    for which, name in enumerate(["False positive", "True positive"]):
        x, y = drawn(line_named(ax, name))
        level = np.flatnonzero(np.diff(x))
        assert len(level) > 8
        for at in level:
            assert y[at] == y[at + 1] == pytest.approx(rates((x[at] + x[at + 1]) / 2)[which])
    threshold = result.ks_threshold
    assert_allclose(marks(ax, "o"), [[threshold, rate] for rate in rates(threshold)])
    assert [text.get_text() for text in ax.texts] == [f"KS {result.ks:.4f} at {threshold}"]
    assert ("below" in ax.get_xlabel()) == lower_is_positive


def test_gains_and_lift_agree_with_counting():
    result = rocsweep.evaluate(LABELS, TIED)
    gains = drawn(line_named(plot.gains(result), "top 10%"))
    lift = drawn(line_named(plot.lift(result), "top 10%"))
    for threshold in (0.1, 0.4, 0.7):
        flagged = threshold <= TIED
        assert np.interp(flagged.mean(), *gains) == pytest.approx(flagged[LABELS].mean())
        expected = LABELS[flagged].mean() / LABELS.mean()
        assert np.interp(flagged.mean(), *lift) == pytest.approx(expected)


def test_calibration_draws_the_deciles_and_refuses_logits():
    order = np.argsort(-LOGITS).reshape(10, -1)
    expected = sigmoid(LOGITS)[order].mean(axis=1), LABELS[order].mean(axis=1)
    assert_allclose(drawn(line_named(plot.calibration(report()), "PCOC")), expected)

    logits = rocsweep.evaluate(LABELS, LOGITS)
    with pytest.raises(ValueError, match="needs probabilities"):
        plot.calibration(logits)
    assert "raw: not probabilities" in legend_texts(
        plot.calibration({"p": report(), "raw": logits})
    )


RARE_LABELS, RARE_LOGITS = clicks(500_000, shift=-10.3)
CROWDED = {
    "one in 10,000": (RARE_LABELS, sigmoid(RARE_LOGITS)),
    "with exact zeros": (RARE_LABELS, np.where(RARE_LOGITS < -12, 0, sigmoid(RARE_LOGITS))),
    "saturated": (LABELS, sigmoid(5 * (LOGITS + 1))),
    "a far outlier": (LABELS, np.r_[1e12, LOGITS[1:]]),
    "heavy tails": (LABELS, np.sinh(3 * LOGITS)),
}


@pytest.mark.parametrize("case", CROWDED)
def test_crowded_scores_spread_over_the_ks_chart(case):
    labels, scores = CROWDED[case]
    result = rocsweep.evaluate(labels, scores)
    ax = plot.ks(result)
    ax.figure.canvas.draw()
    low, high = across(ax, np.quantile(scores, [0.25, 0.75]))
    assert high - low > 0.1
    assert 0 < across(ax, [result.ks_threshold])[0] < 1


def test_rare_positives_leave_the_floor_of_the_pr_and_calibration_charts():
    result = rocsweep.evaluate(*CROWDED["one in 10,000"])
    ax = plot.pr(result)
    height = (ax.transScale + ax.transLimits).transform([0, RARE_LABELS.mean()])[1]
    assert 0.04 < height < 0.5
    ax = plot.calibration(result)
    assert np.diff(np.sort(across(ax, result.calibration["mean_score"]))).min() > 0.02


def test_a_long_curve_draws_few_points_within_its_bound_and_keeps_the_optima():
    labels, logits = clicks(1_000_000)
    result = rocsweep.evaluate(labels, logits)
    x, y = drawn(line_named(plot.roc(result), "AUC"))
    assert len(x) < 10_000
    fpr, tpr, _ = rocsweep.roc_curve(labels, logits, drop_intermediate=False)
    assert np.abs(np.interp(fpr + tpr, x + y, y) - tpr).max() <= result.curve.rate_error < 0.002
    assert np.ptp(marks(plot.ks(result), "o")[:, 1]) == pytest.approx(result.ks, abs=1e-14)
    ((recall, precision),) = marks(plot.pr(result), "o")
    assert 2 / (1 / recall + 1 / precision) == pytest.approx(result.best_f1, abs=1e-14)


@pytest.mark.parametrize(
    "scores",
    [np.full(4_000, 0.5), np.zeros(4_000), LABELS, ~LABELS, sigmoid(LOGITS) * 1e-200, MASKED],
    ids=["constant", "zero", "perfect", "reversed", "tiny", "masked"],
)
def test_degenerate_scores_draw_without_a_warning(scores):
    result = rocsweep.evaluate(LABELS, scores)
    for name in CHARTS if result.calibration else ["ks"]:
        ax = getattr(plot, name)(result)
        ax.figure.draw_without_rendering()
        assert np.isfinite(ax.axis()).all()


def test_a_comparison_shows_its_differences():
    result = comparison(group=np.arange(4_000) % 50, by=np.arange(4_000) % 3)
    (d,) = result.differences
    assert f"({d.auc_difference:+.4f}, p " in legend_texts(plot.roc(result))[1]
    ax = plot.differences(result)
    assert_allclose(marks(ax, "o"), [[d.auc_difference, 0], [d.gauc_difference, 1]])
    assert_allclose(ax.lines[0].get_xdata(), [d.low, d.high])

    *_, by_slice, differences_by_slice = plot.overview(result).axes
    aucs = [part.auc for model in result.reports.values() for part in model.slices.values()]
    assert_allclose(marks(by_slice, "o")[:, 0], aucs)
    expected = [part.auc_difference for part in d.slices.values()]
    assert_allclose(marks(differences_by_slice, "o")[:, 0], expected)


@pytest.mark.parametrize("scoring", ["roc_auc", "accuracy"])
def test_learning_curve_is_scikit_learns_with_a_band_of_one_deviation(scoring):
    data = GaussianNB(), *make_classification(300, random_state=0)
    options = {"scoring": scoring, "cv": 3, "train_sizes": [0.3, 0.6, 1.0]}
    ax = plot.learning_curve(*data, **options)
    sizes, *parts = model_selection.learning_curve(*data, **options)
    for name, scores, band in zip(["Training", "Cross"], parts, ax.collections, strict=True):
        mean, deviation = scores.mean(axis=1), scores.std(axis=1)
        assert_allclose(drawn(line_named(ax, name)), [sizes, mean])
        edges = np.unique(band.get_paths()[0].vertices[:, 1])
        assert_allclose(edges, np.unique([mean - deviation, mean + deviation]))
