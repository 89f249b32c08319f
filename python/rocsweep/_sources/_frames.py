"""pandas and polars frames in memory: their own columns, with no copy and no reader."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocsweep._input.containers import is_instance, take_rows
from rocsweep._sources.faults import placed
from rocsweep._sources.names import require_columns
from rocsweep._sources.request import Chunk, Request

SOURCE = "The frame"
ROW = "Row {}".format


def is_frame(data: Any) -> bool:
    return is_instance(data, "pandas", "DataFrame") or is_instance(data, "polars", "DataFrame")


def read(frame: Any, request: Request) -> Chunk:
    roles = request.roles()
    columns = _pick(frame, list(roles.values()))
    by_role = {role: columns[name] for role, name in roles.items()}
    if request.where is None:
        return Chunk(by_role, ROW)
    passes = _passing(frame, request)
    by_role = {role: take_rows(column, passes) for role, column in by_role.items()}
    return Chunk(by_role, lambda row: ROW(np.flatnonzero(passes)[row]))


def _pick(frame: Any, names: list[str]) -> dict[str, Any]:
    found = list(frame.columns)
    return {name: frame[found[at]] for name, at in require_columns(names, found, SOURCE).items()}


def _passing(frame: Any, request: Request) -> NDArray[np.bool_]:
    from rocsweep._sources._polars import check_alive
    from rocsweep._sources._predicate import Predicate
    from rocsweep._sources._values import NumberStyle

    check_alive()
    predicate = Predicate(request.where, request.by, style := NumberStyle())
    columns = {name: _in_polars(column) for name, column in _pick(frame, predicate.names).items()}
    with placed(ROW):
        return predicate.mask(columns, len(frame), style).to_numpy()


def _in_polars(column: Any) -> Any:
    from rocsweep._sources._polars import pl

    if isinstance(column, pl.Series):
        return column
    if column.dtype.kind == "O" and getattr(column.dtype, "storage", None) != "pyarrow":
        # polars would need pyarrow to convert these, and pandas works without it.
        return pl.Series(column.astype(object).where(column.notna(), None).tolist(), strict=False)
    return pl.Series(column)
