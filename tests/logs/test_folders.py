import decimal
import os

import numpy as np
import polars as pl
import pytest
from log_files import CLEAN, SMALL_BUDGET, log, pairs, rows_of, write
from sklearn.metrics import roc_auc_score

import rocsweep
from rocsweep import _sources as sources

few_groups = pytest.mark.filterwarnings("ignore:The AUC has no standard error")

WRITERS = {
    "parquet": pl.DataFrame.write_parquet,
    "csv": pl.DataFrame.write_csv,
    "json": pl.DataFrame.write_ndjson,
    "ipc": pl.DataFrame.write_ipc,
    "ipc stream": pl.DataFrame.write_ipc_stream,
}


@pytest.fixture(params=WRITERS)
def hive(request, tmp_path):
    """A table as Spark leaves it, and its rows."""
    root, frames = tmp_path / "table", []
    for seed, (folder, day) in enumerate(
        [("2027%3A01", "2027:01"), ("b", "b"), ("__HIVE_DEFAULT_PARTITION__", None)]
    ):
        for shard in (9, 10):
            frame = log(200, seed * 100 + shard)
            place = root / f"day={folder}" / f"shard={shard}"
            write(place / ".000000_0.crc", b"crc\0")
            write(place / "000001_0", b"")
            WRITERS[request.param](frame[::1, ::-1] if shard == 9 else frame, place / "000000_0")
            WRITERS[request.param](frame.clear(), place / "000002_0")
            frames.append(frame.with_columns(day=pl.lit(day, pl.String), shard=shard))
    write(root / "_SUCCESS", "done")
    write(root / "_temporary" / "0" / "part-0", CLEAN)
    return root, pl.concat(frames)


def test_a_hive_table_is_read_whole(hive):
    root, frame = hive
    assert sorted(rows_of(root)) == sorted(pairs(frame))
    report = rocsweep.evaluate("click", "pctr", data=root, by="day", group="user")
    assert report.auc == pytest.approx(roc_auc_score(frame["click"], frame["pctr"]), abs=1e-14)
    assert {key: one.rows for key, one in report.slices.items()} == {
        "2027:01": 400,
        "b": 400,
        None: 400,
    }
    assert report.groups == frame["user"].n_unique()


@pytest.mark.parametrize("pattern", ["*", "**", "**/*", "day=*/shard=*", "*/*/*"])
def test_globs_skip_markers_and_read_each_file_once(hive, pattern):
    root, frame = hive
    assert sorted(rows_of(str(root / pattern))) == sorted(pairs(frame))


@pytest.mark.parametrize(
    "where", ["shard > 9", "day = 'b' AND hour > 9", "day IS NULL OR hour < 3", "shard * 2 > hour"]
)
def test_where_mixes_path_and_file_columns(hive, where):
    root, frame = hive
    assert sorted(rows_of(root, where=where)) == sorted(pairs(frame.filter(pl.sql_expr(where))))


def test_a_folder_that_where_rules_out_is_not_read(tmp_path):
    write(tmp_path / "day=1" / "part", frame := log(50))
    write(tmp_path / "day=2" / "part", b"PAR1\0damaged")
    assert rows_of(tmp_path, where="day < 2 AND hour >= 0") == pairs(frame)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_files_own_column_comes_before_its_folders(as_text, tmp_path):
    frame = log(50)
    write(tmp_path / "hour=0" / "part", frame.write_csv() if as_text else frame)
    assert rows_of(tmp_path, where="hour > 9") == pairs(frame.filter(pl.col("hour") > 9))


def test_columns_in_the_given_path_count(tmp_path):
    path = write(tmp_path / "day=mon" / "odd [1].parquet", log(3))
    assert [row[-1] for row in rows_of(path, by="day")] == ["mon"] * 3


