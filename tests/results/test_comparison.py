import datetime
import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from results_oracle import cases, check_report, check_same, close
from scipy.stats import norm

from rocsweep import Sweep, _evaluate, compare, evaluate, group_auc_score
from rocsweep._sources import Request
from rocsweep._sweep import state_of

Y = [0, 1, 0, 1]
S = [0.1, 0.2, 0.3, 0.4]
WEIGHTINGS = ["rows", "positives", "uniform", "pairs"]


@given(cases())
@settings(max_examples=60)
def test_grouped_figures_match_the_oracle(case):
    oracle = case.oracle()
    report = evaluate(case.y, case.scores, group=case.groups, **case.options)
    check_report(report, oracle, clustered=True)
    assert report.gauc_by_weighting == {name: close(oracle.gauc(name)) for name in WEIGHTINGS}
    assert report.gauc == report.gauc_by_weighting["rows"]
    used = oracle.usable_groups()
    assert report.groups == len({row.group for row in oracle.rows})
    assert (report.groups_used, report.group_rows_used) == (len(used), sum(g.p + g.n for g in used))
    if case.trials is None and not case.lower:
        for name in WEIGHTINGS:
            keys = [f"user {group}" for group in case.groups]
            found = group_auc_score(
                case.y, case.scores, keys, weighting=name, sample_weight=case.weights
            )
            assert found == close(oracle.gauc(name))


