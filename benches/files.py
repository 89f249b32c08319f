"""Logs on disk: the whole report, beside the AUC alone in DuckDB and polars-ds, and only reading.

    python benches/files.py                 # 100M rows of Parquet and 10M rows of CSV
    python benches/files.py --billion       # also the two billion-row runs; 13 GB of disk
    python benches/files.py --scale 0.1     # a tenth of every size

Each entry runs in a process of its own, whose peak memory is reported. Times leave out the imports,
except in the billion-row runs, which time the command line from start to exit. Linux and macOS.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GENERATOR = Path(__file__).parents[1] / "examples" / "ad_log.py"
LABEL, SCORE = "click", "pctr_base"

EXACT_AUC = f"""
WITH ties AS (
    SELECT {SCORE} AS score, sum({LABEL}) AS positives, count(*) - sum({LABEL}) AS negatives
    FROM {{source}} GROUP BY score
), ranked AS (
    SELECT *, sum(negatives) OVER (ORDER BY score ROWS UNBOUNDED PRECEDING) AS at_or_below FROM ties
)
SELECT sum(positives * (2 * at_or_below - negatives)), 2 * sum(positives) * sum(negatives)
FROM ranked
"""


def files_of(folder):
    return sorted(str(path) for path in Path(folder).glob("*/part-*"))


def two_columns(folder):
    import polars as pl

    files = files_of(folder)
    if files[0].endswith(".csv"):
        source = pl.scan_csv(files, schema_overrides={LABEL: pl.Int8, SCORE: pl.Float64})
    else:
        source = pl.scan_parquet(files)
    return source.select(LABEL, SCORE)


def whole_report(folder, threads):
    import rocsweep

    return rocsweep.evaluate(LABEL, SCORE, data=folder).auc


def only_reading(folder, threads):
    two_columns(folder).collect()


def duckdb_auc(folder, threads):
    import duckdb

    files = files_of(folder)
    if files[0].endswith(".csv"):
        source = f"read_csv($files, types={{'{LABEL}': 'TINYINT', '{SCORE}': 'DOUBLE'}})"
    else:
        source = "read_parquet($files)"
    with tempfile.TemporaryDirectory(dir=Path(folder).parent) as spill:
        connection = duckdb.connect(config={"threads": threads, "temp_directory": spill})
        connection.execute("SET enable_progress_bar = false")
        wins, pairs = connection.execute(
            EXACT_AUC.format(source=source), {"files": files}
        ).fetchone()
    return wins / pairs


def polars_ds_auc(folder, threads):
    import polars_ds

    return two_columns(folder).select(polars_ds.query_roc_auc(LABEL, SCORE)).collect().item()


ENTRIES = {
    "rocsweep, the whole report": whole_report,
    "polars, only reading": only_reading,
    "DuckDB SQL, the AUC": duckdb_auc,
    "polars-ds, the AUC": polars_ds_auc,
}
OURS, READING, DUCKDB, POLARS_DS = ENTRIES


def time_entry(name, folder, threads, repeats):
    """In the child: the best of several runs. The first one pays for the imports."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        auc = ENTRIES[name](folder, threads)
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"seconds": min(seconds), "auc": auc}))


def measured(arguments, threads):
    """A child's JSON output, its seconds, and its peak resident bytes."""
    limits = {"ROCSWEEP_THREADS": str(threads), "POLARS_MAX_THREADS": str(threads)}
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, env=os.environ | limits
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"Failed: {arguments}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return json.loads(output), time.perf_counter() - start, peak


def run_entry(name, folder, threads, repeats):
    arguments = [__file__, "--entry", name, "--folder", folder, "--threads", threads]
    result, _, peak = measured([*arguments, "--repeats", repeats], threads)
    return result["seconds"], peak, result["auc"]


def log_of(root, rows, file_format):
    """Generated once, and kept for the next run."""
    folder = root / f"{rows}-{file_format}"
    if not folder.exists():
        unfinished = folder.with_suffix(".partial")
        shutil.rmtree(unfinished, ignore_errors=True)
        options = ["--rows", str(rows), "--format", file_format]
        subprocess.run(
            [sys.executable, GENERATOR, unfinished, *options], check=True, stdout=sys.stderr
        )
        unfinished.rename(folder)
    return folder


