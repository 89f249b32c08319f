"""Parquet, Arrow and LazyFrames: a read ends only at the end, and needs only its own columns."""

import decimal
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from log_files import command, log, pairs, rows_of, write
from pyarrow import feather, parquet

import rocsweep
from rocsweep._input.missing import MISSING_WORDS

Y = [0, 1, 0, 1]
S = [0.1, 0.2, 0.3, 0.4]


def test_a_damaged_part_behind_a_lazyframe_is_an_error(tmp_path):
    frame = pl.DataFrame({"click": np.arange(300) % 2, "pctr": np.arange(300) / 300})
    paths = [tmp_path / f"{at}.parquet" for at in range(3)]
    for path in paths:
        frame.write_parquet(path, compression="uncompressed")
    damaged = bytearray(paths[1].read_bytes())
    damaged[38] ^= 2  # polars panics at this one, where most others give an error
    paths[1].write_bytes(damaged)
    for data in (pl.scan_parquet(paths), paths):
        with pytest.raises(ValueError, match="be read"):
            rows_of(data)


def test_a_bad_row_stops_a_lazyframe():
    frame = log(300_000).with_columns(pl.col("pctr").shift()).lazy()
    with pytest.raises(ValueError, match="Row 0, column 'pctr'"):
        rocsweep.evaluate("click", "pctr", data=frame, memory="24MB")
    for thread in threading.enumerate():
        if thread.name == "rocsweep-read":
            thread.join(30)
            assert not thread.is_alive()


ODD = {
    "decimal256": pa.array([decimal.Decimal(10**45)] * 4, pa.decimal256(50, 2)),
    "interval": pa.array([(1, 2, 3)] * 4, pa.month_day_nano_interval()),
    "+05:30": pa.array(range(4), pa.timestamp("us", "+05:30")),
}


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


FORMS = {"parquet": parquet.write_table, "feather": feather.write_feather, "stream": write_stream}


@pytest.mark.parametrize(
    ("form", "kind"),
    [(f, k) for f in [*FORMS, "table"] for k in ODD if (f, k) != ("parquet", "interval")],
)
def test_an_unused_column_may_have_any_type(form, kind, tmp_path, capfd):
    data = table = pa.table({"odd": ODD[kind], "s": S, "y": Y})
    if form in FORMS:
        FORMS[form](table, data := tmp_path / "log")
    assert rocsweep.evaluate("y", "s", data=data, where="s > 0").auc == 0.75
    assert capfd.readouterr().err == ""
    if kind != "decimal256":
        with pytest.raises(ValueError, match=r"'odd' is .* Cast it"):
            rocsweep.evaluate("y", "s", data=data, by="odd")


def test_parquet_with_an_unused_variant(tmp_path):
    import duckdb

    rows = pa.table({"y": Y, "s": S})
    duckdb.from_arrow(rows).select("y, s, s::VARIANT AS v").write_parquet(str(tmp_path / "log"))
    assert rocsweep.evaluate("y", "s", data=tmp_path / "log").auc == 0.75


def test_a_stream_that_fails_halfway_is_an_error():
    table = log(100).to_arrow()

    def batches():
        yield from table.to_batches()
        raise OSError("the connection dropped")

    with pytest.raises(ValueError, match="connection dropped"):
        rows_of(pa.RecordBatchReader.from_batches(table.schema, batches()))


@pytest.mark.parametrize("form", ["feather", "stream"])
def test_an_arrow_file_that_is_cut_short_is_named(form, tmp_path):
    FORMS[form](log(5_000).to_arrow(), path := tmp_path / "log")
    with pytest.raises(ValueError, match="log cannot be read"):
        rows_of(write(path, path.read_bytes()[:-5_000]))


def vector(negative, positive):
    """As Spark stores it, and sparse where an entry is zero."""
    pair = {at: value for at, value in enumerate((negative, positive)) if value}
    if len(pair) == 2:
        return {"type": 1, "size": None, "indices": None, "values": [negative, positive]}
    return {"type": 0, "size": 2, "indices": list(pair), "values": list(pair.values())}


@pytest.mark.parametrize("kind", ["vector", "list", "array"])
def test_scores_as_a_pair_of_classes(kind, tmp_path):
    scores = [0.0, 0.2, 0.3, 1.0]
    column = pl.Series([(vector if kind == "vector" else lambda *p: p)(1 - s, s) for s in scores])
    frame = pl.DataFrame({"y": Y, "p": column.list.to_array(2) if kind == "array" else column})
    for data in (frame, frame.lazy(), frame.to_arrow(), write(tmp_path / "log", frame)):
        for positive in (None, 0):
            report = rocsweep.evaluate("y", "p", data=data, pos_label=positive)
            assert (report.auc, report.brier) == pytest.approx((0.75, (0.64 + 0.09) / 4))


def test_a_list_of_three_classes_is_refused(tmp_path):
    frame = pl.DataFrame({"y": [0, 1], "p": [[0.5, 0.5], [0.2, 0.3, 0.5]]})
    with pytest.raises(ValueError, match="row 2, column 'p': the vector does not hold two"):
        rocsweep.evaluate("y", "p", data=write(tmp_path / "log", frame))


@pytest.mark.parametrize("form", FORMS)
def test_one_large_batch_is_read_in_pieces(form, tmp_path):
    frame = log(300_000)
    options = {"feather": {"compression": "uncompressed", "chunksize": 10**6}}.get(form, {})
    FORMS[form](frame.to_arrow(), path := tmp_path / "log", **options)
    assert rows_of(path, where="hour > 20") == pairs(frame.filter(pl.col("hour") > 20))
    frame[250_000, "pctr"] = None
    FORMS[form](frame.to_arrow(), path, **options)
    with pytest.raises(ValueError, match="log, row 250001, column 'pctr'"):
        rocsweep.evaluate("click", "pctr", data=path, memory="24MB")


def test_a_compressed_batch_too_large_for_the_budget_names_the_budget(tmp_path):
    feather.write_feather(log(600_000).to_arrow(), path := tmp_path / "log", chunksize=10**6)
    with pytest.raises(ValueError, match=r'read whole.* memory to at least "39MB"'):
        rocsweep.evaluate("click", "pctr", data=path, memory="24MB")
    assert rocsweep.evaluate("click", "pctr", data=path, memory="39MB").rows == 600_000
    options = ["--label", "click", "--score", "pctr", "--threads", 2]
    status, _, err = command(path, *options, "--memory", "275MB")
    assert status == 0, err
    feather.write_feather(log(1_200_000).to_arrow(), path, chunksize=2**21)
    status, _, err = command(path, *options, "--memory", "275MB")
    assert (status, '--memory to at least "283MB"' in err) == (2, True)


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        np.array,
        pd.Series,
        pd.Categorical,
        pl.Series,
        pa.array,
        lambda keys: pl.Series(keys, dtype=pl.Categorical),
        lambda keys: pa.array(keys).dictionary_encode(),
    ],
)
def test_a_word_for_missing_is_no_user(wrap):
    words = [spelt for word in sorted(MISSING_WORDS) for spelt in (word, f" {word.upper()} ")]
    keys = [key for key in ["nancy", "null!", "7", *words] for _ in range(4)]
    report = rocsweep.evaluate(Y * (len(keys) // 4), S * (len(keys) // 4), group=wrap(keys))
    assert (report.groups, report.ungrouped_rows) == (3, 4 * len(words))
