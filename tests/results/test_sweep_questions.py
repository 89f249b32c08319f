import math
import re
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from results_oracle import cases, check_table, close

from rocsweep import Sweep, psi

GOALS = ["youden", "f1", "top_left", "cost", "precision", "recall"]
SHARES = st.sampled_from([0, 0.1, 0.25, 1 / 3, 0.5, 0.7, 1])
LIMITS = st.dictionaries(
    st.sampled_from(["min_precision", "min_recall", "max_fpr", "max_flagged"]), SHARES, max_size=3
)


@pytest.fixture
def sweep():
    return Sweep([0, 1, 1, 0, 1, 0, 0, 0], [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2])


@given(cases(), LIMITS, st.integers(0, 3), st.integers(1, 3))
@settings(max_examples=200)
def test_best_matches_a_search_of_every_threshold(case, limits, fp_cost, fn_cost):
    sweep, oracle = Sweep(case.y, case.scores, **case.options), case.oracle()
    options = {**limits, "fp_cost": fp_cost, "fn_cost": fn_cost}
    for goal in GOALS:
        if (expected := oracle.best(goal, **options)) is None:
            with pytest.raises(ValueError, match="No threshold meets"):
                sweep.best(goal, **options)
        else:
            point = sweep.best(goal, **options)
            assert (point.threshold, point.tp, point.fp) == expected, goal


@given(cases(), st.sampled_from([0, 0.001, -0.5]))
@settings(max_examples=50)
def test_at_counts_what_any_threshold_flags(case, offset):
    sweep, oracle = Sweep(case.y, case.scores, **case.options), case.oracle()
    for threshold in [cut.threshold + offset for cut in oracle.cuts] + [math.inf, -math.inf]:
        point, cut = sweep.at(threshold), oracle.at(threshold)
        assert (point.tp, point.fp) == (cut.tp, cut.fp)
        assert (point.fn, point.tn) == (oracle.p - cut.tp, oracle.n - cut.fp)
        assert point.tpr == point.recall == close(cut.tp / oracle.p)
        assert (point.fpr, point.f1) == (close(cut.fp / oracle.n), close(oracle.f1(cut)))
        assert point.to_dict()["precision"] == close(oracle.precision(cut))


@given(cases(), SHARES, SHARES)
def test_partial_auc_is_the_area_between_two_rates(case, one, other):
    low, high = sorted([one, other])
    found = Sweep(case.y, case.scores, **case.options).partial_auc(high, min_fpr=low)
    assert found == close(case.oracle().partial_auc(low, high))


@given(cases(), st.sampled_from([1, 2, 3, 7, 100]))
def test_tables_match_the_oracle_and_their_edges_cut_another_sample(case, count):
    sweep, oracle = Sweep(case.y, case.scores, **case.options), case.oracle()
    table, expected = sweep.gains(count), oracle.table(oracle.equal_bins(count))
    check_table(table, expected)
    check_table(sweep.gains(table.edges), expected)
    if oracle.losses():
        check_table(sweep.calibration(count), expected)

    later, oracle = Sweep(case.y, case.rival, **case.options), case.oracle(case.rival)
    for bins in (table, table.edges, np.array(table.edges[::-1])):
        assert later.gains(bins).edges == table.edges
        check_table(later.gains(bins), oracle.table(oracle.bins_at(table.edges)))


def test_infinite_edges_add_no_bin(sweep):
    assert sweep.gains([-math.inf, 0.5, math.inf])["rows"] == [5, 3]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_table_becomes_a_frame_also_with_empty_bins(sweep, frame):
    made = frame(sweep.gains([2, 0.55, 0.52]).to_dict())
    assert list(made["rows"]) == [0, 4, 0, 4]
    assert " ".join(made.columns) == (
        "min_score max_score rows positives negatives positive_rate odds cum_positive_share "
        "cum_negative_share ks lift cum_lift flagged_share"
    )


def test_flagging_nothing_is_an_infinite_threshold():
    for lower, nothing in ((False, math.inf), (True, -math.inf)):
        point = Sweep([1, 0, 0], [1, 1, 1], lower_is_positive=lower).best("cost")
        assert (point.threshold, point.tp, point.fp) == (nothing, 0, 0)
        assert math.isnan(point.precision)


