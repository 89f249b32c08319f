"""Every figure the slow and obvious way, in exact fractions, and cases to try them on."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import strategies as st


class Row(NamedTuple):
    positive: bool
    score: float
    weight: Fraction
    group: int


class Cut(NamedTuple):
    threshold: float
    tp: Fraction
    fp: Fraction


@dataclass
class Case:
    y: np.ndarray
    scores: np.ndarray
    rival: np.ndarray
    groups: np.ndarray
    weights: np.ndarray | None
    trials: np.ndarray | None
    lower: bool

    @property
    def counts(self):
        return {"sample_weight": self.weights, "trials": self.trials}

    @property
    def options(self):
        return {**self.counts, "lower_is_positive": self.lower}

    def part(self, rows):
        columns = {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **{name: column[rows] for name, column in columns.items()})

    def oracle(self, scores=None):
        """Trials become repeated rows, and a row of no weight is absent."""
        rows = []
        for at, score in enumerate((self.scores if scores is None else scores).tolist()):
            weight = Fraction(1 if self.weights is None else self.weights[at])
            trials = 1 if self.trials is None else self.trials[at]
            if weight:
                rows += [Row(n < self.y[at], score, weight, self.groups[at]) for n in range(trials)]
        return Oracle(rows, self.lower)


@st.composite
def cases(draw):
    """Small samples with many ties, and at least two rows of each class in two groups."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, levels = draw(st.integers(4, 30)), draw(st.sampled_from([1, 2, 5, 16, 1000]))
    kind = draw(st.sampled_from(["float64", "float32", "logit", "int16"]))

    def scores():
        steps = rng.integers(0, levels + 1, size)
        if kind == "logit":
            return steps * 0.37 - 2.5
        return (steps - 3 if kind == "int16" else steps / levels).astype(kind)

    weights = rng.choice([0, 0.25, 1, 1.5, 7], size) if draw(st.booleans()) else None
    trials = rng.integers(0, 4, size) if draw(st.booleans()) else None
    y = rng.binomial(1 if trials is None else trials, 0.4, size)
    groups = rng.integers(0, 5, size)
    y[:4], groups[:4] = [0, 1, 0, 1], [0, 0, 1, 1]
    for counts in (weights, trials):
        if counts is not None:
            counts[:4] = [1, 2, 3, 1]
    return Case(y, scores(), scores(), groups, weights, trials, draw(st.booleans()))


def close(value):
    return None if value is None else pytest.approx(float(value), rel=1e-12, abs=1e-13)


def total(rows):
    return sum(row.weight for row in rows)


