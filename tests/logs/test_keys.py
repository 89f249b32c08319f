import datetime
from decimal import Decimal
from itertools import permutations

import polars as pl
import pytest
from log_files import CLEAN, write

import rocsweep

few_groups = pytest.mark.filterwarnings("ignore:The AUC has no standard error")


@pytest.mark.parametrize(
    ("first", "second", "distinct"),
    [
        (pl.Series([-1, 7], dtype=pl.Int32), pl.Series([-1, 7], dtype=pl.Int64), 2),
        (pl.Series([-1, 7], dtype=pl.Int64), pl.Series([2**64 - 1, 7], dtype=pl.UInt64), 3),
        (pl.Series([-1, 7], dtype=pl.Int8), pl.Series([255, 7], dtype=pl.UInt8), 3),
        (pl.Series([7, 10**15]), pl.Series([7.0, 1e15]), 2),
        (pl.Series([7, 8]), pl.Series(["7", "008"]), 3),
        (pl.Series(["a", "b"], dtype=pl.Categorical), pl.Series(["b", "c"]), 3),
        (
            pl.Series(["a", "b"], dtype=pl.Enum(["a", "b"])),
            pl.Series(["b", "c"], dtype=pl.Enum(["b", "c"])),
            3,
        ),
        (
            pl.Series(["a", "b"], dtype=pl.Categorical),
            pl.Series(["c", "b"], dtype=pl.Categorical),
            3,
        ),
        (
            pl.Series([2**64 - 1, 7], dtype=pl.Decimal(20, 0)),
            pl.Series([2**64 - 2, 7], dtype=pl.UInt64),
            3,
        ),
        (pl.Series([datetime.date(2027, 1, 1)] * 2), pl.Series(["2027-01-01", "x"]), 2),
    ],
)
@few_groups
def test_keys_of_different_types_match_by_value(first, second, distinct, tmp_path):
    for label, keys in enumerate((first, second)):
        frame = pl.DataFrame({"key": keys}).with_columns(click=label, pctr=0.5)
        write(tmp_path / f"{label}.parquet", frame)
    report = rocsweep.evaluate("click", "pctr", data=tmp_path, group="key", by="key")
    assert (report.groups, len(report.slices)) == (distinct, distinct)


@few_groups
def test_text_and_parquet_parts_share_their_keys(tmp_path):
    write(tmp_path / "a.csv", CLEAN)
    write(tmp_path / "b.parquet", pl.DataFrame({"user": [7], "click": [0], "pctr": [0.2]}))
    report = rocsweep.evaluate(
        "click", "pctr", data=[tmp_path / "a.csv", str(tmp_path / "b.parquet")], group="user"
    )
    assert (report.groups, report.groups_used, report.gauc) == (2, 1, 1)


NOON = datetime.datetime(2027, 1, 1, 12, 0, 0, 500_000)


def parts_of(folder, keys):
    """A part for each key: a typed one in Parquet, and text in a CSV or, in a tuple, JSON Lines."""
    paths = []
    for at, key in enumerate(keys):
        if isinstance(key, str):
            content = f"key,click,pctr\n{key},{at % 2},0.5\n"
        elif isinstance(key, tuple):
            content = f'{{"key": {key[0]}, "click": {at % 2}, "pctr": 0.5}}\n'
        else:
            content = pl.DataFrame({"key": key}).with_columns(click=at % 2, pctr=0.5)
        paths.append(write(folder / f"part-{at}", content))
    return paths


def one(value, dtype=None):
    return pl.Series([value], dtype=dtype)


@pytest.mark.parametrize(
    ("keys", "slices"),
    [
        (["7", "7.0", ("7.0",)], ["7"]),
        (["7.00", one(7), one(Decimal("7.00"))], ["7"]),
        (["100000", "1e+05", one(1e5, pl.Float32)], ["1e+05"]),
        (["007", "7", "007.0"], ["007", "007.0", "7"]),
        (["1.10", "1.1", "2.0"], ["1.1", "1.10", "2.0"]),
        (["1e5", "100000", "1E5"], ["100000", "1E5", "1e5"]),
        ([one(Decimal("1.10")), one(1.1), one(Decimal("100"))], ["1.1", "100"]),
        ([str(2**63 + 1), f"{2**63 + 1}.00", one(2**63, pl.UInt64)], [str(2**63), str(2**63 + 1)]),
        (["True", one(True), ("true",)], ["True"]),
        (["2027-01-01", one(NOON.date()), "2027-01-01 00:00:00"], ["2027-01-01"]),
        (
            [one(NOON, pl.Datetime("us")), one(NOON, pl.Datetime("ns")), "2027-01-01T12:00:00.500"],
            ["2027-01-01 12:00:00.5"],
        ),
        (
            [one(NOON).dt.replace_time_zone("Asia/Kolkata"), "2027-01-01T06:30:00.5Z"],
            ["2027-01-01 06:30:00.5"],
        ),
        ([one(7), one(7, pl.Int8), one(None)], [7, None]),
        (["7", one(7), one(None, pl.Float64)], ["7", None]),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_keys_match_by_value_in_any_order_of_parts(keys, slices, tmp_path):
    for paths in permutations(parts_of(tmp_path, keys)):
        report = rocsweep.evaluate("click", "pctr", data=list(paths), group="key", by="key")
        assert list(report.slices) == slices
        assert report.groups == len(set(slices) - {None})


@pytest.mark.parametrize("role", ["group", "by"])
@pytest.mark.parametrize(
    "key",
    [
        "9007199254740992.0",
        "1.2345678901234568e+17",
        "1.23457E+11",
        one(1e17),
        one(2e7, pl.Float32),
    ],
    ids=str,
)
def test_an_id_that_has_been_a_float_is_refused(key, role, tmp_path):
    for keys in ([key], ["7", key]):
        with pytest.raises(ValueError, match=r"part-\d.*column 'key'.* may have merged it"):
            rocsweep.evaluate("click", "pctr", data=parts_of(tmp_path, keys), **{role: "key"})


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_skipped_rows_count_in_their_slice_however_it_is_spelt(tmp_path):
    path = write(tmp_path / "log.csv", "key,click,pctr\n7,0,0.1\n7,1,0.2\n7.0,1,\n")
    report = rocsweep.evaluate("click", "pctr", data=path, by="key", skip_missing=True)
    assert {key: one.skipped_rows for key, one in report.slices.items()} == {"7": 1}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_missing_words_make_up_the_null_slice_but_for_names(tmp_path):
    keys = ["NA", "None", "null", "N/A", "#NULL!", ".", "", "nan", None]
    frame = pl.DataFrame({"key": keys, "click": [0, 1, 1] * 3, "pctr": 0.5})
    for data in (
        frame,
        frame.to_pandas(),
        frame.lazy().cast({"key": pl.Categorical}),
        write(tmp_path / "log.parquet", frame),
        write(tmp_path / "log.csv", frame.write_csv()),
        write(tmp_path / "log.jsonl", frame.write_ndjson()),
    ):
        slices = rocsweep.evaluate("click", "pctr", data=data, by="key").slices
        assert {key: one.rows for key, one in slices.items()} == {"NA": 1, "None": 1, None: 7}