def test_linked_folders_are_followed(tmp_path):
    write(tmp_path / "elsewhere" / "part", frame := log(5))
    (tmp_path / "logs").mkdir()
    os.symlink(tmp_path / "elsewhere", tmp_path / "logs" / "link")
    assert rows_of(tmp_path / "logs") == pairs(frame)


@pytest.mark.parametrize("options", [{}, {"group": "user"}])
@few_groups
def test_parts_with_scores_and_labels_of_different_types(options, tmp_path):
    near = float(np.float32(0.1))
    parts = [
        {"click": [False], "pctr": pl.Series([0.1], dtype=pl.Float32)},
        {"pctr": [np.nextafter(near, 1), np.nextafter(near, 0)], "click": [1, 0]},
        {"click": ["1"], "pctr": [decimal.Decimal("0.5")]},
        {"click": [0.0], "pctr": ["0.01"]},
    ]
    for at, part in enumerate(parts):
        write(tmp_path / f"{at}.parquet", pl.DataFrame(part).with_columns(user=1))
    report = rocsweep.evaluate("click", "pctr", data=tmp_path, **options)
    assert (report.rows, report.auc) == (5, 1)


@pytest.mark.parametrize("where", [None, "hour != 3"])
def test_a_bad_parquet_row_is_found_among_parts(where, tmp_path):
    for part in range(3):
        frame = log(20_000, part)
        if part == 1:
            frame[18_000, "pctr"], frame[18_000, "hour"] = None, 4
        write(tmp_path / f"{part}.parquet", frame)
    with pytest.raises(ValueError, match=r"1\.parquet, row 18001, column 'pctr'.* missing"):
        rocsweep.evaluate("click", "pctr", data=tmp_path, where=where, memory="24MB")


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-100], lambda data: data[:4] + bytes(20_000) + data[20_004:]]
)
def test_a_damaged_parquet_part_is_named(damage, tmp_path):
    paths = [write(tmp_path / f"{part}.parquet", log(5000, part)) for part in range(3)]
    write(paths[1], damage(paths[1].read_bytes()))
    with pytest.raises(ValueError, match=r"1\.parquet cannot be read"):
        rows_of(tmp_path)


def test_only_the_needed_columns_are_decoded(tmp_path):
    frame = log(5000).select("other", "click", "pctr")
    path = write(tmp_path / "log.parquet", frame)
    write(path, (data := path.read_bytes())[:4] + bytes(1000) + data[1004:])
    assert rows_of(path) == pairs(frame)
    with pytest.raises(ValueError, match="cannot be read"):
        rows_of(path, score="other")


def test_a_part_that_lacks_a_column_is_named(tmp_path):
    write(tmp_path / "a.parquet", log(5))
    write(tmp_path / "b.parquet", log(5).drop("pctr"))
    with pytest.raises(ValueError, match=r"b\.parquet has no column 'pctr'.*'user', 'click'"):
        rows_of(tmp_path)


@pytest.mark.parametrize("name", ["absent.csv", "*.csv", "."])
def test_no_file_is_an_error(name, tmp_path):
    write(tmp_path / "_SUCCESS", "")
    with pytest.raises(FileNotFoundError):
        rows_of(str(tmp_path / name))


def test_progress_rises_to_the_whole(tmp_path):
    write(tmp_path / "a.parquet", log(40_000))
    write(tmp_path / "b.csv", log(20_000).write_csv())
    seen = []
    request = sources.Request("click", ("pctr",))
    sources.feed(
        tmp_path, request, id, memory=SMALL_BUDGET, progress=lambda *step: seen.append(step)
    )
    assert seen == sorted(seen)
    assert seen[-1] == (60_000, 1)
    assert len({done for _, done in seen}) > 5


def test_a_small_parquet_file_of_many_rows_is_read_whole(tmp_path):
    frame = pl.DataFrame({"click": [0, 1] * 25_000, "pctr": 0.5})
    assert rows_of(write(tmp_path / "log.parquet", frame)) == frame.rows()
