"""Scores that are stored as both classes' pair: a list, or a vector as Spark writes it."""

import sys
from typing import Any

from rocsweep._base.errors import POS_LABEL, InputError, RowError
from rocsweep._input.containers import is_instance
from rocsweep._sources.request import Chunk, Request

_SPARK_VECTOR = ["type", "size", "indices", "values"]
NOT_A_PAIR = "the vector does not hold two classes. Pass one class's scores as a column."


def positive_entry(name: str, pos_label: Any) -> int:
    if pos_label not in (None, 0, 1):
        raise InputError(
            t"{name} holds the scores of classes 0 and 1, and {POS_LABEL} is neither. "
            t"Pass the label column that the model was fitted to, or one class's scores."
        )
    return int(pos_label != 0)


def as_scores(chunk: Chunk, request: Request) -> Chunk:
    """The chunk, with the positive class's entry in place of each pair."""
    entries = {
        role: _entry(column, name, request.pos_label)
        for role, name in request.roles().items()
        if role.startswith("score")
        and is_instance(column := chunk.columns[role], "polars", "Series")
        and column.dtype.is_nested()
    }
    return chunk._replace(columns=chunk.columns | entries) if entries else chunk


def _entry(column: Any, name: str, pos_label: Any) -> Any:
    pl, entry = sys.modules["polars"], positive_entry(name, pos_label)
    if not isinstance(column.dtype, pl.Struct):
        values = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
        sizes, scores = values.list.len(), values.list.get(entry, null_on_oob=True)
    elif column.struct.fields == _SPARK_VECTOR:
        size, indices, values = (pl.col(field) for field in _SPARK_VECTOR[1:])
        # A sparse vector lists its indices in rising order, and leaves out its zeros.
        end = -entry
        sparse = (
            pl.when(indices.list.get(end, null_on_oob=True) == entry)
            .then(values.list.get(end, null_on_oob=True))
            .otherwise(0.0)
        )
        dense = values.list.get(entry, null_on_oob=True)
        sizes, scores = column.struct.unnest().select(
            sizes=pl.coalesce(size, values.list.len()),
            scores=pl.when(size.is_null()).then(dense).otherwise(sparse),
        )
    else:
        raise ValueError(f"{name} holds records, where real numbers are needed. Pass one field.")
    if (odd := sizes != 2).any():
        raise RowError(name, odd.arg_true()[0], NOT_A_PAIR)
    return scores
