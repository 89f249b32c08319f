"""What the survey times. A cell varies one factor, and names its peers or its usual case."""

import copy
import importlib.util
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import pyarrow as pa
import rapidstats.metrics
import sklearn.metrics
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

import headline
import rocsweep
from files import duckdb_auc, polars_ds_auc
from survey_shapes import SHAPES, classes, indicators, shaped
from workloads import balanced

SIZES = (100, 10_000, 1_000_000, 100_000_000)
TO_1M, LARGE = SIZES[:3], SIZES[2:]
TO_10M = (*TO_1M, 10_000_000)
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)


class Cell(NamedTuple):
    name: str
    sizes: tuple[int, ...]
    prepare: Callable
    """From a number of rows (elements, for a matrix) to our call."""
    peers: Callable | None = None
    """From a number of rows to the peers' calls, by name."""
    usual: str | None = None
    is_shape: bool = False


def cell(name, sizes, data, function, peers=None, **rest):
    """`function` and `peers` take what `data` makes."""
    return Cell(
        name,
        sizes,
        lambda rows: partial(function, *data(rows)),
        peers and (lambda rows: peers(*data(rows))),
        **rest,
    )


def sklearn_peer(name, **options):
    function = partial(getattr(sklearn.metrics, name), **options)
    return lambda *columns: {"scikit-learn": partial(function, *columns)}


def like_sklearn(title, sizes, data, name, **options):
    ours = partial(getattr(rocsweep, name), **options)
    return cell(title, sizes, data, ours, sklearn_peer(name, **options))


@lru_cache(maxsize=1)
def plain(rows):
    return balanced(rows)


def shapes():
    works = {
        "roc_auc_score": SIZES,
        "evaluate": LARGE,
        "average_precision_score": TO_10M[2:],
        "ks_score": TO_10M[2:],
        "roc_curve": TO_10M[2:],
    }
    for dtype in ("float32", "float64"):
        for shape in SHAPES:
            if (shape, dtype) == ("float16", "float64"):
                continue
            for work, sizes in works.items():
                yield cell(
                    f"shape: {work}, {shape}, {dtype}",
                    sizes,
                    partial(shaped, shape, dtype),
                    getattr(rocsweep, work),
                    headline.auc if work == "roc_auc_score" else None,
                    usual=None if shape == "balanced" else f"shape: {work}, balanced, {dtype}",
                    is_shape=True,
                )
        for shape, data, options in (
            ("100 classes", partial(classes, 100, dtype), {"multi_class": "ovr"}),
            ("1,000 labels", partial(indicators, 1000, dtype), {}),
        ):
            yield like_sklearn(
                f"shape: roc_auc_score, {shape}, {dtype}", LARGE, data, "roc_auc_score", **options
            )._replace(usual=f"shape: roc_auc_score, balanced, {dtype}", is_shape=True)


def matrices():
    three, hundred = partial(classes, 3, "float64"), partial(classes, 100, "float64")
    five = partial(indicators, 5, "float64")
    for title, sizes, data, options in (
        ("3 classes, ovr", TO_10M, three, {"multi_class": "ovr"}),
        ("3 classes, ovr, micro", TO_10M, three, {"multi_class": "ovr", "average": "micro"}),
        ("3 classes, ovo", TO_10M, three, {"multi_class": "ovo"}),
        ("30 classes, ovo", TO_10M[1:], partial(classes, 30, "float64"), {"multi_class": "ovo"}),
        ("5 labels", TO_10M, five, {}),
        ("5 labels, micro", TO_10M, five, {"average": "micro"}),
        ("5 labels, weighted", TO_10M, five, {"average": "weighted"}),
        ("5 labels, samples", SIZES[:2], five, {"average": "samples"}),
    ):
        yield like_sklearn(f"matrix: {title}", sizes, data, "roc_auc_score", **options)._replace(
            usual="function: roc_auc_score"
        )
    yield like_sklearn("matrix: AP of 3 classes", TO_10M, three, "average_precision_score")
    # scikit-learn takes minutes over these.
    for title, data, options in (
        ("100 classes, ovo", hundred, {"multi_class": "ovo"}),
        ("5 labels, samples, many rows", five, {"average": "samples"}),
    ):
        function = partial(rocsweep.roc_auc_score, **options)
        yield cell(f"matrix: {title}", TO_10M[2:], data, function, usual="function: roc_auc_score")


def weighted(rows):
    return *plain(rows), np.random.default_rng(1).random(rows)


