"""The query over a source with stored types: a column for each role, of the rows that pass."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from rocsweep.sources import _names, _values
from rocsweep.sources._engine import FAILURES, batches, pl
from rocsweep.sources._faults import first_line
from rocsweep.sources._keys import common_key_types
from rocsweep.sources._plan import Constants, Plan
from rocsweep.sources._query import query
from rocsweep.sources._request import Chunk
from rocsweep.sources._where import Types

MOST_BATCH_ROWS = 2**20
FEWEST_BATCH_ROWS = 2**14
TEXT_BYTES = 48  # a guess at one value


class Shape(NamedTuple):
    """What parts must share to be read in one scan."""

    columns: tuple[tuple[str, str, pl.DataType], ...]  # as requested, as stored, and its type
    constants: Constants = ()

    @classmethod
    def of(cls, schema: pl.Schema, positions: Mapping[str, int]) -> "Shape":
        found = list(schema.items())
        return cls(tuple((name, *found[at]) for name, at in positions.items()))

    def types(self) -> Types:
        stored = {name: dtype for name, _, dtype in self.columns}
        return stored | {name: pl.String() for name, _ in self.constants}

    def rows_within(self, memory: int) -> int:
        row = sum(8 if dtype.is_numeric() else TEXT_BYTES for dtype in self.types().values())
        return max(memory // row, FEWEST_BATCH_ROWS)


def read_lazy(source: pl.LazyFrame, plan: Plan, key_types: Types | None = None) -> Iterator[Chunk]:
    """A LazyFrame or an Arrow stream, which can be read only from start to end."""
    schema = source.collect_schema()
    shape = Shape.of(schema, _names.require(plan.names, schema.names(), "The source"))
    whole = query(source, shape, plan, key_types or common_key_types([shape.types()], plan))
    wording = "Row {}" if plan.predicate is None else "Row {} of those that pass the predicate"
    dialect = _values.Dialect()
    start = 0
    try:
        # polars keeps several batches waiting.
        for frame in batches(whole, min(shape.rows_within(plan.memory // 8), MOST_BATCH_ROWS)):
            yield plan.chunk(frame.to_dict(), partial(_row, wording, start), dialect)
            start += frame.height
    except FAILURES as error:
        raise ValueError(f"The source could not be read: {first_line(error)}") from error


def _row(wording: str, start: int, row: int) -> str:
    return wording.format(start + row)
