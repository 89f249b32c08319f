"""How often the AUC's interval holds the truth, and how often a test finds a false difference.

`python benches/coverage.py [samples]` takes a few minutes with the default of 2,000 samples a cell.
Scores are normal, and shifted for positives, so every true AUC has a closed form.
"""

import itertools
import math
import sys
from functools import partial
from statistics import NormalDist

import numpy as np

import rocsweep

AUCS = (0.6, 0.8, 0.95, 0.99)
# These are (positives, negatives).
SIZES = ((10, 10), (10, 50), (10, 1000), (30, 30), (30, 900), (100, 100), (100, 1000), (300, 300))
LARGE_SIZES = ((100, 10_000), (300, 30_000))
SLICES, SLICE_ROWS = 9000, 110
ROWS_AT_ONCE = 2_000_000


def shift(auc):
    return math.sqrt(2) * NormalDist().inv_cdf(auc)


def noise(rng, y, group=None, correlation=0.0):
    """Standard normal, and correlated among a group's rows of one class."""
    own = rng.standard_normal(y.shape)
    if group is None:
        return own
    levels = rng.standard_normal((len(y), 2 * group.max() + 2))
    shared = np.take_along_axis(levels, 2 * group + y, axis=1)
    return math.sqrt(1 - correlation) * own + math.sqrt(correlation) * shared


# A design takes labels with a row for each sample, and gives scores, options and the true AUC.
def plain(rng, y, auc):
    return noise(rng, y) + shift(auc) * y, {}, auc


def weighted(rng, y, auc, spread):
    return plain(rng, y, auc)[0], {"sample_weight": rng.lognormal(0, spread, y.shape)}, auc


