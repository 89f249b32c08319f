"""The live rows of a Delta or Iceberg table, as a LazyFrame that is fixed at one version."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from rocsweep._base.errors import RequestError, RowError
from rocsweep._base.optional import require
from rocsweep._sources import _credentials, _typed
from rocsweep._sources._plan import ReadPlan
from rocsweep._sources._polars import Types, pl
from rocsweep._sources.faults import Place, first_line
from rocsweep._sources.names import match_columns
from rocsweep._sources.parts import Part
from rocsweep._sources.request import Chunk


class LakeTable(NamedTuple):
    part: Part
    rows: pl.LazyFrame
    types: Types
    """The needed columns have these types."""


def open_lake_table(part: Part, plan: ReadPlan) -> LakeTable:
    purpose = f"Reading the {_title(part)}"
    with _failing_as(part):
        rows = _delta(part, purpose) if part.format == "delta" else _iceberg(part, purpose)
        schema = rows.collect_schema()
    positions = match_columns(plan.names, schema.names(), part.name)
    constants = plan.constants(part, positions, schema.names())
    rows = rows.with_columns(
        pl.lit(value, pl.String).alias(name) for name, value in constants.items()
    )
    types = {name: schema.dtypes()[at] for name, at in positions.items()}
    return LakeTable(part, rows, types | dict.fromkeys(constants, pl.String()))


def read(table: LakeTable, plan: ReadPlan, key_types: Types) -> Iterator[Chunk]:
    with _failing_as(table.part):
        for chunk in _typed.read_lazy(table.rows, plan, key_types):
            yield chunk._replace(place=partial(_place, table.part, chunk.place))


def _place(part: Part, place: Place, row: int) -> str:
    return f"{part.name}, {place(row).lower()}"


def _title(part: Part) -> str:
    return f"{'Delta' if part.format == 'delta' else 'Iceberg'} table {part.name}"


@contextmanager
def _failing_as(part: Part) -> Iterator[None]:
    try:
        yield
    except ImportError, MemoryError, RequestError, RowError:
        raise
    except Exception as error:  # Each library has errors of its own, and passes on others'.
        raise ValueError(f"The {_title(part)} cannot be read: {first_line(error)}") from error


def _delta(part: Part, purpose: str) -> pl.LazyFrame:
    require("deltalake", purpose)
    # An older deltalake ignores the deletion vector of a file whose path needs escaping.
    if not part.is_remote:
        return pl.scan_delta(os.path.realpath(part.path))
    options = None
    if _credentials.cloud_of(part.path) == "s3":
        # deltalake, unlike polars, refuses an endpoint on plain HTTP unless told.
        options = _credentials.s3_settings() | {"allow_http": "true"}
    return pl.scan_delta(part.path, storage_options=options)


def _iceberg(part: Part, purpose: str) -> pl.LazyFrame:
    require("pyiceberg", purpose)
    require("pyarrow", purpose)
    # polars advertises a faster planner, from a thread of its own and at every scan.
    warnings.filterwarnings("ignore", ".*polars_iceberg", pl.exceptions.PerformanceWarning)
    options: dict[str, Any] = {}
    if _credentials.cloud_of(part.path) == "s3":
        # pyiceberg takes these from its own properties alone.
        options = {f"s3.{name}": value for name, value in _credentials.s3_settings().items()}
    path = part.path if part.is_remote else os.path.abspath(part.path)
    return pl.scan_iceberg(path, storage_options=options or None)
