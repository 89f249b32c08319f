"""The survey's cells for each library's columns of scores, labels and keys."""

import importlib.util
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import pyarrow as pa
import rapidstats.metrics

import rocsweep
from survey_base import (
    SIZES,
    TO_1M,
    TO_10M,
    Cell,
    cell,
    countries,
    plain,
    sklearn_peer,
    users,
    words,
)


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
