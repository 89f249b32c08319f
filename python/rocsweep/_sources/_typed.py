"""The query over a source with stored types: a column for each role, of the rows that pass."""

import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import NamedTuple

from rocsweep._sources._keys import as_key, common_key_types
from rocsweep._sources._plan import ReadPlan
from rocsweep._sources._polars import FAILURES, Types, batches, pl
from rocsweep._sources.faults import first_line
from rocsweep._sources.names import require_columns
from rocsweep._sources.request import KEY_ROLES, Chunk

MOST_BATCH_ROWS = 2**20
FEWEST_BATCH_BYTES = 2**18
ODD_ZONE = re.compile(rb"[+-]\d\d:(?!00)\d\d")
"""polars panics at a time zone such as +05:30."""
TEXT_BYTES = 48  # This is a guess at the size of one text value.


class Shape(NamedTuple):
    """What parts must share to be read in one scan."""

    # Each column has its requested name, its stored name and its type.
    columns: tuple[tuple[str, str, pl.DataType], ...]
    constants: tuple[tuple[str, str | None], ...] = ()

    @classmethod
    def of(cls, schema: pl.Schema, positions: Mapping[str, int]) -> Shape:
        found = list(schema.items())
        return cls(tuple((name, *found[at]) for name, at in positions.items()))

    def types(self) -> Types:
        stored = {name: dtype for name, _, dtype in self.columns}
        return stored | {name: pl.String() for name, _ in self.constants}

    def stored_names(self) -> list[str]:
        return list(dict.fromkeys(stored for _, stored, _ in self.columns))

    def texts(self) -> set[str]:
        return {stored for _, stored, dtype in self.columns if dtype in (pl.String, pl.Binary)}

    def row_bytes(self) -> int:
        return sum(8 if dtype.is_numeric() else TEXT_BYTES for dtype in self.types().values())

    def rows_within(self, memory: int, text_bytes: int = 0) -> int:
        """The rows that fit `memory`. `text_bytes` is the size of a row's text, if it is known."""
        return max(memory, FEWEST_BATCH_BYTES) // max(self.row_bytes(), text_bytes) or 1


def query(
    source: pl.LazyFrame, shape: Shape, plan: ReadPlan, key_types: Types, *also: str
) -> pl.LazyFrame:
    """A column for each role, of the rows that pass. polars pushes both down to the scan."""
    types = shape.types()
    columns = {name: pl.selectors.by_name(stored).as_expr() for name, stored, _ in shape.columns}
    columns |= {name: pl.lit(value, pl.String) for name, value in shape.constants}
    selected = {}
    for role, name in plan.roles.items():
        column = columns[name]
        if role in KEY_ROLES:
            column = as_key(column, name, types[name], key_types[role])
        elif isinstance(types[name], (pl.Categorical, pl.Enum)):
            column = column.cast(pl.String)
        selected["\0" + role] = column
    if plan.predicate is not None:
        source = plan.predicate.apply(source, shape.columns, dict(shape.constants))
    return source.with_columns(**selected).select(
        *also, **{role: "\0" + role for role in plan.roles}
    )


def read_lazy(
    source: pl.LazyFrame, plan: ReadPlan, key_types: Types | None = None
) -> Iterator[Chunk]:
    try:
        schema = source.collect_schema()
        shape = Shape.of(schema, require_columns(plan.names, schema.names(), "The source"))
        key_types = key_types or common_key_types([shape.types()], plan.roles)
        # polars keeps several batches waiting.
        rows = min(shape.rows_within(plan.memory // 8), MOST_BATCH_ROWS)
        yield from chunks_of(batches(query(source, shape, plan, key_types), rows), plan)
    except FAILURES as error:
        raise ValueError(f"The source could not be read: {first_line(error)}") from error


def chunks_of(frames: Generator[pl.DataFrame], plan: ReadPlan) -> Iterator[Chunk]:
    """The results of `query` on a source that has no files, so that errors count its rows."""
    wording = "Row {}" if plan.predicate is None else "Row {} of those that pass the predicate"
    start = 0
    with closing(frames):
        for frame in frames:
            yield plan.chunk(frame.to_dict(), partial(_row, wording, start), plan.style)
            start += frame.height


def _row(wording: str, start: int, row: int) -> str:
    return wording.format(start + row)
