"""A large tie never swallows its neighbours, in gains, calibration or PSI."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocsweep import Sweep, evaluate, psi


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("flip", [0, 1])
def test_psi_of_a_flag(lower, flip):
    before, after = np.repeat([0, 1], [95, 5]) ^ flip, np.repeat([0, 1], 50) ^ flip
    assert psi(before, after, lower_is_positive=lower) == pytest.approx(1.3250, abs=5e-5)
    assert psi(after, before, lower_is_positive=lower) == pytest.approx(1.3250, abs=5e-5)


@pytest.mark.parametrize("tie", [0, 0.3, 2**60])
@pytest.mark.parametrize("step", [-1, 1])
def test_psi_sees_a_constant_move(tie, step):
    moved = 2 * (1 - 0.005) * math.log(200)
    assert psi([tie] * 100, [tie + step] * 100) == pytest.approx(moved)
    assert psi([tie] * 100, [tie] * 7) == 0


@given(
    others=st.lists(st.integers(-20, 20).filter(bool), min_size=1, max_size=60),
    bins=st.integers(2, 20),
    extra=st.integers(2, 200),
    target=st.sampled_from([-100, -1, -0.001, 0.001, 1, 100]),
    lower=st.booleans(),
    weight=st.sampled_from([None, 0.1]),
)
def test_a_large_tie_has_its_own_bin(others, bins, extra, target, lower, weight):
    tied = len(others) // (bins - 1) + extra
    scores = np.array([*others, *[0.0] * tied])
    weights = None if weight is None else np.full(len(scores), weight)
    labels = np.arange(len(scores)) % 2
    table = Sweep(labels, scores, sample_weight=weights, lower_is_positive=lower).gains(bins)
    assert len(table) >= 2
    own = list(zip(table["min_score"], table["max_score"], strict=True)).index((0, 0))
    assert table["rows"][own] == pytest.approx(tied * (weight or 1))

    later = scores.copy()
    later[-(tied // 2) :] = target
    assert psi(scores, scores, bins=bins, lower_is_positive=lower) == 0
    assert psi(scores, later, bins=bins, lower_is_positive=lower) > 1e-3


@pytest.mark.parametrize("repeats", [1, 30_000])
def test_a_few_scored_rows_above_a_mass_of_zeros(repeats):
    y = np.tile([1, 1, 0, 1, 1] + [0] * 95, repeats)
    scores = np.tile([0.9, 0.8, 0.7, 0.6, 0.5] + [0] * 95, repeats)
    report = evaluate(y, scores, memory="16MB")
    assert report.gains["rows"] == report.calibration["rows"] == [5 * repeats, 95 * repeats]
    assert report.gains["cum_lift"] == [20, 1]


def test_calibration_edges_from_0_to_1_are_bounds():
    table = Sweep([1, 0], [0.95, 1]).calibration(np.linspace(0, 1, 11))
    assert table["rows"] == [2] + [0] * 9
    assert Sweep([1, 0], [0, 0.05]).calibration(table)["rows"] == [0] * 9 + [2]


def test_a_tables_own_edge_at_1_still_cuts():
    sweep = Sweep([1, 1, 0, 0], [1, 1, 0.5, 0])
    assert sweep.calibration(sweep.calibration().edges)["rows"] == [2, 1, 1]


def test_a_table_brings_its_direction():
    points = np.repeat([1, 2, 3], 30)
    table = Sweep(points == 1, points, lower_is_positive=True).gains()
    moved = np.where(points == 2, 3, points)
    assert psi(points, moved, bins=table) == psi(points, moved, lower_is_positive=True) > 1
    with pytest.raises(ValueError, match="run the other way"):
        Sweep(points == 1, points).gains(table)


def test_a_small_sample_that_lacks_a_rare_score_has_not_drifted():
    assert psi([0] * 99_999 + [1], [0] * 10) < 1e-6


@pytest.mark.parametrize("convert", [pd.DataFrame, np.array])
def test_a_table_is_never_taken_for_its_column_names(convert):
    with pytest.raises(TypeError, match="to_dict"):
        convert(Sweep([0, 1], [0.1, 0.2]).gains())


def test_a_table_as_bins_keeps_its_tie_apart():
    before, after = [0] * 95 + [1] * 5, [0] * 50 + [0.5] * 45 + [1] * 5
    assert psi(before, after, bins=Sweep([0, 1] * 50, before).gains()) == psi(before, after) > 1


@pytest.mark.parametrize("lower", [False, True])
def test_grades_stored_as_float32_have_not_drifted(lower):
    grades = np.repeat(np.arange(1, 8) / 100, 700)
    assert psi(grades, grades.astype(np.float32), lower_is_positive=lower) == 0
    assert psi(grades.astype(np.float32), grades, lower_is_positive=lower) == 0
    close = np.repeat([0.3, 0.1 + 0.2], 50)
    assert psi(close, close, lower_is_positive=lower) == 0


@pytest.mark.parametrize("edges", [np.linspace(0, 1, 11), np.cumsum([0] + [0.1] * 10)])
def test_rounded_bounds_move_no_tie(edges):
    sweep = Sweep([0, 1] * 11, np.repeat(np.arange(11) / 10, 2))
    assert sweep.calibration(edges)["rows"] == [4] + [2] * 9