def clustered(rng, y, auc, correlation, groups=None):
    """The groups hold about four rows each, unless their number is given."""
    group = rng.integers(0, groups or y.shape[1] // 4, y.shape)
    return noise(rng, y, group, correlation) + shift(auc) * y, {"group": group}, auc


def hidden(rng, y, auc, share):
    """A share of the positives look exactly like negatives."""
    seen = y & (rng.random(y.shape) > share)
    return noise(rng, y) + shift(auc) * seen, {}, auc * (1 - share) + share / 2


def ratings(rng, y, auc):
    cuts = shift(auc) / 2 + np.array([-1.2, -0.4, 0.4, 1.2])
    others, positives = (
        np.diff([0, *map(NormalDist(mean).cdf, cuts), 1]) for mean in (0, shift(auc))
    )
    truth = positives @ (others.cumsum() - others / 2)
    return np.digitize(plain(rng, y, auc)[0], cuts).astype(float), {}, truth


def rare_flag(rng, y, auc):
    """The flag is on 1% of negatives, and on 6% to 26% of positives."""
    gap = (auc - 0.5) / 2
    return (rng.random(y.shape) < 0.01 + gap * y).astype(float), {}, 0.5 + gap / 2


DESIGNS = {
    "Independent rows": plain,
    "Log-normal weights, sigma 0.5": partial(weighted, spread=0.5),
    "Log-normal weights, sigma 1.5": partial(weighted, spread=1.5),
    "Groups of 4, uncorrelated": partial(clustered, correlation=0),
    "Groups of 4, correlation 0.5": partial(clustered, correlation=0.5),
    "20 groups, uncorrelated": partial(clustered, correlation=0, groups=20),
    "20 groups, correlation 0.3": partial(clustered, correlation=0.3, groups=20),
    "5 groups, uncorrelated": partial(clustered, correlation=0, groups=5),
    "5 groups, correlation 0.3": partial(clustered, correlation=0.3, groups=5),
    "10% of positives like negatives": partial(hidden, share=0.1),
    "30% of positives like negatives": partial(hidden, share=0.3),
    "Five ratings": ratings,
    "A rare flag": rare_flag,
}


def as_slices(y, options):
    """The options that make each sample a slice, so that one call evaluates them all."""
    sample = np.repeat(np.arange(len(y)), y.shape[1])
    flat = {name: column.ravel() for name, column in options.items()}
    if "group" in flat:
        flat["group"] = flat["group"] + sample * (flat["group"].max() + 1)
    return flat | {"by": sample}


def coverage(design, positives, negatives, auc, samples):
    """The shares of the default intervals and of Wald's that hold the true AUC."""
    rng = np.random.default_rng([positives, negatives, round(auc * 1000)])
    rows = positives + negatives
    batch = min(ROWS_AT_ONCE // rows, SLICES)
    held = []
    for start in range(0, samples, batch):
        y = np.tile(np.arange(rows) < positives, (min(batch, samples - start), 1))
        scores, options, truth = design(rng, y, auc)
        found = rocsweep.evaluate(y.ravel(), scores.ravel(), **as_slices(y, options))
        for report in found.slices.values():
            both = report.auc_interval(), report.auc_interval(method="wald")
            held.append([low <= truth <= high for low, high in both])
    return tuple(np.mean(held, axis=0))


def gap_from_wald(design, auc, samples, rows=10_000):
    """The largest distance between the two intervals' ends, as a share of Wald's width."""
    rng = np.random.default_rng(0)
    y = np.tile(np.arange(2 * rows) < rows, (samples, 1))
    scores, options, _ = design(rng, y, auc)
    found = rocsweep.evaluate(y.ravel(), scores.ravel(), **as_slices(y, options)).slices.values()
    default = np.array([report.auc_interval() for report in found])
    wald = np.array([report.auc_interval(method="wald") for report in found])
    return np.max(np.abs(default - wald) / np.diff(wald))


def equal_models(rate, auc, likeness, slices, spread=0.0, groups=None):
    """Each slice's `Difference` between two equally good models that correlate by `likeness`."""
    rng = np.random.default_rng([round(100 * value) for value in (rate, auc, likeness)])
    y = rng.random((slices, SLICE_ROWS)) < rate
    options = {}
    if spread:
        options["sample_weight"] = rng.lognormal(0, spread, y.shape)
    if groups:
        options["group"] = rng.integers(0, groups, y.shape)
    draw = partial(noise, rng, y, options.get("group"), 0.4)
    shared = shift(auc) * y + math.sqrt(likeness) * draw()
    scores = {name: (shared + math.sqrt(1 - likeness) * draw()).ravel() for name in ("old", "new")}
    [found] = rocsweep.compare(y.ravel(), scores, **as_slices(y, options)).differences
    return list(found.slices.values())


def p_values(differences, name="p_value"):
    """Those of the tests that were given."""
    return np.array([p for found in differences if (p := getattr(found, name)) is not None])


def header(*names):
    print("\n| " + " | ".join(names) + " |\n|---|" + "--:|" * (len(names) - 1))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def span(shares):
    return f"{min(shares):.1%} to {max(shares):.1%}"


def print_coverage(samples):
    header("Positives, negatives", *(f"AUC {auc}: default (Wald)" for auc in AUCS))
    for size in SIZES + LARGE_SIZES:
        cells = (coverage(plain, *size, auc, samples) for auc in AUCS)
        row("{:,}, {:,}".format(*size), *("{:.1%} ({:.1%})".format(*cell) for cell in cells))

    header("Scores", "Default", "Mean", "Wald", "Mean", "Least gain on Wald")
    for name, design in DESIGNS.items():
        cells = [coverage(design, *size, auc, samples) for size in SIZES for auc in AUCS]
        ours, wald = np.transpose(cells)
        gain = f"{min(ours - wald):+.1%}"
        row(name, span(ours), f"{ours.mean():.1%}", span(wald), f"{wald.mean():.1%}", gain)


def print_gaps():
    aucs = (0.6, 0.9, 0.99, 0.999)
    header("Largest gap from Wald, 10,000 rows of each class", *(f"AUC {auc}" for auc in aucs))
    for spread in (0, 0.5, 1, 1.5):
        design = partial(weighted, spread=spread) if spread else plain
        name = f"Log-normal weights, sigma {spread}" if spread else "Independent rows"
        row(name, *(f"{gap_from_wald(design, auc, 50):.1%}" for auc in aucs))


def print_false_alarms(slices):
    header("Test", "Tests given", "p < 0.05", "In the worst cell", "p < 0.0001, in 10,000")
    cases = {
        "Independent rows": {},
        "Log-normal weights, sigma 1": {"spread": 1},
        "15 groups": {"groups": 15},
        "40 groups": {"groups": 40},
    }
    grid = list(itertools.product((0.02, 0.1, 0.5), (0.6, 0.95), (0.2, 0.97)))
    for name, options in cases.items():
        tests = {name: "p_value"}
        if "groups" in options:
            tests[f"Group AUC, {name}"] = "gauc_p_value"
        cells = {label: [] for label in tests}
        for cell in grid:
            differences = equal_models(*cell, slices, **options)
            for label, field in tests.items():
                cells[label].append(p_values(differences, field))
        for label, found in cells.items():
            given = np.concatenate(found)
            # A cell with few tests has too noisy a rate to be called the worst.
            worst = max(np.mean(p < 0.05) for p in found if len(p) > slices / 10)
            rates = f"{np.mean(given < 0.05):.1%}", f"{worst:.1%}"
            row(label, f"{len(given):,}", *rates, f"{1e4 * np.mean(given < 1e-4):.1f}")


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print_coverage(count)
    print_gaps()
    print_false_alarms(SLICES)