@given(cases())
@settings(max_examples=60)
def test_paired_figures_match_the_oracle(case):
    old, new = case.oracle(), case.oracle(case.rival)
    for group in (None, case.groups):
        models = {"old": case.scores, "same": case.scores, "new": case.rival}
        comparison = compare(case.y, models, group=group, **case.options)
        check_report(comparison.reports["new"], new, clustered=group is not None)
        same, found = comparison.differences
        assert (same.auc_difference, same.se) == (0, 0)
        assert (found.model, found.baseline) == ("new", "old")
        assert found.auc_difference == close(new.auc() - old.auc())
        assert found.se**2 == close(new.variance(clustered=group is not None, minus=old))
        if found.p_value is not None and found.se > 1e-6:
            assert found.z == close(found.auc_difference / found.se)
        if found.relative_improvement is not None:
            relative = (new.auc() - 0.5) / (old.auc() - 0.5) - 1
            assert found.relative_improvement == pytest.approx(relative, abs=1e-9)
        if group is None:
            assert found.gauc_difference is None
        else:
            assert found.gauc_difference == close(new.gauc("rows") - old.gauc("rows"))
            assert found.gauc_se**2 == close(new.gauc_variance(minus=old))


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.3
    return pl.DataFrame(
        {
            "y": y,
            "old": 1 / (1 + np.exp(-rng.normal(y, 1))),
            "new": rng.normal(y, 0.9).round(1),
            "w": rng.lognormal(size=rows),
            "user": rng.integers(0, rows // 20, rows),
            "country": rng.choice(["US", "DE", "日本"], rows),
        }
    )


def test_a_slice_is_what_its_rows_alone_give():
    data = sample(3000)
    options = {"y_true": "y", "y_scores": ["old", "new"], "group": "user", "sample_weight": "w"}
    sliced = compare(data=data, by="country", **options)
    assert list(sliced.slices) == ["DE", "US", "日本"]
    for key, part in sliced.slices.items():
        alone = compare(data=data.filter(country=key), **options)
        check_same(part.to_dict(), alone.to_dict())
        assert sliced.reports["new"].slices[key] is part.reports["new"]
        assert sliced.differences[0].slices[key] is part.differences[0]
    whole = compare(data=data, **options)
    assert sliced.differences[0].se == close(whole.differences[0].se)
    assert sliced.reports["old"].auc_se == close(whole.reports["old"].auc_se)


def test_arrays_frames_and_files_agree(tmp_path):
    data = sample(3000).sort("country", descending=True)
    for at in range(3):  # each file meets the slices and users in another order
        data[1000 * at : 1000 * (at + 1)].write_parquet(tmp_path / f"{at}.parquet")
    models = {"a": data["old"], "b": data["new"]}
    expected = compare(data["y"], models, group=data["user"], by=data["country"])
    for source in (data, data.to_pandas(), data.lazy(), data.to_arrow(), tmp_path):
        found = compare("y", {"a": "old", "b": "new"}, data=source, group="user", by="country")
        check_same(found.to_dict(), expected.to_dict())
        assert evaluate("y", "old", data=source).auc == expected.reports["a"].auc


def test_a_frames_columns_can_be_the_models():
    data = sample(200)
    expected = compare("y", ["old", "new"], data=data).to_dict()
    for models in (data.select("old", "new"), data.select("old", "new").to_pandas()):
        check_same(compare(data["y"], models).to_dict(), expected)


@pytest.mark.parametrize("group", [None, "user"])
def test_one_read_can_also_fill_a_sweep(group):
    data, sweep = sample(1000).with_columns(pl.col("old").shift()), Sweep()
    request = Request("y", ("old",), group=group, skip_missing=True)
    settings = _evaluate.Settings([False], None, None, None)
    found = _evaluate.run(data, request, settings, state_of(sweep)).reports["old"]
    assert found == evaluate("y", "old", data=data, group=group, skip_missing=True)
    assert sweep.report() == evaluate("y", "old", data=data, skip_missing=True)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("group", [None, "user"])
def test_a_model_does_not_differ_from_itself_or_from_half_of_itself(weight, group):
    data = sample(100_000).with_columns(half=pl.col("old") / 2, logit=pl.col("old").log())
    models = ["old", "old", "half", "logit"]
    comparison = compare("y", models, data=data, sample_weight=weight, group=group)
    assert len(comparison.differences) == 3
    for found in comparison.differences:
        assert (found.auc_difference, found.z, found.p_value) == (0, 0, 1)
        assert (found.roc_dominance, found.pr_dominance) == ("equal", "equal")
        if group:
            assert (found.gauc_difference, found.gauc_p_value) == (0, 1)


def test_a_difference_with_no_variance_is_not_tested():
    [found] = compare(Y, {"constant": [1] * 4, "perfect": Y}).differences
    assert (found.auc_difference, found.se, found.z, found.p_value) == (0.5, 0, None, None)
    assert found.relative_improvement is None


@pytest.mark.parametrize("rows", [200, 200_000])
def test_dominance(rows):
    y = np.arange(rows) % 2
    spread = norm.ppf((np.arange(rows) + 0.5) / rows)
    models = {
        "first": spread + y,
        "better": spread + 1.5 * y,
        "worse": spread + 0.5 * y,
        "wider": np.where(y, 1 + 3 * spread, spread),
    }
    differences = compare(y, models).differences
    assert [found.roc_dominance for found in differences] == ["model", "baseline", "cross"]
    assert [found.pr_dominance for found in differences] == ["model", "baseline", "cross"]


def test_dominance_shows_in_precision_however_rare_the_positives():
    y = np.arange(20_000) % 2
    spread = norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    models = {"old": np.minimum(spread + y, 2), "new": np.minimum(spread + 1.5 * y, 2)}
    [found] = compare(y, models, sample_weight=np.where(y, 1, 1e6)).differences
    assert found.pr_dominance == "model"


def test_a_tie_is_a_straight_line_in_roc_space():
    # The finer model's extra point lies on the coarser model's segment.
    scores = {"coarse": [2, 2, 1], "fine": [3, 2, 1]}
    [found] = compare([3, 6, 1], scores, trials=[4, 8, 9]).differences
    assert (found.roc_dominance, found.pr_dominance) == ("equal", "equal")


def test_groups_of_one_class_are_left_out_and_counted():
    y, scores, groups = [0, 1, 0, 0, 1, 1], [0.1, 0.2] * 3, [1, 1, 2, 2, 3, 3]
    report = evaluate(y, scores, group=groups)
    assert (report.gauc, report.groups, report.groups_used, report.group_rows_used) == (1, 3, 1, 2)
    assert group_auc_score(y, scores, groups) == 1


def test_no_usable_group():
    with pytest.warns(UserWarning, match="no group holds both"):
        assert math.isnan(group_auc_score(Y, S, [1, 2, 3, 4]))
    report = evaluate(Y, S, group=[1, 2, 3, 4])
    assert report.gauc is None
    assert "no group holds both" in str(report)


def test_thin_slices_say_why_and_raise_no_warning():
    by = ["a"] * 4 + ["one class"] * 2 + [None] * 3 + ["weightless"]
    y, scores = [*Y, 0, 0, 0, 0, 1, 1], [*S, *S, 0.5, 0.6]
    comparison = compare(y, {"a": scores, "b": scores}, by=by, sample_weight=[1] * 9 + [0])
    slices = comparison.reports["a"].slices
    assert [(key, part.rows, part.auc, part.reason) for key, part in slices.items()] == [
        ("a", 4, 0.75, None),
        ("one class", 2, None, "no positive rows"),
        ("weightless", 1, None, "no rows with any weight"),
        (None, 3, 1, None),
    ]
    assert math.isnan(slices[None].auc_se)
    assert comparison.differences[0].slices["one class"].auc_difference is None
    assert "no positive rows" in str(comparison)
    json.dumps(comparison.to_dict(), allow_nan=False)


def test_slice_keys_that_collide_as_text_stay_apart_in_json():
    day = datetime.date(2027, 1, 1)
    keys = [None, "None", "null (missing)", 7, "7", day, "2027-01-01", 2.5]
    by = np.repeat(np.array(keys, dtype=object), np.arange(1, 9) * 4)
    report = evaluate(Y * 36, S * 36, by=by)
    assert [report.slices[key].rows for key in keys] == list(range(4, 36, 4))
    slices = json.loads(json.dumps(report.to_dict(), allow_nan=False))["slices"]
    assert {name: part["rows"] // 4 for name, part in slices.items()} == {
        "null": 1,
        "None": 2,
        "null (missing)": 3,
        "7 (int)": 4,
        "7": 5,
        "2027-01-01 (date)": 6,
        "2027-01-01": 7,
        "2.5": 8,
    }


@pytest.mark.parametrize("unit", ["us", "ns"])
@pytest.mark.parametrize("container", [pd.Series, pl.Series, pa.array])
def test_times_keep_their_zone_as_slice_keys(container, unit):
    hours = pd.to_datetime(["2026-10-25 00:00", "2026-10-25 01:00", None] * 2, utc=True)
    by = container(pd.Series(hours.tz_convert("Europe/Berlin").as_unit(unit)))
    slices = evaluate([0, 0, 0, 1, 1, 1], range(6), by=by).slices
    assert list(map(str, slices)) == [
        "2026-10-25 02:00:00+02:00",
        "2026-10-25 02:00:00+01:00",
        "None",
    ]


@pytest.mark.parametrize("container", [pl.Series, pa.array])
def test_times_a_nanosecond_apart_are_two_slices(container):
    by = container(pd.Series(pd.to_datetime([0, 1, 0, 1], utc=True)))
    assert [part.rows for part in evaluate([0, 0, 1, 1], range(4), by=by).slices.values()] == [2, 2]


def test_the_limit_on_slices(tmp_path):
    data = pl.DataFrame({"y": Y * 10_001, "s": S * 10_001, "key": np.arange(40_004) // 4})
    assert len(evaluate("y", "s", data=data[:-4], by="key").slices) == 10_000
    data[:20_000].write_parquet(tmp_path / "a.parquet")
    data[20_000:].write_parquet(tmp_path / "b.parquet")
    for source in (data, tmp_path):
        with pytest.raises(ValueError, match=r"key has more than 10,000 values.*use group"):
            evaluate("y", "s", data=source, by="key")


def test_a_row_skipped_for_one_model_is_skipped_for_all():
    comparison = compare(
        pd.Series([*Y, 1, None, 0, 0, 1], dtype="Int8"),
        {"a": [*S, 0.0, 0.5, 0.9, 0.9, 0.0], "b": [*S, math.nan, 0.5, 0.9, 0.9, 0.0]},
        sample_weight=np.ma.array(np.ones(9), mask=np.arange(9) == 6),
        group=["u", "u", "v", "v", "u", "u", "u", None, None],
        by=[None] * 9,
        skip_missing=True,
    )
    for report in comparison.reports.values():
        assert (report.rows, report.skipped_rows, report.auc, report.gauc) == (6, 3, 1 / 3, 1)
        assert (report.slices[None].rows, report.slices[None].skipped_rows) == (6, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evaluate(Y, S[:3]), "y_true has 4, y_score has 3"),
        (lambda: evaluate(np.array(Y), np.array(S), by=np.ones(3)), "by has 3"),
        (lambda: evaluate([], []), "no rows"),
        (lambda: evaluate([], [], group=[], by=[]), "no rows"),
        (lambda: evaluate(Y, [math.nan] * 4, skip_missing=True), "all 4 rows have a missing"),
        (lambda: evaluate(Y, [0, 0, math.nan, 0]), "y_score, row 2.*skip_missing"),
        (lambda: evaluate(Y, np.ones((4, 2))), r"\[:, 1\]"),
        (lambda: evaluate([1, 2, 1, 2], S), "pos_label"),
        (lambda: evaluate([0, 1, 2, 1], S, group=Y), "y_true, row 2"),
        (lambda: evaluate(Y, S, sample_weight=[1, -1, 1, 2]), "sample_weight, row 1"),
        (lambda: evaluate(Y, S, group=np.r_[1, math.nan, 2**60, 2]), "group, row 2: .* merged"),
        (lambda: evaluate(Y, S, group=np.float32([1, 1, 1e9, 2])), "row 2: .* float32"),
        (lambda: compare(Y, pd.DataFrame([S, S], index=["p", "p"]).T), "name of its own"),
        (lambda: evaluate([0, 3, 0, 1], S, trials=[2] * 4), "row 1: .*more positives than trials"),
        (lambda: evaluate([0, -1, 0, 1], S, trials=[2] * 4), "y_true, row 1: .*negative"),
        (lambda: evaluate(Y, S, trials=[1, 1, 1.5, 1]), "trials, row 2: .*whole"),
        (lambda: evaluate(Y, S, trials=[1] * 4, pos_label=0), "Leave pos_label out"),
        (lambda: evaluate("y", "s"), "pass data"),
        (lambda: evaluate(Y, S, where="day = 1"), "Pass data"),
        (lambda: evaluate(Y, "old", data=sample(20)), "name each column"),
        (lambda: evaluate("y", "old", data=sample(20), where="w < 0"), "no row passes 'w < 0'"),
        (lambda: evaluate("y", "old", data=sample(20), where="w < 0", by="user"), "no row passes"),
        (lambda: compare(Y, [S, S]), "map names to arrays"),
        (lambda: compare(Y, {}), "no model"),
        (lambda: compare(Y, {"a": S, "b": [0, 0, 0, math.inf]}), r"y_scores\['b'\], row 3"),
        (lambda: group_auc_score(Y, S, Y, weighting="clicks"), "one of rows, positives"),
        (lambda: group_auc_score([], [], []), "no rows"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_series_in_another_order_are_paired_by_position_with_a_warning():
    with pytest.warns(UserWarning, match="same index in another order"):
        assert evaluate(pd.Series(Y), pd.Series(S, index=[3, 2, 1, 0])).auc == 0.75
