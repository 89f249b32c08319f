"""Missing keys remove no row, skipped rows are accounted for, and an absent figure says why."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from results_oracle import Oracle, cases, check_same, close

from rocsweep import Sweep, compare, evaluate, group_auc_score
from rocsweep.plot.page import render

Y = [0, 1, 0, 1]
S = [0.1, 0.2, 0.3, 0.4]


@given(cases())
@settings(max_examples=60)
def test_each_row_without_a_group_is_a_cluster(case):
    def oracle(scores):
        rows = case.oracle(scores).rows
        alone = [r._replace(group=-1 - at) if r.group > 2 else r for at, r in enumerate(rows)]
        return Oracle(alone, case.lower)

    old, new = oracle(case.scores), oracle(case.rival)
    keys = np.ma.array(case.groups, mask=case.groups > 2)
    found = compare(case.y, {"old": case.scores, "new": case.rival}, group=keys, **case.options)
    report, [difference] = found.reports["new"], found.differences
    assert (report.auc, report.gauc) == (close(new.auc()), close(new.gauc("rows")))
    assert report.auc_se**2 == close(new.variance(clustered=True))
    assert difference.se**2 == close(new.variance(clustered=True, minus=old))
    assert difference.gauc_se**2 == close(new.gauc_variance(minus=old))
    assert report.groups == len({row.group for row in new.rows if row.group >= 0})
    assert report.ungrouped_rows == sum(row.group < 0 for row in new.rows)


def logged_out(rows):
    """The new model is better for users who are logged in, and much worse for the others."""
    rng = np.random.default_rng(0)
    y, is_out = rng.random(rows) < 0.2, rng.random(rows) < 0.2
    user = rng.integers(0, rows // 20, rows)
    models = {"old": rng.normal(y, 1), "new": rng.normal(np.where(is_out, -y.astype(int), 1.2 * y))}
    return y, models, user, is_out


WITH_NULLS = {
    "floats": lambda keys, mask: np.where(mask, np.nan, keys),
    "objects": lambda keys, mask: np.where(mask, None, keys.astype(str)),
    "pandas": lambda keys, mask: pd.arrays.IntegerArray(keys, mask),
    "categories": lambda keys, mask: pd.Categorical(np.where(mask, None, keys.astype(str))),
    "times": lambda keys, mask: np.where(mask, np.datetime64("NaT", "s"), keys.astype("M8[s]")),
    "arrow text": lambda keys, mask: pa.array(keys.astype(str), mask=mask),
    "polars text": lambda keys, mask: pl.Series(pa.array(keys.astype(str), mask=mask)),
    "ids that the core would take": lambda keys, mask: np.ma.array(keys - 2**62, mask=mask),
}


@pytest.mark.parametrize("skip_missing", [False, True])
@pytest.mark.parametrize("kind", WITH_NULLS)
def test_logged_out_rows_stay_in_the_comparison(kind, skip_missing):
    y, models, user, is_out = logged_out(4_000)
    keys = WITH_NULLS[kind](user, is_out)
    found = compare(y, models, group=keys, skip_missing=skip_missing)
    [difference], report = found.differences, found.reports["new"]
    [apart] = compare(y, models, group=np.where(is_out, -1 - np.arange(4_000), user)).differences
    assert difference.auc_difference == apart.auc_difference < 0
    assert difference.se == close(apart.se)
    assert (report.rows, report.skipped_rows, report.ungrouped_rows) == (4_000, 0, is_out.sum())
    assert f"Rows with no group  {is_out.sum():,}" in str(found)
    assert report.gauc == close(group_auc_score(y[~is_out], models["new"][~is_out], user[~is_out]))
    assert report.gauc == close(group_auc_score(y, models["new"], keys))


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_logged_out_rows_in_files_that_spill(dtype, tmp_path):
    y, models, user, is_out = logged_out(1_000_000)
    is_out[:500_000] = False
    frame = pl.DataFrame({"y": y, **models, "user": pa.array(user, mask=is_out), "odd": user % 2})
    for at in (0, 1):
        part = frame[500_000 * at : 500_000 * (at + 1)].with_columns(pl.col("user").cast(dtype))
        part.write_parquet(tmp_path / f"{at}.parquet")
    options = {"group": "user", "by": "odd"}
    spilled = compare("y", list(models), data=tmp_path, memory="24MB", **options)
    check_same(spilled.to_dict(), compare("y", list(models), data=frame, **options).to_dict())
    odd = compare("y", list(models), data=frame.filter(odd=1), group="user")
    check_same(spilled.slices[1].to_dict(), odd.to_dict())


def test_no_row_has_a_group():
    report = evaluate(Y, S, group=[None] * 4)
    assert (report.auc, report.groups, report.gauc, report.ungrouped_rows) == (0.75, 0, None, 4)
    assert report.auc_se == close(evaluate(Y, S).auc_se)


def patchy_log():
    return pl.DataFrame(
        {
            "y": [*Y * 50, None, *Y * 5],
            "old": [*S * 50, None, *S * 5],
            "new": [*S * 50, 0.5, *[None] * 20],
            "country": ["US"] * 201 + ["JP"] * 20,
        }
    )


@pytest.mark.parametrize("form", ["polars", "pandas", "csv", "parquet"])
def test_skipped_rows_are_counted_by_slice_and_by_column(form, tmp_path):
    data = patchy_log().to_pandas() if form == "pandas" else patchy_log()
    if form in ("csv", "parquet"):
        getattr(data, f"write_{form}")(data := tmp_path / "log")
    found = compare("y", ["old", "new"], data=data, by="country", skip_missing=True)
    report = found.reports["old"]
    assert (report.skipped_rows, report.skipped_by_column) == (21, {"new": 20, "old": 1, "y": 1})
    japan, states = report.slices.values()
    assert (japan.rows, japan.skipped_by_column, japan.reason) == (
        0,
        {"new": 20},
        "all rows skipped",
    )
    assert (states.rows, states.skipped_rows, states.auc) == (200, 1, 0.75)
    for text in (str(found), str(found.to_dict()["reports"]["old"]["notes"])):
        assert "9.50% of the rows were skipped" in text
        assert "unevenly, most of all in 1 of the slices: 'JP' 100.00% (new)" in text


def test_a_few_evenly_skipped_rows_get_no_note():
    scores = np.where(np.arange(400) < 4, np.nan, S * 100)
    assert evaluate(Y * 100, scores, by=[0, 0, 1, 1] * 100, skip_missing=True).notes() == []


def test_a_sweep_remembers_why_rows_were_skipped(tmp_path):
    sweep = Sweep().update("y", "new", data=patchy_log(), skip_missing=True)
    sweep.save(tmp_path / "saved")
    both = Sweep.load(tmp_path / "saved").merge(pickle.loads(pickle.dumps(copy.copy(sweep))))
    assert both.report().skipped_by_column == {"new": 40, "y": 2}
    assert sweep.report().skipped_by_column == {"new": 20, "y": 1}


@pytest.mark.parametrize("stray", [-1.0, 1.0000001])
def test_one_stray_score_is_named_where_the_probability_figures_would_be(stray):
    scores = np.tile(S, 1_000_000)
    scores[7] = stray
    report = evaluate(np.tile(Y, 1_000_000), scores, memory="16MB")
    reason = report.to_dict()["absent"]["log_loss"]
    assert "1 of 4,000,000 scores fell outside [0, 1]" in reason
    assert str(stray) in reason
    assert reason in str(report)


def test_scores_that_look_like_decisions():
    [note] = evaluate(Y, [0, 1, 1, 1]).notes()
    assert "look like decisions" in note
    assert evaluate(Y, [0, 1, 1, 0.5]).notes() == []


def awkward_comparisons():
    by = ["one class"] * 2 + ["one row"] * 3 + ["few"] * 4 + ["many"] * 400 + ["skipped"]
    y = [0, 0, 0, 0, 1, *Y * 101, 1]
    scores = np.array([*S, 0.5, *S * 101, np.nan])
    models = {"old": scores, "logit": 9 * scores - 2, "points": scores, "hard": scores > 0.25}
    for group in (None, np.arange(410), np.arange(410) // 100):
        for weights in (None, np.ones(410)):
            options = {"group": group, "sample_weight": weights, "lower_is_positive": ["points"]}
            yield compare(y, models, by=by, skip_missing=True, **options)


def test_every_absent_figure_has_its_reason_in_json():
    for comparison in awkward_comparisons():
        grouped = comparison.reports["old"].groups is not None
        found = comparison.to_dict()
        for whole in [*found["reports"].values(), *found["differences"]]:
            for result in [whole, *whole["slices"].values()]:
                absent = {name for name, value in result.items() if value is None}
                # Group figures are absent without `group`, and in a slice with no rows.
                optional = {name for name in absent if "gauc" in name or "group" in name}
                if grouped and result is whole:
                    optional = set()
                assert absent - optional - {"slices", "reason"} <= result["absent"].keys() <= absent


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_page_has_every_note_that_is_printed(language):
    from markupsafe import escape

    *_, comparison = awkward_comparisons()
    page = render(comparison, language=language)
    assert page.count('class="warning"') == len(comparison.notes()) > 5
    assert all((escape(note) in page) == (language == "en") for note in comparison.notes())


def test_skips_that_fall_on_one_class_get_a_note():
    y, scores = np.arange(20_000) < 200, np.linspace(0, 1, 20_000)[::-1].copy()
    scores[:120] = np.nan
    for report in (
        evaluate(y, scores, skip_missing=True),
        evaluate(np.where(y, "bad", "good"), scores, pos_label="bad", skip_missing=True),
        evaluate(2 * y, scores, trials=np.full(20_000, 2), skip_missing=True),
        pickle.loads(pickle.dumps(Sweep().update(y, scores, skip_missing=True))).report(),
    ):
        assert report.notes()[0].startswith("60.00% of the positives were skipped")


def test_no_note_is_printed_twice():
    for comparison in awkward_comparisons():
        assert len(set(comparison.notes())) == len(comparison.notes())