class Oracle:
    def __init__(self, rows, lower):
        self.rows, self.lower = rows, lower
        self.p = total(row for row in rows if row.positive)
        self.n = total(rows) - self.p
        thresholds = sorted({row.score for row in rows}, reverse=not lower)
        self.cuts = [self.at(t) for t in [-math.inf if lower else math.inf, *thresholds]]

    def flags(self, threshold, score):
        return score <= threshold if self.lower else score >= threshold

    def at(self, threshold):
        flagged = [row for row in self.rows if self.flags(threshold, row.score)]
        tp = total(row for row in flagged if row.positive)
        return Cut(threshold, Fraction(tp), Fraction(total(flagged) - tp))

    def placement(self, row):
        """The share of the other class that the row is ranked rightly against."""
        right = Fraction(0)
        for other in self.rows:
            if other.positive != row.positive:
                positive, negative = (row, other) if row.positive else (other, row)
                if positive.score == negative.score:
                    right += other.weight / 2
                elif self.flags(negative.score, positive.score):
                    right += other.weight
        return right / (self.n if row.positive else self.p)

    def auc(self):
        return sum(r.weight * self.placement(r) for r in self.rows if r.positive) / self.p

    def variance(self, *, clustered=False, minus=None):
        """DeLong's, or Obuchowski's; of the difference from another model, given `minus`."""
        auc = self.auc() - (minus.auc() if minus else 0)
        sums = {True: {}, False: {}}
        for at, row in enumerate(self.rows):
            placement = self.placement(row) - (minus.placement(minus.rows[at]) if minus else 0)
            unit, of_class = row.group if clustered else at, sums[bool(row.positive)]
            share = row.weight / (self.p if row.positive else self.n)
            of_class[unit] = of_class.get(unit, 0) + share * (placement - auc)
        x, y = sums[True], sums[False]

        def unbiased(units):
            return Fraction(len(units), len(units) - 1)

        return (
            unbiased(x) * sum(value**2 for value in x.values())
            + unbiased(y) * sum(value**2 for value in y.values())
            + 2 * unbiased(x | y) * sum(x[unit] * y.get(unit, 0) for unit in x)
        )

    def usable_groups(self):
        keys = sorted({row.group for row in self.rows})
        parts = (Oracle([r for r in self.rows if r.group == key], self.lower) for key in keys)
        return [part for part in parts if part.p and part.n]

    def gauc(self, weighting):
        def weight(g):
            return {"rows": g.p + g.n, "positives": g.p, "uniform": 1, "pairs": g.p * g.n}[
                weighting
            ]

        groups = self.usable_groups()
        return sum(weight(g) * g.auc() for g in groups) / sum(map(weight, groups))

    def gauc_variance(self, minus):
        pairs = list(zip(self.usable_groups(), minus.usable_groups(), strict=True))
        mean = self.gauc("rows") - minus.gauc("rows")
        squares = sum(((a.p + a.n) * (a.auc() - b.auc() - mean)) ** 2 for a, b in pairs)
        return squares / sum(a.p + a.n for a, _ in pairs) ** 2 * len(pairs) / (len(pairs) - 1)

    @staticmethod
    def precision(cut):
        return cut.tp / (cut.tp + cut.fp) if cut.tp + cut.fp else None

    def gap(self, cut):
        return cut.tp / self.p - cut.fp / self.n

    def f1(self, cut):
        return 2 * cut.tp / (cut.tp + cut.fp + self.p)

    def average_precision(self):
        return sum((b.tp - a.tp) * self.precision(b) for a, b in pairwise(self.cuts)) / self.p

    def pr_auc(self):
        points = [(0, 1)] + [(cut.tp / self.p, self.precision(cut)) for cut in self.cuts[1:]]
        return sum((b[0] - a[0]) * (a[1] + b[1]) / 2 for a, b in pairwise(points))

    def break_even(self):
        a, b = next((a, b) for a, b in pairwise(self.cuts) if b.tp + b.fp >= self.p)
        into = (self.p - a.tp - a.fp) / (b.tp + b.fp - a.tp - a.fp)
        return (a.tp + into * (b.tp - a.tp)) / self.p

    def partial_auc(self, low, high):
        area = 0
        for a, b in pairwise(self.cuts):
            start, end = max(a.fp, Fraction(low) * self.n), min(b.fp, Fraction(high) * self.n)
            if start < end:
                into = ((start + end) / 2 - a.fp) / (b.fp - a.fp)
                area += (end - start) * (a.tp + into * (b.tp - a.tp))
        return area / (self.p * self.n)

    def best(self, goal, fp_cost=1, fn_cost=1, **limits):
        """`max` keeps the first of equals, which flags the fewest rows."""

        def allowed(cut):
            if not cut.tp + cut.fp and (goal == "precision" or "min_precision" in limits):
                return False
            return (
                float(self.precision(cut) or 0) >= limits.get("min_precision", 0)
                and float(cut.tp / self.p) >= limits.get("min_recall", 0)
                and float(cut.fp / self.n) <= limits.get("max_fpr", 1)
                and float((cut.tp + cut.fp) / (self.p + self.n)) <= limits.get("max_flagged", 1)
            )

        merit = {
            "youden": self.gap,
            "f1": self.f1,
            "top_left": lambda cut: -((1 - cut.tp / self.p) ** 2 + (cut.fp / self.n) ** 2),
            "cost": lambda cut: -(fp_cost * cut.fp + fn_cost * (self.p - cut.tp)),
            "precision": lambda cut: (self.precision(cut), cut.tp),
            "recall": lambda cut: cut.tp,
        }[goal]
        return max(filter(allowed, self.cuts), key=merit, default=None)

    def losses(self):
        """Log loss, Brier and PCOC; None unless the scores are probabilities."""
        if self.lower or not all(0 <= row.score <= 1 for row in self.rows):
            return None
        log_loss = brier = predicted = 0
        for positive, score, weight, _ in self.rows:
            clipped = min(max(score, 1e-15), 1 - 1e-15)
            log_loss -= weight * math.log(clipped if positive else 1 - clipped)
            brier += weight * (int(positive) - Fraction(score)) ** 2
            predicted += weight * Fraction(score)
        return log_loss / (self.p + self.n), brier / (self.p + self.n), predicted / self.p

    def equal_bins(self, count):
        """Each tie goes to the bin in which its first row falls, unless it would overfill one."""
        bins = {}
        for before, cut in pairwise(self.cuts):
            index = math.floor(count * (before.tp + before.fp) / (self.p + self.n))
            tie = [row for row in self.rows if row.score == cut.threshold]
            bins.setdefault((index, count * total(tie) > self.p + self.n), []).extend(tie)
        return list(bins.values())

    def bins_at(self, edges):
        bins = [[] for _ in range(len(edges) + 1)]
        for row in self.rows:
            bins[sum(not self.flags(edge, row.score) for edge in edges)].append(row)
        return bins

    def table(self, bins):
        """The columns of both tables."""

        def over(top, bottom):
            return Fraction(top) / bottom if bottom else None

        lines, tp, fp = [], 0, 0
        base_rate = self.p / (self.p + self.n)
        for rows in bins:
            size, positives = total(rows), total(row for row in rows if row.positive)
            predicted = sum(row.weight * Fraction(row.score) for row in rows)
            tp, fp = tp + positives, fp + size - positives
            lines.append(
                {
                    "min_score": min((row.score for row in rows), default=None),
                    "max_score": max((row.score for row in rows), default=None),
                    "rows": size,
                    "positives": positives,
                    "negatives": size - positives,
                    "positive_rate": over(positives, size),
                    "odds": over(positives, size - positives),
                    "cum_positive_share": tp / self.p,
                    "cum_negative_share": fp / self.n,
                    "ks": abs(tp / self.p - fp / self.n),
                    "lift": over(positives, size * base_rate),
                    "cum_lift": over(tp, (tp + fp) * base_rate),
                    "flagged_share": (tp + fp) / (self.p + self.n),
                    "mean_score": over(predicted, size),
                    "pcoc": over(predicted, positives),
                }
            )
        return {name: [line[name] for line in lines] for name in lines[0]}


