"""Of many simulated samples, about 95% must have the true value inside their 95% interval.

A score is normal, and shifted for positives, so the true AUC has a closed form. `pytest -s` prints
the coverages. The cases with few rows are a part of benches/coverage.py.
"""

import math
import runpy
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import norm

from rocsweep import compare, evaluate

bench = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benches/coverage.py")))

SAMPLES = 2000
USERS, ROWS_EACH = 150, 12


def true_auc(shift, variance=1.0):
    return norm.cdf(shift / math.sqrt(2 * variance))


def independent(rng):
    y = rng.random(600) < 0.3
    return evaluate(y, rng.normal(y, 1)).auc_interval()


def trials(rng):
    impressions = rng.multinomial(2000, np.array([[8, 6, 4, 2], [1, 2, 3, 4]]).ravel() / 30)
    others, clicks = impressions.reshape(2, 4)
    return evaluate(clicks, np.arange(4), trials=others + clicks).auc_interval()


def sampling_weights(rng):
    """Rows are kept with a chance that depends on both class and score."""
    y = rng.random(4000) < 0.1
    scores = rng.normal(y, 1)
    chance = np.where(y, 1, 0.1) * np.where(scores > 0.5, 1, 0.3)
    kept = rng.random(len(y)) < chance
    return evaluate(y[kept], scores[kept], sample_weight=1 / chance[kept]).auc_interval()


def users(rng):
    """Users differ in their click rate, and in the level of their scores in each class."""
    user = np.repeat(np.arange(USERS), ROWS_EACH)
    y = rng.random(len(user)) < rng.beta(1, 2, USERS)[user]
    level = rng.normal(size=(USERS, 2))[user, y.astype(int)]
    return y, rng.normal(y + level, 1), user


def clustered(rng):
    y, scores, user = users(rng)
    return evaluate(y, scores, group=user).auc_interval()


def clusters_ignored(rng):
    return evaluate(*users(rng)[:2]).auc_interval()


def paired(rng):
    y = rng.random(600) < 0.3
    new = rng.normal(y, 1)
    [found] = compare(y, {"old": rng.normal(new, 0.5), "new": new}).differences
    return found.low, found.high


def grouped_difference(rng):
    y, new, user = users(rng)
    old = new + rng.normal(size=(USERS, 2))[user, y.astype(int)]
    return compare(y, {"old": old, "new": new}, group=user).differences[0]


def paired_clustered(rng):
    found = grouped_difference(rng)
    return found.low, found.high


def group_auc_difference(rng):
    found = grouped_difference(rng)
    return found.gauc_low, found.gauc_high


def coverage(interval, truth):
    rng = np.random.default_rng(0)
    low, high = np.transpose([interval(rng) for _ in range(SAMPLES)])
    share = np.mean((low <= truth) & (truth <= high))
    print(f"{interval.__name__}: {share:.1%}")
    return share


@pytest.mark.parametrize(
    ("interval", "truth"),
    [
        (independent, true_auc(1)),
        (trials, (1 * 4 + 2 * 11 + 3 * 16 + 4 * 19) / 200),
        (sampling_weights, true_auc(1)),
        (clustered, true_auc(1, 2)),
        (paired, true_auc(1) - true_auc(1, 1.25)),
        (paired_clustered, true_auc(1, 2) - true_auc(1, 3)),
        (group_auc_difference, true_auc(1, 2) - true_auc(1, 3)),
    ],
)
def test_intervals_cover_the_truth(interval, truth):
    # The simulation's own standard error is half a point, and one AUC's interval keeps a margin
    # of about a point at these sizes.
    margin = 0.01 if interval in (independent, trials, sampling_weights, clustered) else 0
    assert 0.935 <= coverage(interval, truth) <= 0.965 + margin


def test_clustered_rows_need_the_clustered_interval():
    assert coverage(clusters_ignored, true_auc(1, 2)) < 0.8


@pytest.mark.parametrize(
    "design",
    [
        "Independent rows",
        "Log-normal weights, sigma 1.5",
        "Groups of 4, correlation 0.5",
        "20 groups, correlation 0.3",
        "Five ratings",
    ],
)
@pytest.mark.parametrize(
    "cell", [(10, 10, 0.8), (10, 50, 0.98), (10, 500, 0.6), (30, 30, 0.95), (100, 500, 0.99)]
)
def test_few_rows_are_covered(design, cell):
    default, _ = bench.coverage(bench.DESIGNS[design], *cell, SAMPLES)
    assert 0.93 <= default <= 0.99


def test_a_few_large_groups_are_covered_at_any_number_of_rows():
    default, wald = bench.coverage(bench.DESIGNS["5 groups, uncorrelated"], 4000, 4000, 0.7, 500)
    assert wald < 0.92 < default < 0.99


def test_a_rare_flag_is_covered():
    default, wald = bench.coverage(bench.rare_flag, 20, 400, 0.6, SAMPLES)
    assert wald < 0.85
    assert default > 0.93


def test_positives_that_look_like_negatives_are_covered_no_less_than_by_wald():
    default, wald = np.transpose(
        [
            bench.coverage(bench.DESIGNS[f"{share} of positives like negatives"], *cell, SAMPLES)
            for share in ("10%", "30%")
            for cell in [(10, 100, 0.99), (30, 300, 0.95), (100, 100, 0.8), (300, 300, 0.95)]
        ]
    )
    assert np.all(default >= wald)
    assert default.mean() > 0.9


@pytest.mark.parametrize(
    ("spread", "auc"), [(0, 0.6), (0, 0.99), (0, 0.999), (1, 0.6), (1, 0.99), (0.5, 0.995)]
)
def test_many_rows_get_the_wald_interval(spread, auc):
    assert bench.gap_from_wald(partial(bench.weighted, spread=spread), auc, 10) < 0.01


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ((0.1, 0.6, 0.2), {}),
        ((0.2, 0.6, 0.2), {"spread": 1}),
        ((0.5, 0.6, 0.2), {"groups": 15}),
    ],
)
def test_equally_good_models_seldom_differ(cell, options):
    """Distant, weak models are the hardest case."""
    differences = bench.equal_models(*cell, 9000, **options)
    for name in ["p_value", "gauc_p_value"] if "groups" in options else ["p_value"]:
        given = bench.p_values(differences, name)
        assert len(given) > 4500
        assert 0.02 < np.mean(given < 0.05) <= 0.06
        assert np.mean(given < 1e-4) <= 3e-4
