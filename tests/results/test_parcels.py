"""The core's cluster stages, run here one after another, give one study's results at any edges."""

from collections import defaultdict

import numpy as np
import pytest

from rocsweep import _core
from rocsweep._input.skipped import Skipped
from rocsweep._results.comparison import build_comparison
from same_results import assert_same

MEMORY = 200_000_000


def study_of(rows, columns, lower_is_positive):
    labels, scores, *others = columns
    *amounts, groups, ungrouped = (None if column is None else column[rows] for column in others)
    study = _core.Study(lower_is_positive, MEMORY, None)
    own = [model[rows] for model in scores]
    study.update((labels[rows], 1, 0), own, tuple(amounts), groups, ungrouped, None)
    return study


def delivered(outboxes):
    inboxes = defaultdict(lambda: _core.Inbox(MEMORY, None))
    for outbox in outboxes:
        for address, parcel in outbox:
            inboxes[address].receive(parcel)
    return inboxes


def on_a_cluster(studies, plan):
    ranges = delivered(study.deal(at, len(studies), [plan]) for at, study in enumerate(studies))
    reducers = delivered(ranges[address].sweep() for address in sorted(ranges))
    last = reducers.pop(None)
    for address in sorted(reducers):
        for _, parcel in reducers[address].reduce():
            last.receive(parcel)
    [outcome] = last.outcomes().values()
    return outcome


@pytest.mark.parametrize("seed", range(120))
def test_any_edges_give_the_same_results(seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice([60, 3_000, 40_000])
    lower_is_positive = (rng.random(rng.integers(1, 3)) < 0.5).tolist()

    def model():
        scores = rng.integers(-4, 5, rows) if rng.random() < 0.5 else rng.normal(0, 3, rows)
        scores += 4 * (labels > 0)  # near an AUC of a half, ratios would magnify rounding
        scores[rng.random(rows) < rng.choice([0, 0.3, 0.8])] = rng.integers(-4, 5)
        return scores.astype(np.float32) if rng.random() < 0.3 else scores

    def sometimes(column):
        return column if rng.random() < 0.5 else None

    trials = sometimes(rng.integers(0, 5, rows))
    labels = rng.binomial(1 if trials is None else trials, 0.3, rows)
    columns = (
        labels,
        [model() for _ in lower_is_positive],
        sometimes(rng.exponential(size=rows) * (rng.random(rows) < 0.9)),
        trials,
        sometimes(rng.integers(0, 3, rows)),
        groups := sometimes(rng.integers(0, 20, rows)),
        None if groups is None else sometimes((rng.random(rows) < 0.2).view(np.uint8)),
    )
    plan, address = [], 0
    for lower in lower_is_positive:
        # The sample need not resemble the scores. Its heavy ties are shared among several ranges.
        sample = np.repeat(np.arange(-5, 6), rng.choice([0, 0, 1, 2, 3, 12], 11))
        placements = groups is not None or len(lower_is_positive) > 1
        edges, ranges = _core.cut_scores(sample, lower, rng.integers(1, 20), placements)
        plan.append((address, edges))
        address += ranges
    shares = np.array_split(np.arange(rows), rng.integers(1, 6))

    found = on_a_cluster([study_of(share, columns, lower_is_positive) for share in shares], plan)
    expected = study_of(slice(None), columns, lower_is_positive).whole()
    found, expected = (
        build_comparison("ab"[: len(plan)], lower_is_positive, outcome, (), Skipped()).to_dict()
        for outcome in (found, expected)
    )
    assert_same(found, expected, exact=columns[2] is None)


@pytest.mark.parametrize("lower_is_positive", [False, True])
@pytest.mark.parametrize("tied_share", [0, 0.4])
def test_a_sample_shares_out_the_placements_evenly(lower_is_positive, tied_share):
    """Scores crowd near 1, and two ties may each be far larger than a range."""
    rng, rows, senders = np.random.default_rng(0), 80_000, 40
    scores = 1 - rng.random(rows) ** 4
    scores[: int(2 * tied_share * rows)] = np.resize([0.0, 0.9], int(2 * tied_share * rows))
    columns = (rng.integers(0, 2, rows), [scores], None, None, None, np.arange(rows) % 50, None)
    edges, ranges = _core.cut_scores(scores[::41], lower_is_positive, 10, True)
    shares = np.array_split(rng.permutation(rows), senders)
    studies = [study_of(share, columns, [lower_is_positive]) for share in shares]
    inboxes = delivered(study.deal(at, senders, [[(0, edges)]]) for at, study in enumerate(studies))

    assert sorted(inboxes) == list(range(ranges))
    placed = [
        sum(len(parcel) for to, parcel in inbox.sweep() if to is not None)
        for inbox in inboxes.values()
    ]
    assert max(placed) < 0.15 * sum(placed)
