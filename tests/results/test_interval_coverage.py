"""Of many simulated samples, about 95% must have the true value inside their 95% interval.

A score is normal, and shifted for positives, so the true AUC has a closed form. `pytest -s` prints
the coverages.
"""

import math

import numpy as np
import pytest
from scipy.stats import norm

from rocsweep import compare, evaluate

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
    # The simulation's own standard error is half a point.
    assert coverage(interval, truth) == pytest.approx(0.95, abs=0.015)


def test_clustered_rows_need_the_clustered_interval():
    assert coverage(clusters_ignored, true_auc(1, 2)) < 0.8
