"""Data to draw, and ways to read a chart back."""

import numpy as np

import rocsweep

CHARTS = ["roc", "pr", "ks", "gains", "lift", "calibration", "intervals"]
AWKWARD_NAMES = ["$x^$", "<script>alert(1)</script>", "_hidden", r"50% \alpha {x}", "a$b$c"]


def clicks(rows=4_000, shift=-1.5, seed=0):
    """Labels, and the log odds from which they were drawn."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(shift, 1.5, rows)
    return logits + rng.logistic(size=rows) > 0, logits


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def report(rows=4_000, shift=-1.5, seed=0):
    labels, logits = clicks(rows, shift, seed)
    return rocsweep.evaluate(labels, sigmoid(logits))


def comparison(names=("base", "new"), rows=4_000, **options):
    labels, logits = clicks(rows)
    noise = np.random.default_rng(1).normal(size=(len(names), rows))
    scores = {name: sigmoid(logits + noise[at] / (at + 1)) for at, name in enumerate(names)}
    return rocsweep.compare(labels, scores, **options)


def legend_texts(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def line_named(ax, part):
    (line,) = [line for line in ax.lines if part in line.get_label()]
    return line


def drawn(line):
    """The corners of a line as it appears, steps included."""
    return line.get_path().vertices.T


def marks(ax, marker):
    found = [line.get_xydata() for line in ax.lines if line.get_marker() == marker]
    return np.concatenate(found)


def across(ax, values):
    """Where values fall along the x axis, from 0 to 1."""
    points = np.column_stack([values, np.ones(len(values))])
    return ax.transAxes.inverted().transform(ax.transData.transform(points))[:, 0]
