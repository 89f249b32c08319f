"""What the survey times. A cell varies one factor, and names its peers or its usual case."""

import copy
import pickle
from functools import lru_cache, partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import rapidstats.metrics
import sklearn.metrics
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

import headline
import rocsweep
from survey_base import (
    FOLDER,
    LARGE,
    SIZES,
    TO_1M,
    TO_10M,
    Cell,
    cell,
    countries,
    plain,
    sklearn_peer,
    users,
    weighted,
)
from survey_files import command_line, file_formats
from survey_interfaces import interfaces
from survey_shapes import SHAPES, classes, indicators, shaped


def like_sklearn(title, sizes, data, name, **options):
    ours = partial(getattr(rocsweep, name), **options)
    return cell(title, sizes, data, ours, sklearn_peer(name, **options))


def shapes():
    works = {
        "roc_auc_score": SIZES,
        "evaluate": TO_10M[2:],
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
    for size in (2, 500, 100_000):
        yield cell(
            f"function: group_auc_score, {size:,} rows a group",
            TO_10M[2:],
            lambda rows, size=size: (*plain(rows), users(rows, size)),
            rocsweep.group_auc_score,
            usual="function: group_auc_score",
        )

    metric = rocsweep.callbacks.XGBoostMetric()
    yield cell("function: a boosting callback", TO_1M, plain, metric, usual=usual)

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
            TO_10M if name in ("pos_label", "lower_is_positive", "skip_missing") else SIZES,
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

    def compared(rows):
        labels, scores = plain(rows)
        return [rocsweep.compare(labels, {"old": scores, "new": np.round(scores, 1)})]

    def overview(results):
        rocsweep.plot.overview(results).savefig(FOLDER / "chart.png")

    def learning(labels, scores):
        figure = Figure()
        model, features = LogisticRegression(), scores[:, None]
        rocsweep.plot.learning_curve(model, features, labels, ax=figure.subplots())
        figure.savefig(FOLDER / "chart.png")

    usual = {"usual": "plot: roc"}
    yield cell("plot: differences", TO_1M[1:2], compared, partial(draw, "differences"), **usual)
    yield cell("plot: overview", TO_1M[1:2], compared, overview, **usual)
    yield cell("plot: learning_curve", TO_1M[1:2], plain, learning, **usual)
    for chart in ("roc", "pr", "ks", "gains", "lift", "calibration", "intervals"):
        yield cell(
            f"plot: {chart}",
            TO_1M[1:],
            lambda rows: [swept(rows).report],
            partial(draw, chart),
            usual=None if chart == "roc" else "plot: roc",
        )


def cells():
    sections = (shapes, functions, matrices, interfaces, evaluations, methods)
    return [found for section in (*sections, file_formats, command_line) for found in section()]
