"""Frames and mappings in memory, alone or as a series of batches: their own columns, uncopied."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocsweep._input.alignment import check_aligned
from rocsweep._input.containers import is_instance, on_host, take_rows
from rocsweep._sources.faults import placed
from rocsweep._sources.names import require_columns
from rocsweep._sources.request import Chunk, Request


def is_frame(data: Any) -> bool:
    """A mapping of names to columns counts as one."""
    return (
        is_instance(data, "pandas", "DataFrame")
        or is_instance(data, "polars", "DataFrame")
        or isinstance(data, Mapping)
    )


def is_batches(data: Any) -> bool:
    """Only a list or a tuple can be looked into, since an iterator would lose its first batch."""
    if isinstance(data, (list, tuple)):
        return not all(isinstance(item, (str, os.PathLike)) for item in data)
    is_stream = hasattr(data, "__arrow_c_stream__") or is_instance(data, "polars", "LazyFrame")
    is_other = is_stream or is_frame(data) or isinstance(data, (str, bytes, np.ndarray))
    # Another library's frame is iterable too, but gives only the names of its columns.
    return not is_other and isinstance(data, Iterable) and not hasattr(type(data), "columns")


def read_batches(batches: Iterable[Any], request: Request) -> Iterator[Chunk]:
    time_types: dict[str, str] = {}
    for number, batch in enumerate(batches):
        name = f"Batch {number}"
        if is_instance(batch, "pyarrow", "Table", "RecordBatch"):
            # A mapping would hide a needed name that stands twice.
            require_columns([*request.roles().values()], batch.schema.names, name)
            batch = dict(zip(batch.schema.names, batch.columns, strict=True))
        if not is_frame(batch):
            raise TypeError(
                f"{name} of data is {type(batch).__name__}, but must be a frame or a mapping of "
                "names to columns. Paths go in a list of their own."
            )
        chunk = read(batch, request, name, f"{name}, row")
        for role, column in chunk.columns.items():
            # The core takes a time as a count of its unit, so two units would not compare.
            kind = str(getattr(column, "dtype", getattr(column, "type", "")))
            is_time = any(word in kind.lower() for word in ("time", "date", "duration"))
            if time_types.setdefault(role, kind * is_time) != kind * is_time:
                raise ValueError(
                    f"{name} has {request.roles()[role]!r} as {kind}, unlike the first batch. "
                    "Give times one type in all batches."
                )
        yield chunk


def read(frame: Any, request: Request, source: str = "The frame", row: str = "Row") -> Chunk:
    roles = request.roles()
    columns = _pick(frame, list(roles.values()), source)
    by_role = {role: columns[name] for role, name in roles.items()}
    # Empty lists have no type that a predicate could be checked against.
    if request.where is None or (isinstance(frame, Mapping) and not len(by_role["label"])):
        return Chunk(by_role, lambda at: f"{row} {at}")
    with placed(lambda at: f"{row} {at}"):
        passes = _passing(frame, request, source)
    by_role = {role: take_rows(column, passes) for role, column in by_role.items()}
    return Chunk(by_role, lambda at: f"{row} {np.flatnonzero(passes)[at]}")


def _pick(frame: Any, names: list[str], source: str) -> dict[str, Any]:
    found = list(frame if isinstance(frame, Mapping) else frame.columns)
    picked = {name: frame[found[at]] for name, at in require_columns(names, found, source).items()}
    if isinstance(frame, Mapping):
        picked = {name: on_host(column) for name, column in picked.items()}
        if absent := [name for name, column in picked.items() if column is None]:
            raise ValueError(f"{source} has None as its column {absent[0]!r}.")
        check_aligned(**{f"{source}'s {name!r}": column for name, column in picked.items()})
    return picked


def _passing(frame: Any, request: Request, source: str) -> NDArray[np.bool_]:
    from rocsweep._sources._polars import check_alive
    from rocsweep._sources._predicate import Predicate
    from rocsweep._sources._values import NumberStyle

    check_alive()
    predicate = Predicate(request.where, request.by, style := NumberStyle())
    picked = _pick(frame, [request.label, *predicate.names], source)
    columns = {name: _in_polars(picked[name]) for name in predicate.names}
    return predicate.mask(columns, len(picked[request.label]), style).to_numpy()


def _in_polars(column: Any) -> Any:
    from rocsweep._sources._polars import pl

    if is_instance(column, "pandas", "Series"):
        if column.dtype.kind == "O" and getattr(column.dtype, "storage", None) != "pyarrow":
            # polars would need pyarrow to convert these, and pandas works without it.
            column = column.astype(object).where(column.notna(), None).tolist()
    elif isinstance(column, np.ndarray) and (column.dtype.kind == "O" or np.ma.isMA(column)):
        column = column.tolist()
    return column if isinstance(column, pl.Series) else pl.Series(column, strict=False)
