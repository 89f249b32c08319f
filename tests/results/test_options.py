"""Options mean what they say, or are refused."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from results_oracle import cases, check_same

import rocsweep
from rocsweep import Sweep, compare, evaluate, psi

Y = [0, 1, 0, 1]
S = [0.1, 0.2, 0.3, 0.4]


def test_counts_of_a_rating_table():
    """Hanley and McNeil (1982), Table I."""
    y, rating, count = np.repeat([0, 1], 5), [1, 2, 3, 4, 5] * 2, [33, 6, 6, 11, 2, 3, 2, 2, 11, 33]
    frame = pd.DataFrame({"y": y, "rating": rating, "n": count})
    for report in (
        evaluate(y, rating, counts=count),
        evaluate("y", "rating", counts="n", data=frame),
        Sweep(y, rating, counts=count).report(),
        Sweep().update("y", "rating", counts="n", data=frame).report(),
    ):
        assert (report.auc, report.auc_se) == pytest.approx((0.893171, 0.030724), abs=5e-7)
        assert report.rows == 109


@given(cases())
@settings(max_examples=60)
def test_counts_give_the_results_of_the_repeated_rows(case):
    counts = np.arange(len(case.y)) * 7 % 4
    counts[:4] = [1, 2, 3, 1]

    def results(part, **options):
        rival = np.where(part.groups == 3, np.nan, part.rival)
        options |= {"group": np.ma.array(part.groups, mask=part.groups == 4), "by": part.groups < 1}
        models = {"old": part.scores, "new": rival}
        return compare(part.y, models, skip_missing=True, **part.options, **options).to_dict()

    check_same(
        results(case, counts=counts), results(case.part(np.arange(len(counts)).repeat(counts)))
    )


def test_counts_that_spill():
    rng = np.random.default_rng(0)
    y, scores, counts = (
        rng.random(2_000_000) < 0.3,
        rng.random(2_000_000),
        rng.integers(0, 3, 2_000_000),
    )
    expected = evaluate(y.repeat(counts), scores.repeat(counts)).to_dict()
    check_same(evaluate(y, scores, counts=counts, memory="16MB").to_dict(), expected)
    check_same(Sweep(y, scores, counts=counts, memory="16MB").report().to_dict(), expected)


@pytest.mark.parametrize(
    ("counts", "message"),
    [([1, 1.5, 1, 1], "whole"), ([1, -1, 1, 1], "negative"), ([1, None, 1, 1], "missing")],
)
def test_a_bad_count_is_named(counts, message):
    with pytest.raises(ValueError, match=f"counts, row 1: .*{message}"):
        evaluate(Y, S, counts=counts)


@pytest.mark.parametrize(
    "named", [["points"], ("points",), {"points"}, {"points": True, "pd": False}]
)
def test_each_model_has_its_direction(named):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    chance, points = rng.random(400) / 2 + y / 4, rng.normal(600 - 30 * y, 40).round()
    found = compare(
        y, {"pd": chance, "points": points}, lower_is_positive=named, by=np.arange(400) // 200
    )
    assert found.reports["pd"].log_loss == pytest.approx(evaluate(y, chance).log_loss)
    alone = evaluate(y, points, lower_is_positive=True)
    assert (found.reports["points"].auc, found.reports["points"].ks_threshold) == (
        alone.auc,
        alone.ks_threshold,
    )
    [turned] = compare(y, {"pd": chance, "points": -points}).differences
    assert found.differences[0].p_value == pytest.approx(turned.p_value)


FRAME = pd.DataFrame({"y": Y, "s": S})
FLAGS = {
    "evaluate": lambda value: evaluate(Y, S, lower_is_positive=value),
    "compare": lambda value: compare(Y, {"a": S}, lower_is_positive=value),
    "a model's": lambda value: compare(Y, {"a": S}, lower_is_positive={"a": value}),
    "sweep": lambda value: Sweep(lower_is_positive=value),
    "psi": lambda value: psi(S, S, lower_is_positive=value),
    "skip_missing": lambda value: evaluate(Y, S, skip_missing=value),
    "skip_missing in data": lambda value: evaluate("y", "s", data=FRAME, skip_missing=value),
    "skip_missing in update": lambda value: Sweep().update(Y, S, skip_missing=value),
    "header": lambda value: evaluate(Y, S, header=value),
    "header of data": lambda value: evaluate("y", "s", data=FRAME, header=value),
    "progress": lambda value: evaluate("y", "s", data=FRAME, progress=value),
}


@pytest.mark.parametrize("value", ["False", [False], {"other": True}, 2, float("nan")], ids=str)
@pytest.mark.parametrize("flag", FLAGS)
def test_a_flag_takes_no_other_value(flag, value):
    with pytest.raises(ValueError, match=r"must be True|lower_is_positive names 'other'"):
        FLAGS[flag](value)


@pytest.mark.parametrize(
    "call",
    [
        lambda sweep: sweep.gains(True),
        lambda sweep: sweep.best("recall", max_fpr=True),
        lambda sweep: sweep.best("recall", min_precision="0.5"),
        lambda sweep: sweep.best("cost", fn_cost=True),
        lambda sweep: sweep.partial_auc(True),
        lambda sweep: sweep.report().auc_interval("0.9"),
        lambda sweep: evaluate(Y, S, pos_label=[1]),
        lambda sweep: rocsweep.roc_auc_score(Y, S, max_fpr=True),
    ],
)
def test_a_value_of_the_wrong_type_is_refused(call):
    with pytest.raises(ValueError, match="must be"):
        call(Sweep(Y, S))


@pytest.mark.parametrize("weights", [None, np.ones(100)])
@pytest.mark.parametrize(
    ("goal", "name", "exact", "rounded"),
    [
        ("recall", "max_fpr", 0.1, 1 - 0.9),
        ("recall", "max_flagged", 0.2, 1 - 0.8),
        ("recall", "max_fpr", 0.7, np.float32(0.7)),
        ("precision", "min_recall", 0.3, 0.1 + 0.2),
        ("precision", "min_recall", 0.1, np.float32(0.1)),
    ],
)
def test_rounding_decides_no_constraint(goal, name, exact, rounded, weights):
    # Each negative is followed by a positive, so every step of a constraint changes the answer.
    sweep = Sweep([1, 1, *[0, 1] * 48, 0, 0], -np.arange(100), sample_weight=weights)
    assert sweep.best(goal, **{name: rounded}) == sweep.best(goal, **{name: exact})
    nudged = exact + (1e-9 if name == "min_recall" else -1e-9)
    assert sweep.best(goal, **{name: nudged}) != sweep.best(goal, **{name: exact})


def test_a_constraint_of_zero_stays_strict():
    sweep = Sweep([1, 0, 1, 0], [4, 3, 2, 1], sample_weight=[1, 1e-20, 1, 1])
    assert sweep.best("recall", max_fpr=0).recall == 0.5


@pytest.mark.parametrize("repeats", [1, 20_000])
@pytest.mark.parametrize("at", [0, 2, 4])
@pytest.mark.parametrize("padding", [255, -1, -100, 0.5])
def test_a_row_of_no_weight_may_have_any_label(padding, at, repeats):
    y, scores, weights = (
        np.tile([*column[:at], extra, *column[at:]], repeats)
        for column, extra in ((Y, padding), (S, 0.25), ([1] * 4, 0))
    )
    options, exact = {"sample_weight": weights}, pytest.approx
    assert rocsweep.roc_auc_score(y, scores, **options) == exact(0.75)
    assert rocsweep.average_precision_score(y, scores, **options) == exact(5 / 6)
    assert rocsweep.ks_score(y, scores, **options) == exact(0.5)
    assert rocsweep.auc(*rocsweep.roc_curve(y, scores, **options)[:2]) == exact(0.75)
    assert rocsweep.group_auc_score(y, scores, np.zeros(len(y), int), **options) == exact(0.75)
    assert evaluate(y, scores, **options).auc == evaluate(y, scores, counts=weights).auc == 0.75
    assert (
        evaluate(
            y.astype(str), scores, pos_label=str(y.max(where=weights > 0, initial=0)), **options
        ).auc
        == 0.75
    )
    weights[at - 5] = 1
    with pytest.raises(ValueError, match="y_true, row"):
        evaluate(y, scores, **options)


def test_padding_teaches_a_sweep_no_label():
    sweep = Sweep([1, -1], [0.2, 0.3], sample_weight=[1, 0])
    assert sweep.update([0, 0, 1], [0.1, 0.3, 0.4]).report().auc == 0.75