def functions():
    def ks_peers(labels, scores):
        return {"rapidstats": partial(rapidstats.metrics.max_ks, labels.astype(bool), scores)}

    def ap_peers(labels, scores):
        import scors

        flags = labels.astype(bool)
        return {
            "scors": partial(scors.average_precision, flags, scores),
            "rapidstats": partial(rapidstats.metrics.average_precision, flags, scores),
        }

    def weighted_auc(labels, scores, weights):
        return rocsweep.roc_auc_score(labels, scores, sample_weight=weights)

    def points(rows):
        return np.linspace(0, 1, rows), plain(rows)[1]

    def two_samples(rows):
        return np.split(plain(rows)[1], 2)

    usual = "function: roc_auc_score"
    yield cell(usual, SIZES, plain, rocsweep.roc_auc_score, headline.auc)
    yield cell(f"{usual}, sample_weight", SIZES, weighted, weighted_auc, headline.auc)
    yield like_sklearn(f"{usual}, max_fpr", SIZES, plain, "roc_auc_score", max_fpr=0.1)
    name = "average_precision_score"
    yield cell(f"function: {name}", SIZES, plain, rocsweep.average_precision_score, ap_peers)
    yield cell("function: ks_score", SIZES, plain, rocsweep.ks_score, ks_peers)
    for name in [
        "roc_curve",
        "precision_recall_curve",
        "det_curve",
        "confusion_matrix_at_thresholds",
    ]:
        yield like_sklearn(f"function: {name}", SIZES, plain, name)
    yield like_sklearn("function: auc", SIZES, points, "auc")
    yield cell("function: psi", SIZES, two_samples, rocsweep.psi, usual=usual)
    yield Cell(
        "function: group_auc_score",
        SIZES,
        lambda rows: partial(rocsweep.group_auc_score, *plain(rows), users(rows)),
        usual=usual,
    )

    def fitted(rows):
        labels, scores = plain(rows)
        return LogisticRegression().fit(scores[:100, None], labels[:100]), scores[:, None], labels

    yield cell(
        "function: scorer",
        TO_1M,
        fitted,
        rocsweep.scorer("roc_auc"),
        lambda *data: {"scikit-learn": partial(sklearn.metrics.get_scorer("roc_auc"), *data)},
    )


def users(rows):
    return np.random.default_rng(1).integers(0, max(rows // 50, 5), rows)


def words(codes, prefix="key_"):
    return np.array([f"{prefix}{code}" for code in range(codes.max() + 1)])[codes]


def chunked(values):
    return pa.chunked_array(np.array_split(values, 10))


def containers():
    """Name -> (sizes, a wrapper for numbers)."""
    found = {
        "list": (TO_10M, np.ndarray.tolist),
        "pandas": (SIZES, partial(pd.Series, copy=False)),
        "pandas nullable": (SIZES, lambda values: pd.Series(pd.array(values, copy=False))),
        "pandas on Arrow": (SIZES, lambda v: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(v)))),
        "polars": (SIZES, pl.Series),
        "Arrow": (SIZES, pa.array),
        "Arrow in chunks": (SIZES, chunked),
    }
    if importlib.util.find_spec("torch"):
        found["torch"] = SIZES, importlib.import_module("torch").from_numpy
    return found


TEXT_COLUMNS = {
    "NumPy U": lambda text: text,
    "NumPy object": lambda text: text.astype(object),
    "list of str": np.ndarray.tolist,
    "pandas str": lambda text: pd.Series(text, dtype="str"),
    "pandas categorical": lambda text: pd.Series(text, dtype="category"),
    "polars String": pl.Series,
    "polars Categorical": lambda text: pl.Series(text).cast(pl.Categorical),
    "Arrow string": pa.array,
}


def same_input_peers(labels, scores):
    peers = sklearn_peer("roc_auc_score")(labels, scores)
    peers["rapidstats"] = partial(rapidstats.metrics.roc_auc, labels, scores)
    if isinstance(labels, pl.Series):
        table = pl.DataFrame({"y": labels, "s": scores})
        peers["polars-ds"] = lambda: table.select(polars_ds.query_roc_auc("y", "s")).item()
    return peers


def interfaces():
    auc, usual = rocsweep.roc_auc_score, "function: roc_auc_score"
    for name, (sizes, wrap) in containers().items():

        def data(rows, wrap=wrap):
            return map(wrap, plain(rows))

        yield cell(f"interface: {name}", sizes, data, auc, same_input_peers, usual=usual)
        title = f"interface: evaluate, {name}"
        yield cell(title, TO_1M, data, rocsweep.evaluate, usual="evaluate: plain")
    labels = {name: lambda y, w=wrap: w(words(y, "class_")) for name, wrap in TEXT_COLUMNS.items()}
    labels |= {kind: lambda y, kind=kind: y.astype(kind) for kind in ("bool", "float64", "object")}
    labels |= {"-1 and 1": lambda y: 2 * y - 1, "polars Boolean": lambda y: pl.Series(y == 1)}
    for name, wrap in labels.items():

        def data(rows, wrap=wrap):
            return wrap(plain(rows)[0]), plain(rows)[1]

        peers = sklearn_peer("roc_auc_score")
        yield cell(f"interface: labels, {name}", TO_1M, data, auc, peers, usual=usual)
    for name, wrap in TEXT_COLUMNS.items():
        for option, keys in (("group", users), ("by", countries)):

            def prepare(rows, wrap=wrap, option=option, keys=keys):
                return partial(rocsweep.evaluate, *plain(rows), **{option: wrap(words(keys(rows)))})

            title = f"interface: {option}, {name}"
            yield Cell(title, TO_1M, prepare, usual=f"evaluate: {option}")


