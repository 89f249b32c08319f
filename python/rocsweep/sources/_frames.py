"""pandas and polars frames in memory: their own columns, with no copy and no reader."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocsweep import _columns
from rocsweep._libraries import is_instance
from rocsweep.sources import _names
from rocsweep.sources._request import Chunk, Request

SOURCE = "The frame"


def is_frame(data: Any) -> bool:
    return is_instance(data, "pandas", "DataFrame") or is_instance(data, "polars", "DataFrame")


def read(frame: Any, request: Request) -> Chunk:
    roles = request.roles()
    columns = _pick(frame, list(roles.values()))
    chunk = Chunk({role: columns[name] for role, name in roles.items()}, "Row {}".format)
    return chunk if request.where is None else keep(chunk, _passing(frame, request.where))


def keep(chunk: Chunk, mask: NDArray[np.bool_]) -> Chunk:
    columns = {role: _columns.take(column, mask) for role, column in chunk.columns.items()}
    return chunk._replace(
        columns=columns, place=lambda row: chunk.place(int(np.flatnonzero(mask)[row]))
    )


def _pick(frame: Any, names: list[str]) -> dict[str, Any]:
    found = list(frame.columns)
    return {name: frame[found[at]] for name, at in _names.require(names, found, SOURCE).items()}


def _passing(frame: Any, where: str) -> NDArray[np.bool_]:
    from rocsweep.sources._engine import check_alive, pl
    from rocsweep.sources._where import Predicate

    check_alive()
    predicate = Predicate(where)
    columns = {}
    for name, column in _pick(frame, predicate.names).items():
        if isinstance(column, pl.Series):
            columns[name] = column
        elif column.dtype.kind == "O" and getattr(column.dtype, "storage", None) != "pyarrow":
            # polars would need pyarrow to convert these, and pandas works without it.
            values = column.to_numpy(dtype=object, na_value=None).tolist()
            columns[name] = pl.Series(values, strict=False)
        else:
            columns[name] = pl.Series(column)
    mask = np.zeros(len(frame), np.bool_)
    mask[predicate.rows(columns, len(frame)).to_numpy()] = True
    return mask
