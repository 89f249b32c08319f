"""The survey's cells for file formats and the command line."""

import subprocess
import sys
from functools import cache, partial

import numpy as np
import polars as pl

import rocsweep
from files import duckdb_auc, polars_ds_auc
from survey_base import (
    FOLDER,
    SIZES,
    TO_1M,
    TO_10M,
    cell,
    countries,
    plain,
    users,
    words,
)

WRITERS = {
    "parquet": pl.DataFrame.write_parquet,
    "csv": pl.DataFrame.write_csv,
    "quoted.csv": partial(pl.DataFrame.write_csv, quote_style="non_numeric"),
    "csv.gz": partial(pl.DataFrame.write_csv, compression="gzip"),
    "csv.zst": partial(pl.DataFrame.write_csv, compression="zstd"),
    "headless.csv": partial(pl.DataFrame.write_csv, include_header=False),
    "jsonl": pl.DataFrame.write_ndjson,
    "arrow": pl.DataFrame.write_ipc,
}


@cache
def log(kind, rows):
    """A folder with one file, laid out as the benchmark of files expects."""
    labels, scores = plain(rows)
    table = pl.DataFrame({"click": labels.astype(np.int8), "pctr_base": scores.astype(np.float32)})
    if rows < SIZES[-1]:
        table = table.with_columns(
            new=pl.col("pctr_base") ** 2,
            user=users(rows),
            country=words(countries(rows)),
            shown=countries(rows) + 1,
        )
    path = FOLDER / f"{rows}-{kind}" / "all" / f"part-0.{kind}"
    path.parent.mkdir(parents=True)
    WRITERS[kind](table, path)
    return [path.parents[1]]


def file_formats():
    def read(folder):
        return rocsweep.evaluate("click", "pctr_base", data=folder).auc

    def peers(folder):
        threads = rocsweep.get_threads()
        return {
            "DuckDB": partial(duckdb_auc, folder, threads),
            "polars-ds": partial(polars_ds_auc, folder, threads),
        }

    yield cell("file: parquet", SIZES, partial(log, "parquet"), read, peers)
    for kind in ("csv", "quoted.csv"):
        yield cell(f"file: {kind}", TO_10M, partial(log, kind), read, peers)
    for kind in ("csv.gz", "csv.zst", "jsonl"):
        yield cell(f"file: {kind}", TO_1M, partial(log, kind), read, usual="file: csv")
    yield cell("file: arrow", TO_10M, partial(log, "arrow"), read, usual="file: parquet")


def command_line():
    def run(options, folder):
        named = [] if "--label" in options else ["--label", "click", "--score", "pctr_base"]
        command = [sys.executable, "-m", "rocsweep", folder, *named, *options.split()]
        subprocess.run(command, check=True, cwd=FOLDER, capture_output=True)

    plain_call = "--threads 2"
    for options in (
        *(
            plain_call,
            "--help",
            "--version",
            "--score new",
            "--positive 0",
            "--weight new",
            "--trials shown",
        ),
        *("--group user", "--by country", "--where shown>3", "--lower-is-positive"),
        *("--skip-missing", "--memory 512MB --spill-dir .", "--separator ,", "--encoding gbk"),
        *("--no-header --label 1 --score 2", "--json", "--html page.html", "--plot chart.png"),
        *("--plot chart.png --language zh", "--save day.sweep"),
    ):
        yield cell(
            f"command: {options}",
            TO_1M[2:],
            partial(log, "headless.csv" if "--no-header" in options else "csv"),
            partial(run, options),
            usual=None if options == plain_call else f"command: {plain_call}",
        )