@pytest.mark.parametrize(
    ("goal", "limits", "nearest"),
    [
        ("recall", {"min_precision": 0.9}, f"highest precision is {2 / 3}, at the threshold 0.7"),
        ("f1", {"min_precision": 0.9, "min_recall": 1}, "precision with min_recall=1 is 0.6,"),
        ("f1", {"min_recall": 1, "max_fpr": 0.2}, f"recall with max_fpr=0.2 is {2 / 3},"),
        ("precision", {"max_flagged": 0.01}, "0.9, has an FPR of 0.2 and flags a share of 0.125"),
    ],
)
def test_unmeetable_constraints_name_the_nearest_value(sweep, goal, limits, nearest):
    with pytest.raises(ValueError, match=re.escape(nearest)):
        sweep.best(goal, **limits)


def test_the_nearest_value_is_itself_reachable(sweep):
    assert sweep.best("recall", min_precision=2 / 3).threshold == 0.7


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda s: s.best("accuracy"), "goal must be one of youden"),
        (lambda s: s.best("f1", max_flagged=5), "max_flagged is a share"),
        (lambda s: s.best("f1", min_recall=math.nan), "min_recall is a share"),
        (lambda s: s.best("cost", fp_cost=-1), "Costs must be"),
        (lambda s: s.at(math.nan), "must be a number"),
        (lambda s: s.at("0.5"), "must be a number"),
        (lambda s: s.partial_auc(0.1, min_fpr=0.2), "min_fpr <= max_fpr"),
        (lambda s: s.gains(0), "from 1 to 100,000 bins"),
        (lambda s: s.gains(10**12), "from 1 to 100,000 bins"),
        (lambda s: s.gains(2.5), "whole number"),
        (lambda s: s.gains([0.5, math.nan]), "must be a number"),
        (lambda s: s.update([1], [1.5]).calibration(), "run from 0.2 to 1.5"),
        (lambda _: Sweep([0, 1], [0, 1], lower_is_positive=True).calibration(), "probabilities"),
        (lambda _: Sweep([0, 0], [1, 2]).best("f1"), "no positive rows"),
        (lambda _: Sweep().report(), "no rows"),
        (lambda _: Sweep([0, 1], [1, 2], sample_weight=[0, 0]).gains(), "weight of zero"),
    ],
)
def test_a_bad_question_says_what_is_wrong(sweep, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(sweep)


@given(cases(), st.sampled_from([2, 10]))
def test_psi_sums_over_the_baselines_bins(case, count):
    case.y, case.weights, case.trials = case.y.clip(0, 1), None, None
    later = case.part(slice(3, None))
    bins = case.oracle().equal_bins(count)
    sign = -1 if case.lower else 1
    ties = [len(rows) > 1 and rows[0].score == rows[-1].score for rows in bins]

    def place(score):
        """A bin's number, or a half between two where the score is in a gap beside a tie."""
        at = sum(sign * score < sign * rows[-1].score for rows in bins)
        if at == len(bins):
            return at - 0.5 if ties[-1] else at - 1
        if ties[at] and score != bins[at][0].score:
            return at - 0.5 if at == 0 or ties[at - 1] else at - 1
        return at

    before, after = (Counter(map(place, s.tolist())) for s in (case.scores, later.rival))
    expected = 0
    for at in before | after:
        p, q = before[at] / len(case.y), after[at] / len(later.y)
        p, q = p or min(0.5 / len(case.y), q), q or min(0.5 / len(later.y), p)
        expected += (q - p) * math.log(q / p)
    assert psi(case.scores, later.rival, bins=count, lower_is_positive=case.lower) == close(
        expected
    )


def test_psi_of_a_sample_with_itself_is_zero_also_with_bins_that_both_lack():
    assert psi([1, 2, 2, 3], [2, 3, 1, 2] * 2, bins=[2, 100, 200]) == 0


def test_psi_names_the_bad_sample():
    with pytest.raises(ValueError, match="baseline_scores, row 1"):
        psi([1, math.nan], [1, 2])
    with pytest.raises(ValueError, match=r"^scores has no rows"):
        psi([1, 2], [])
