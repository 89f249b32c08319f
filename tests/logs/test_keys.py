import datetime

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
        (pl.Series([7, 10**17]), pl.Series([7.0, 1e17]), 2),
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