def check_table(table, expected):
    for name, column in table.to_dict().items():
        assert column == list(map(close, expected[name])), name


def check_report(report, oracle, *, clustered=False):
    assert (report.positives, report.negatives) == (oracle.p, oracle.n)
    assert report.auc == close(oracle.auc())
    assert report.gini == close(2 * oracle.auc() - 1)
    assert report.auc_se**2 == close(oracle.variance(clustered=clustered))
    assert report.average_precision == close(oracle.average_precision())
    assert report.pr_auc == close(oracle.pr_auc())
    assert report.break_even == close(oracle.break_even())

    widest = max(oracle.cuts, key=lambda cut: abs(oracle.gap(cut)))
    assert (report.ks, report.ks_threshold) == (close(abs(oracle.gap(widest))), widest.threshold)
    assert report.ks_band == "none" or (report.ks_band == "reversed") == (oracle.gap(widest) < 0)
    best = oracle.best("f1")
    assert (report.best_f1, report.best_f1_threshold) == (close(oracle.f1(best)), best.threshold)

    assert report.curve.thresholds.tolist() == [cut.threshold for cut in oracle.cuts]
    assert report.curve.tpr.tolist() == [close(cut.tp / oracle.p) for cut in oracle.cuts]
    assert report.curve.fpr.tolist() == [close(cut.fp / oracle.n) for cut in oracle.cuts]

    deciles = oracle.table(oracle.equal_bins(10))
    check_table(report.gains, deciles)
    probabilities = report.log_loss, report.brier, report.pcoc
    if (losses := oracle.losses()) is None:
        assert {*probabilities, report.normalized_entropy, report.calibration} == {None}
        return
    assert probabilities == tuple(map(close, losses))
    rate = oracle.p / (oracle.p + oracle.n)
    entropy = -rate * math.log(rate) - (1 - rate) * math.log(1 - rate)
    assert report.normalized_entropy == close(losses[0] / entropy)
    check_table(report.calibration, deciles)


def check_same(found, expected, path="result"):
    """Two `to_dict` results agree: whole numbers exactly, and sums of floats within rounding."""
    if isinstance(expected, dict):
        assert list(found) == list(expected), path
        # Thinning may keep other points, and slices keep fewer.
        for key in expected.keys() - {"curve", "roc_dominance", "pr_dominance"}:
            check_same(found[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, list):
        for at, (one, other) in enumerate(zip(found, expected, strict=True)):
            check_same(one, other, f"{path}[{at}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-12), path
    else:
        assert found == expected, path