def countries(rows):
    return np.random.default_rng(2).integers(0, 5 if rows < 10_000 else 20, rows)


def evaluations():
    options = {
        "plain": lambda rows: {},
        "sample_weight": lambda rows: {"sample_weight": weighted(rows)[2]},
        "trials": lambda rows: {"trials": countries(rows) + 1},
        "group": lambda rows: {"group": users(rows)},
        "by": lambda rows: {"by": countries(rows)},
        "pos_label": lambda rows: {"pos_label": 0},
        "lower_is_positive": lambda rows: {"lower_is_positive": True},
        "skip_missing": lambda rows: {"skip_missing": True},
        "memory": lambda rows: {"memory": "256MB", "spill_dir": FOLDER},
    }
    for name, make in options.items():
        yield Cell(
            f"evaluate: {name}",
            SIZES,
            lambda rows, make=make: partial(rocsweep.evaluate, *plain(rows), **make(rows)),
            usual="function: roc_auc_score" if name == "plain" else "evaluate: plain",
        )

    def with_gaps(rows):
        labels, scores = plain(rows)
        return labels, np.where(np.arange(rows) % 50, scores, np.nan)

    def two_models(rows):
        labels, scores = plain(rows)
        return labels, {"old": scores, "new": scores * (1 - weighted(rows)[2] / 10)}

    usual = {"usual": "evaluate: plain"}
    skipping = partial(rocsweep.evaluate, skip_missing=True)
    yield cell("evaluate: skip_missing, 2% missing", TO_10M, with_gaps, skipping, **usual)
    yield cell("evaluate: compare", SIZES, two_models, rocsweep.compare, **usual)
    for name, make in (("pandas", pd.DataFrame), ("polars", pl.DataFrame), ("Arrow", pa.table)):
        for title, where in ((name, None), (f"{name}, where", "s > 0.1")):
            yield cell(
                f"evaluate: data, {title}",
                TO_10M,
                lambda rows, make=make: [make(dict(zip("ys", plain(rows), strict=True)))],
                lambda data, where=where: rocsweep.evaluate("y", "s", data=data, where=where),
                **usual,
            )


@lru_cache(maxsize=1)
def swept(rows):
    sweep = rocsweep.Sweep(*plain(rows))
    report = sweep.report()
    sweep.save(FOLDER / "saved")
    return SimpleNamespace(columns=plain(rows), sweep=sweep, report=report)


def methods():
    calls = {
        "update": lambda it: rocsweep.Sweep().update(*it.columns),
        "update and report": lambda it: rocsweep.Sweep(*it.columns).report(),
        "report again": lambda it: it.sweep.report(),
        "merge": lambda it: rocsweep.Sweep().merge(it.sweep),
        "copy": lambda it: copy.copy(it.sweep),
        "at": lambda it: it.sweep.at(0.5),
        "best": lambda it: it.sweep.best("f1"),
        "best, constrained": lambda it: it.sweep.best("recall", min_precision=0.6),
        "partial_auc": lambda it: it.sweep.partial_auc(0.1),
        "gains": lambda it: it.sweep.gains(),
        "calibration": lambda it: it.sweep.calibration(),
        "save": lambda it: it.sweep.save(FOLDER / "again"),
        "load": lambda it: rocsweep.Sweep.load(FOLDER / "saved"),
        "pickle": lambda it: pickle.dumps(it.sweep),
        "Report.to_dict": lambda it: it.report.to_dict(),
        "Report as text": lambda it: str(it.report),
    }
    for name, call in calls.items():
        yield cell(f"sweep: {name}", SIZES, lambda n: [swept(n)], call, usual="evaluate: plain")

    def draw(chart, report):
        figure = Figure()
        getattr(rocsweep.plot, chart)(report, ax=figure.subplots())
        figure.savefig(FOLDER / "chart.png")

    for chart in ("roc", "pr", "ks", "gains", "lift", "calibration", "intervals"):
        yield cell(
            f"plot: {chart}",
            TO_1M[2:],
            lambda rows: [swept(rows).report],
            partial(draw, chart),
            usual=None if chart == "roc" else "plot: roc",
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


def files():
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
        *(plain_call, "--help", "--score new", "--positive 0", "--weight new", "--trials shown"),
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


def cells():
    sections = (shapes, functions, matrices, interfaces, evaluations, methods, files, command_line)
    return [found for section in sections for found in section()]
