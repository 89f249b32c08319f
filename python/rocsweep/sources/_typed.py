"""The query over a source with stored types: a column for each role, of the rows that pass."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from rocsweep._errors import RowError
from rocsweep.sources import _names, _values
from rocsweep.sources._engine import FAILURES, batches, pl
from rocsweep.sources._faults import first_line
from rocsweep.sources._plan import Constants, Plan
from rocsweep.sources._request import KEY_ROLES, Chunk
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


def read_lazy(source: pl.LazyFrame, plan: Plan) -> Iterator[Chunk]:
    """A LazyFrame or an Arrow stream, which can be read only from start to end."""
    schema = source.collect_schema()
    shape = Shape.of(schema, _names.require(plan.names, schema.names(), "The source"))
    whole = query(source, shape, plan, common_key_types([shape.types()], plan))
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


def common_key_types(parts: Iterable[Mapping[str, pl.DataType]], plan: Plan) -> Types:
    """One type for each kind of key, in which equal keys of all parts are equal and no others."""
    roles = {role: plan.roles[role] for role in KEY_ROLES if role in plan.roles}
    seen = [dict(types) for types in parts]
    return {role: _common({types[name] for types in seen}) for role, name in roles.items()}


def _common(types: set[pl.DataType]) -> pl.DataType:
    types = {dtype for dtype in types if not isinstance(dtype, pl.Null)}
    if any(dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128) for dtype in types):
        return pl.String()
    if len(types) == 1:
        return types.pop()
    if types and all(dtype.is_unsigned_integer() for dtype in types):
        return pl.UInt64()
    # The core compares bit patterns, by which 2^64 - 1 would be -1.
    if types and all(dtype.is_integer() and dtype != pl.UInt64 for dtype in types):
        return pl.Int64()
    return pl.String()


def _as_key(column: pl.Expr, stored: pl.DataType, common: pl.DataType) -> pl.Expr:
    if stored == common or not stored.is_float():
        return column.cast(common)
    # pandas stores a part's integer ids as floats if one of them is missing.
    whole = pl.when(column == column.floor()).then(column.cast(pl.Int128, strict=False))
    return pl.coalesce(whole.cast(common), column.fill_nan(None).cast(common))


def query(
    source: pl.LazyFrame, shape: Shape, plan: Plan, key_types: Types, *also: str
) -> pl.LazyFrame:
    """polars pushes the choice of columns, and the predicate, down to the scan."""
    types = shape.types()
    columns = {name: pl.selectors.by_name(stored).as_expr() for name, stored, _ in shape.columns}
    columns |= {name: pl.lit(value, pl.String) for name, value in shape.constants}
    selected = {}
    for role, name in plan.roles.items():
        column = columns[name]
        if role in KEY_ROLES:
            column = _as_key(column, types[name], key_types[role])
        elif isinstance(types[name], (pl.Categorical, pl.Enum)):
            column = column.cast(pl.String)
        selected["\0" + role] = column
    if plan.predicate is not None:
        wanted = plan.predicate.types({name: types[name] for name in plan.tested})
        constants = dict(shape.constants)
        for name, dtype in wanted.items():
            if name in constants:
                value = _values.as_type(pl.Series([constants[name]], dtype=pl.String), name, dtype)
                selected[name] = pl.lit(value.item(), dtype)
            elif dtype != types[name]:
                convert = partial(_comparable, name=name, dtype=dtype)
                selected[name] = columns[name].map_batches(convert, dtype, is_elementwise=True)
            else:
                selected[name] = columns[name]
    named = [column.alias(name) for name, column in selected.items()]
    query = source.with_columns(named).select(pl.selectors.by_name(*selected, *also))
    if plan.predicate is not None:
        query = plan.predicate.apply(query)
    return query.select(*also, **{role: "\0" + role for role in plan.roles})


class IncomparableError(ValueError):
    """polars rebuilds an exception from its message alone, which a RowError doesn't allow."""


def _comparable(column: pl.Series, name: str, dtype: pl.DataType) -> pl.Series:
    try:
        return _values.as_type(column, name, dtype)
    except RowError as error:
        raise IncomparableError(f"column {name!r}: {error.problem}") from None
