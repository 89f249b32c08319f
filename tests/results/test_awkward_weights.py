"""Weights whose rounding, or whose range of sizes, could spoil a figure."""

import math

import numpy as np
import pytest

from rocsweep import Sweep, evaluate, group_auc_score, ks_score, roc_auc_score


def test_questions_between_updates_do_not_make_the_state_drift():
    rng = np.random.default_rng(0)
    scores = np.where(rng.random((400, 300)) < 0.5, 1.0, rng.random((400, 300)).round(3))
    labels, weights = rng.random((400, 300)) < 0.9, np.full((400, 300), 0.1)
    sweep = Sweep()
    for y, s, w in zip(labels, scores, weights, strict=True):
        assert sweep.update(y, s, sample_weight=w).best("precision", min_recall=1).recall == 1
    whole = evaluate(labels.ravel(), scores.ravel(), sample_weight=weights.ravel())
    assert sweep.report().ks == pytest.approx(whole.ks, abs=1e-14)


def test_full_recall_is_reachable_after_a_heavy_row():
    weights = np.append(np.full(1024, 0.23), 4096)
    sweep = Sweep(np.arange(1025) > 0, np.arange(1025), sample_weight=weights)
    assert sweep.best("precision", min_recall=1).threshold == 1


def test_weights_that_decay_to_nothing():
    rng, rows = np.random.default_rng(0), 200_000
    labels, scores = rng.random(rows) < 0.5, rng.random(rows)
    weights = np.exp(-0.0054 * np.arange(rows)[::-1])
    expected = pytest.approx(roc_auc_score(labels, scores, sample_weight=weights), abs=1e-12)
    assert Sweep(labels, scores, sample_weight=weights).report().auc == expected
    assert group_auc_score(labels, scores, np.zeros(rows, int), sample_weight=weights) == expected
    by_age = evaluate(labels, scores, sample_weight=weights, by=np.arange(rows) // 5000)
    assert by_age.auc == expected
    assert by_age.slices[0].auc is None


@pytest.mark.parametrize("heavy", [1e9, 1e12, 1e17])
def test_a_light_row_after_a_heavy_one_keeps_its_weight(heavy):
    sweep = Sweep([1, 1, 0, 0], [0.9, 0.5, 0.4, 0.3], sample_weight=[heavy, 0.3, 0.3, 0.3])
    assert sweep.gains()["positives"][1] == 0.3


@pytest.mark.parametrize("weight", [0.01, 0.1, 0.23, math.pi])
def test_a_perfect_ranking_is_exactly_one(weight):
    labels, scores, weights = np.arange(2000) >= 1000, np.arange(2000), np.full(2000, weight)
    report = evaluate(labels, scores, sample_weight=weights, group=scores % 3)
    assert (report.ks, report.best_f1, report.gauc) == (1, 1, 1)
    assert ks_score(labels, scores, sample_weight=weights) == 1


def test_a_faint_group_still_counts():
    weights = [1, 1, 1e-170, 1e-170]
    options = {"weighting": "uniform", "sample_weight": weights}
    assert group_auc_score([0, 1, 1, 0], [0.1, 0.2, 0.1, 0.2], [1, 1, 2, 2], **options) == 0.5
