import subprocess
import sys

import duckdb
import pandas as pd
import polars as pl
import pytest
from log_files import log, pairs, rows_of, write

import rocsweep
from rocsweep._base.errors import RequestError

FRAME = (
    log(300)
    .with_columns(
        bid=pl.col("hour") * 7 % 15,
        bot=pl.col("user") % 3 == 0,
        day=pl.date(2027, 1, pl.col("hour") + 1),
        id=pl.col("user").cast(pl.UInt64) + (2**64 - 100),
        code=pl.col("hour").cast(pl.String).str.zfill(3),
    )
    .with_columns(pl.col("hour").alias("self"))
)


def as_csv(frame, folder):
    return write(folder / "log.csv", frame.write_csv())


FORMS = {
    "polars": lambda frame, _: frame,
    "lazy": lambda frame, _: frame.lazy(),
    "pandas": lambda frame, _: frame.to_pandas().astype({"country": object}),
    "arrow": lambda frame, _: frame.to_arrow(),
    "duckdb": lambda frame, _: duckdb.from_arrow(frame.to_arrow()),
    "parquet": lambda frame, folder: write(folder / "log.parquet", frame),
    "csv": as_csv,
    "json": lambda frame, folder: write(folder / "log.jsonl", frame.write_ndjson()),
}

PREDICATES = [
    "hour > 9",
    "hour > 9.5 AND country = 'US'",
    "hour IN (1, 10) OR country LIKE 'J%'",
    "hour BETWEEN 2 AND 11",
    "hour % 2 = 0",
    "hour + bid > 20.5",
    "bid > hour",
    "pctr > 0.5 AND click = 1",
    "user < 20 AND country != 'user'",
    "bot",
    "bot OR hour < 3",
    "NOT bot AND hour < 10",
    "bot = false",
    "day >= '2027-01-10'",
    "day < DATE '2027-01-10'",
    "code = '007'",
    "substr(code, 2, 1) = '1'",
    f"id = {2**64 - 95} AND pctr > 0.01",
    f"id IN ({2**64 - 95}, {2**64 - 94})",
    "self > 9",
]


@pytest.mark.parametrize("form", FORMS)
def test_where_keeps_the_rows_that_duckdb_keeps(form, tmp_path):
    table = duckdb.from_arrow(FRAME.to_arrow())
    for where in PREDICATES:
        expected = table.filter(where).select("click, pctr").fetchall()
        assert 0 < len(expected) < len(FRAME)
        assert rows_of(FORMS[form](FRAME, tmp_path), where=where) == expected, where


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_result_of_the_arrays(form, tmp_path):
    options = {"sample_weight": "other", "group": "user", "by": "country"}
    arrays = {option: FRAME[column].to_numpy() for option, column in options.items()}
    expected = rocsweep.evaluate(FRAME["click"].to_numpy(), FRAME["pctr"].to_numpy(), **arrays)
    report = rocsweep.evaluate("click", "pctr", data=FORMS[form](FRAME, tmp_path), **options)
    for figure in ("auc", "auc_se", "gauc", "average_precision"):
        assert getattr(report, figure) == pytest.approx(getattr(expected, figure), abs=1e-12)
    assert report.slices["JP"].auc == pytest.approx(expected.slices["JP"].auc, abs=1e-12)


def test_a_key_stays_text_while_where_compares_it_as_a_number(tmp_path):
    rows = rows_of(as_csv(FRAME, tmp_path), by="code", where="code > 22")
    assert {row[-1] for row in rows} == {"023"}


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_text_that_where_cannot_compare_is_an_error(form, tmp_path):
    with pytest.raises(ValueError, match=r"log\..*column 'country': '[A-Z]+' is not a number"):
        rows_of(FORMS[form](FRAME, tmp_path), where="country > 0.5")


@pytest.mark.parametrize("form", ["polars", "parquet", "csv"])
@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("hour >", "Cannot apply"),
        ("hour > 1 junk", "Cannot apply"),
        ("hour > 1) LIMIT (1", "Cannot apply"),
        ("pctr > avg(pctr)", "each row alone"),
        ("huor > 1", "no column 'huor'"),
    ],
)
def test_a_bad_predicate_is_refused(form, where, message, tmp_path):
    with pytest.raises(RequestError, match=message):
        rows_of(FORMS[form](FRAME, tmp_path), where=where)


def test_a_frame_names_the_row_before_filtering():
    frame = pd.DataFrame(
        {"click": [0, 1, 0, 2], "pctr": [0.1, None, 0.3, 0.4], "hour": [1, 2, 2, 2]}
    )
    with pytest.raises(ValueError, match="Row 3, column 'click'"):
        rocsweep.evaluate("click", "pctr", data=frame, where="hour = 2", skip_missing=True)


def test_a_long_stream_comes_in_batches():
    frame = log(50_000)
    assert rows_of(frame.to_arrow().to_reader(1000)) == pairs(frame)


def test_a_failed_update_leaves_the_sweep_as_it_was(tmp_path):
    sweep = rocsweep.Sweep().update("click", "pctr", data=as_csv(FRAME, tmp_path))
    write(tmp_path / "z.csv", "click,pctr\n1,oops\n")
    with pytest.raises(ValueError, match=r"z\.csv, line 2"):
        sweep.update("click", "pctr", data=tmp_path)
    assert sweep.report().rows == len(FRAME)


@pytest.mark.parametrize("last", ["", "NA"])  # NA sends the column through the slower parse
@pytest.mark.parametrize(
    ("where", "scores"), [("bid > 9", [0.3]), ("bid < 0 OR bid IS NULL", [0.2, 0.4])]
)
def test_nan_in_text_is_missing_where_it_is_read_as_a_number(where, scores, last, tmp_path):
    text = f"click,pctr,bid\n0,0.1,1\n1,0.2,NaN\n0,0.3,10\n1,0.4,{last}\n"
    rows = rows_of(write(tmp_path / "log.csv", text), where=where)
    assert [score for _, score in rows] == scores


def test_other_data_is_refused():
    with pytest.raises(TypeError, match="not float"):
        rows_of(0.5)


def run_python(program, *arguments):
    result = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_pandas_frame_needs_no_polars_and_files_name_the_extra():
    printed = run_python("""
import sys
sys.modules["polars"] = None
import pandas, rocsweep
frame = pandas.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]})
print(rocsweep.evaluate("y", "s", data=frame).auc)
try:
    rocsweep.evaluate("y", "s", data="log.csv")
except ImportError as error:
    print(error)
""")
    assert printed.startswith("0.75\n")
    assert 'pip install ".[logs]"' in printed


@pytest.mark.skipif(sys.platform == "win32", reason="no fork")
def test_a_forked_child_works_or_says_why_not(tmp_path):
    program = """
import os, signal, sys, rocsweep
def read():
    try:
        print(rocsweep.evaluate("click", "pctr", data=sys.argv[1]).rows, flush=True)
    except RuntimeError as error:
        print(error, flush=True)
def in_child():
    if os.fork() == 0:
        signal.alarm(30)
        read()
        os._exit(0)
    os.wait()
in_child(), read(), in_child()
"""
    before, parent, after = run_python(program, FORMS["parquet"](FRAME, tmp_path)).splitlines()
    assert before == parent == "300"
    assert 'get_context("spawn")' in after
