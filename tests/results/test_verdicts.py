"""Words about the figures say only what the data support."""

import re
from collections import Counter

import numpy as np
import pytest

from rocsweep import Sweep, compare, evaluate


@pytest.mark.parametrize(("positives", "rows"), [(15, 515), (2_000, 24_000)])
def test_noise_is_in_no_ks_band(positives, rows):
    rng, y = np.random.default_rng(0), np.arange(rows) < positives
    bands = Counter(evaluate(y, rng.random(rows)).ks_band for _ in range(400))
    assert bands["none"] >= 0.94 * 400


def test_noise_that_users_share_is_in_no_ks_band():
    rng, user = np.random.default_rng(0), np.repeat(np.arange(300), 50)
    reports = (evaluate(user < 20, rng.random(300)[user], group=user) for _ in range(200))
    assert Counter(report.ks_band for report in reports)["none"] >= 0.9 * 200


def test_a_wide_gap_within_chance_is_explained():
    assert dict(evaluate([0, 1, 0, 1], [1, 2, 3, 4]).summary())["KS band"] == "none (within chance)"


def test_relative_improvement_needs_a_baseline_clearly_above_chance():
    rng, y = np.random.default_rng(0), np.arange(4_000) % 2
    good = rng.normal(y, 1)
    for baseline in [-good, *rng.random((50, len(y)))]:
        [found] = compare(y, {"old": baseline, "new": good}).differences
        assert found.relative_improvement is None
        assert "not clearly above 0.5" in found.to_dict()["absent"]["relative_improvement"]
    both = compare(y, {"old": rng.normal(y, 2), "new": good})
    [found], (old, new) = both.differences, both.reports.values()
    assert found.relative_improvement == pytest.approx((new.auc - 0.5) / (old.auc - 0.5) - 1)
    assert "AUC" in dict(found.summary())["Relative improvement"]


def clicks(rng, rows):
    odds = rng.normal(-4, 1, rows)
    return odds + rng.logistic(size=rows) > 0, odds


def verdicts(y, old, new):
    [found] = compare(y, {"old": old, "new": new}).differences
    return found.roc_dominance, found.pr_dominance


@pytest.mark.parametrize("rows", [2_000, 2_000_000])
@pytest.mark.parametrize("label", [False, True])
def test_one_row_gives_no_verdict(rows, label):
    y, old = clicks(np.random.default_rng(0), rows)
    new = old.copy()
    new[np.argmax(y == label)] = old.max() + 1
    assert verdicts(y, old, new) == ("equal", "equal")


def test_a_better_model_is_above_though_its_first_few_rows_are_not():
    rng, found = np.random.default_rng(0), Counter()
    for _ in range(20):
        y, odds = clicks(rng, 200_000)
        found[verdicts(y, odds + rng.normal(0, 0.6, len(y)), odds)] += 1
    assert found["model", "model"] >= 19


def test_equally_good_models_seldom_get_a_verdict():
    rng, found = np.random.default_rng(0), Counter()
    for _ in range(200):
        y, odds = clicks(rng, 10_000)
        found[verdicts(y, *odds + rng.normal(0, 0.6, (2, len(y))))] += 1
    assert found["equal", "equal"] >= 0.9 * 200


def test_a_loss_among_the_top_rows_shows_beside_a_higher_auc():
    rng = np.random.default_rng(0)
    y, odds = clicks(rng, 1_000_000)
    new = np.where(~y & (rng.random(len(y)) < 0.003), 10, odds)
    assert verdicts(y, odds + rng.normal(0, 0.6, len(y)), new)[1] == "cross"


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("score", [2 / 3, 1 / 3, 0.7, 0.99999986, 1e-9 / 3, 1234567.5])
def test_a_printed_threshold_flags_the_rows_that_it_stands_for(score, dtype, lower):
    edge = dtype(score)
    scores = np.repeat([edge, np.nextafter(edge, dtype(np.inf if lower else -np.inf))], 2)
    sweep = Sweep([1, 1, 0, 0], scores, lower_is_positive=lower)
    printed = float(re.split("[<>]= ", dict(sweep.report().summary())["KS"])[1])
    assert (sweep.at(printed).tp, sweep.at(printed).fp) == (2, 0)
    assert (scores <= printed if lower else scores >= printed).tolist() == [1, 1, 0, 0]


def test_a_handful_of_rows_names_no_winner_and_no_direction():
    rng, y = np.random.default_rng(0), np.arange(200) < 9
    assert verdicts(y, rng.normal(0 * y), rng.normal(5 * y)) == (None, None)
    assert evaluate([1, 1, 1, 0, 0], [0.1, 0.2, 0.3, 0.4, 0.5]).notes() == []