def print_head(title):
    print(f"\n{title}\n\n| | Seconds | ns a row | Peak MB | AUC |\n|---|--:|--:|--:|--:|")


def print_row(name, rows, seconds, peak, auc):
    figures = f"{seconds:.2f} | {seconds / rows * 1e9:.1f} | {peak / 1e6:,.0f}"
    print(f"| {name} | {figures} | {'' if auc is None else f'{auc:.12f}'} |", flush=True)


def check_agreement(ours, theirs, name, tolerance):
    if not abs(ours - theirs) <= tolerance:
        sys.exit(f"The AUC is {ours!r}, but {name} gives {theirs!r}.")


def compare_on(args, rows, file_format):
    """One table. Returns the seconds of each entry."""
    folder = log_of(args.folder, rows, file_format)
    print_head(f"{rows:,} rows of {file_format}, {args.threads} threads")
    results = {}
    for name in ENTRIES:
        repeats = args.repeats if name in (OURS, READING) else 2
        results[name] = run_entry(name, folder, args.threads, repeats)
        print_row(name, rows, *results[name])
    check_agreement(results[OURS][2], results[DUCKDB][2], DUCKDB, 1e-15)
    seconds = {name: result[0] for name, result in results.items()}
    ours = seconds[OURS]
    print(
        f"\n{seconds[DUCKDB] / ours:.1f}x DuckDB, {seconds[POLARS_DS] / ours:.1f}x polars-ds; "
        f"{ours / seconds[READING]:.2f}x the time of only reading."
    )
    return seconds


def run_billion(args, rows, usual_ns):
    folder = log_of(args.folder, rows, "parquet")
    print_head(f"{rows:,} rows of parquet, {args.threads} threads")
    command = ["-m", "rocsweep", folder, "--label", LABEL, "--score", SCORE, "--json"]
    command += ["--spill-dir", args.folder]
    review = ["--score", "pctr_new", "--group", "user", "--by", "country"]
    reports, remarks = [], []
    for budget, options, repeats in ((2, [], args.repeats), (4, review, 1)):
        name = " ".join([*options, f"--memory {budget}GB"])
        runs = [
            measured([*command, *options, "--memory", f"{budget}GB"], args.threads)
            for _ in range(repeats)
        ]
        # As in the first table, the best run finds the files in the system's cache.
        results, times, peaks = zip(*runs, strict=True)
        result, seconds, peak = results[0], min(times), max(peaks)
        reports.append(report := result["reports"][SCORE])
        print_row(f"`{name}`", rows, seconds, peak, report["auc"])
        remarks.append(
            f"{budget} GB: {'within' if peak <= budget * 1e9 else 'OVER'} the budget; "
            f"{seconds / rows * 1e9 / usual_ns:.2f}x the cost a row of the first table; "
            f"the first run took {times[0]:.1f} s."
        )
    seconds, peak, auc = run_entry(DUCKDB, folder, args.threads, 1)
    print_row(DUCKDB, rows, seconds, peak, auc)
    print("", *remarks, f"{reports[1]['groups']:,} users.", sep="\n")
    for report in reports:
        check_agreement(report["auc"], auc, DUCKDB, 1e-15)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    default_folder = Path(tempfile.gettempdir()) / "rocsweep-bench-logs"
    parser.add_argument(
        "--folder", type=Path, default=default_folder, help="for the generated logs"
    )
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--billion", action="store_true")
    parser.add_argument("--entry", choices=ENTRIES, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.entry:
        time_entry(args.entry, args.folder, args.threads, args.repeats)
        return
    args.folder.mkdir(parents=True, exist_ok=True)
    rows = round(100_000_000 * args.scale)
    usual_ns = compare_on(args, rows, "parquet")[OURS] / rows * 1e9
    compare_on(args, rows // 10, "csv")
    if args.billion:
        run_billion(args, rows * 10, usual_ns)


if __name__ == "__main__":
    main()
