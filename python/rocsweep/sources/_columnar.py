"""Sources with stored types: Parquet, Arrow IPC, LazyFrames and Arrow streams."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from rocsweep.sources import _names, _values
from rocsweep.sources._engine import FAILURES, batches, pl
from rocsweep.sources._faults import first_line, placed
from rocsweep.sources._parts import Part
from rocsweep.sources._plan import Constants, Plan
from rocsweep.sources._request import KEY_ROLES, Chunk
from rocsweep.sources._where import ROW, Types

MOST_BATCH_ROWS = 2**20
FEWEST_BATCH_ROWS = 2**14
# A batch lives several times over: queued in polars, made contiguous, and in the core's hands.
BUDGET_PER_VALUE = 96
# Files are scanned together up to this size, which bounds the search for a bad row.
RUN_BYTES = 2**29
RUN_FILES = 1024


class Shape(NamedTuple):
    """What parts must share to be read in one scan."""

    format: str | None
    columns: tuple[tuple[str, str, pl.DataType], ...]  # as requested, as stored, and its type
    constants: Constants

    def types(self) -> Types:
        stored = {name: dtype for name, _, dtype in self.columns}
        return stored | {name: pl.String() for name, _ in self.constants}


def shape_of(part: Part, plan: Plan) -> Shape:
    if part.format == "ipc_stream" and (part.size or 0) > plan.memory:
        raise ValueError(
            f"{part.name} is an Arrow stream file, which is read whole, and is too large for the "
            "memory budget. Raise the budget, or save it as an Arrow IPC file or as Parquet."
        )
    try:
        schema = scan([part]).collect_schema()
    except (*FAILURES, OSError) as error:
        raise _damaged(part, error) from None
    found = schema.names()
    positions = _names.match(plan.names, found, part.name)
    columns = tuple((name, found[at], schema[found[at]]) for name, at in positions.items())
    return Shape(part.format, columns, plan.constants(part, positions, found))


def scan(parts: list[Part], stored: Types | None = None) -> pl.LazyFrame:
    paths = [part.path for part in parts]
    if parts[0].format == "parquet":
        return pl.scan_parquet(
            paths, schema=stored, extra_columns="ignore", hive_partitioning=False, glob=False
        )
    if parts[0].format == "ipc":
        return pl.scan_ipc(paths, hive_partitioning=False, glob=False)
    with open(paths[0], "rb") as file:
        return pl.read_ipc_stream(file).lazy()


def read_parts(
    shaped: Iterable[tuple[Part, Shape]], plan: Plan, key_types: Types, measure: bool
) -> Generator[Chunk, None, None]:
    """`measure` counts the rows first, so that each chunk has its share of a scan's weight."""
    for shape, parts in _runs(shaped):
        yield from _Run(shape, parts, plan, key_types).read(measure)


def read_lazy(source: pl.LazyFrame, plan: Plan) -> Iterator[Chunk]:
    schema = source.collect_schema()
    found = schema.names()
    positions = _names.require(plan.names, found, "The source")
    columns = tuple((name, found[at], schema[found[at]]) for name, at in positions.items())
    shape = Shape(None, columns, ())
    key_types = common_key_types([shape.types()], plan)
    wording = "Row {}" if plan.predicate is None else "Row {} of those that pass the predicate"
    try:
        yield from _chunks(_query(source, shape, plan, key_types), plan, wording.format)
    except FAILURES as error:
        raise ValueError(f"The source could not be read: {first_line(error)}") from error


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


def _query(
    source: pl.LazyFrame, shape: Shape, plan: Plan, key_types: Types, *also: str
) -> pl.LazyFrame:
    """A column for each role, of the rows that pass. polars pushes both down to the scan."""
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
                convert = partial(_values.as_type, name=name, dtype=dtype)
                selected[name] = columns[name].map_batches(convert, dtype, is_elementwise=True)
            else:
                selected[name] = columns[name]
    query = source.with_columns(**selected).select(pl.selectors.by_name(*selected, *also))
    if plan.predicate is not None:
        query = plan.predicate.apply(query)
    return query.select(*also, **{role: "\0" + role for role in plan.roles})


def _chunks(query: pl.LazyFrame, plan: Plan, place: Callable[[int], str]) -> Iterator[Chunk]:
    rows = plan.memory // (BUDGET_PER_VALUE * len(plan.roles))
    dialect = _values.Dialect()
    start = 0
    for frame in batches(query, min(max(rows, FEWEST_BATCH_ROWS), MOST_BATCH_ROWS)):
        yield plan.chunk(frame.to_dict(), partial(_shifted, place, start), dialect)
        start += frame.height


def _shifted(place: Callable[[int], str], start: int, row: int) -> str:
    return place(start + row)


def _runs(shaped: Iterable[tuple[Part, Shape]]) -> Iterator[tuple[Shape, list[Part]]]:
    run: list[Part] = []
    size, current = 0, None
    for part, shape in shaped:
        # polars scans IPC files together only if all their columns agree, and ours may not.
        joins = shape == current and part.format == "parquet" and part.size is not None
        if current is not None and not (joins and size < RUN_BYTES and len(run) < RUN_FILES):
            yield current, run
            run, size = [], 0
        run.append(part)
        size, current = size + (part.size or 0), shape
    if current is not None:
        yield current, run


class _Run(NamedTuple):
    shape: Shape
    parts: list[Part]
    plan: Plan
    key_types: Types

    def read(self, measure: bool) -> Iterator[Chunk]:
        left = size = sum(part.weight for part in self.parts)
        try:
            rows = self._scan(self.parts).select(pl.len()).collect().item() if measure else 0
            with placed(lambda _: f"{self.parts[0].name} or a part beside it"):
                for chunk in _chunks(self._query(self._scan(self.parts)), self.plan, self._place):
                    step = size * len(chunk.columns["label"]) // rows if rows else 0
                    left -= step
                    yield chunk._replace(weight=step)
        except (*FAILURES, OSError) as error:
            raise self._blame(error) from None
        yield Chunk({}, self._place, left)

    def _scan(self, parts: list[Part]) -> pl.LazyFrame:
        return scan(parts, {stored: dtype for _, stored, dtype in self.shape.columns})

    def _query(self, source: pl.LazyFrame, *also: str) -> pl.LazyFrame:
        return _query(source, self.shape, self.plan, self.key_types, *also)

    def _place(self, row: int) -> str:
        """Read again with row numbers, which the first reading doesn't pay for."""
        for part in self.parts:
            numbered = self._query(self._scan([part]).with_row_index(ROW, 1), ROW).select(ROW)
            for frame in batches(numbered, MOST_BATCH_ROWS):
                if row < frame.height:
                    return f"{part.name}, row {frame[row, 0]}"
                row -= frame.height
        return f"{self.parts[-1].name}, which changed while it was read"

    def _blame(self, error: BaseException) -> ValueError:
        for part in self.parts[:-1]:
            try:
                for _ in batches(self._query(self._scan([part])), FEWEST_BATCH_ROWS):
                    pass
            except (*FAILURES, OSError) as own:
                return _damaged(part, own)
        return _damaged(self.parts[-1], error)


def _damaged(part: Part, error: BaseException) -> ValueError:
    return ValueError(f"{part.name} cannot be read; it may be cut short: {first_line(error)}")
