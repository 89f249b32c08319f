"""Parquet and Arrow IPC parts, read a window of rows at a time.

Left to stream a whole file, polars reads ahead by several row groups for each thread, and keeps all
of an IPC file mapped. A window bounds both, whatever the number of threads.
"""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

from rocsweep.sources import _names, _values
from rocsweep.sources._ahead import ahead
from rocsweep.sources._engine import FAILURES, pl
from rocsweep.sources._faults import first_line
from rocsweep.sources._parts import Part
from rocsweep.sources._plan import Plan
from rocsweep.sources._query import IncomparableError, query
from rocsweep.sources._request import Chunk
from rocsweep.sources._typed import MOST_BATCH_ROWS, Shape
from rocsweep.sources._where import ROW, Types

WINDOWS_AHEAD = 2
# Those ahead, the one in use, and as much again for pages being decoded and for contiguous copies.
WINDOWS_IN_BUDGET = 2 * (WINDOWS_AHEAD + 1)
WINDOWS_PLANNED = 32
ROWS_PER_THREAD = 2**23
LIKELY_ROW_BYTES = 8
SMALL_FILE_BYTES = 2**20
READ_FAILURES = (*FAILURES, OSError, IncomparableError)


class Table(NamedTuple):
    """A part, with what its footer says."""

    part: Part
    shape: Shape


class _Window(NamedTuple):
    """Some rows of one part, or several small parts whole."""

    tables: list[Table]
    source: pl.LazyFrame
    start: int
    weight: int


def open_table(part: Part, plan: Plan) -> Table:
    if part.format == "ipc_stream" and (part.size or 0) > plan.memory:
        raise ValueError(
            f"{part.name} is an Arrow stream file, which is read whole, and is too large for the "
            "memory budget. Raise the budget, or save it as an Arrow IPC file or as Parquet."
        )
    try:
        schema = scan([part]).collect_schema()
    except READ_FAILURES as error:
        raise _damaged(part, error) from None
    positions = _names.match(plan.names, schema.names(), part.name)
    constants = plan.constants(part, positions, schema.names())
    return Table(part, Shape.of(schema, positions)._replace(constants=constants))


def scan(parts: list[Part], shape: Shape | None = None) -> pl.LazyFrame:
    paths = [part.path for part in parts]
    if parts[0].format == "parquet":
        schema = None if shape is None else {stored: dtype for _, stored, dtype in shape.columns}
        return pl.scan_parquet(
            paths, schema=schema, extra_columns="ignore", hive_partitioning=False, glob=False
        )
    if parts[0].format == "ipc":
        return pl.scan_ipc(paths, hive_partitioning=False, glob=False)
    with parts[0].open() as file:
        return pl.read_ipc_stream(file).lazy()


class TableReader:
    def __init__(self, plan: Plan, key_types: Types) -> None:
        self._plan = plan
        self._key_types = key_types
        self._dialect = _values.Dialect()
        self._row_bytes: float = LIKELY_ROW_BYTES

    def read(self, tables: list[Table]) -> Generator[Chunk, None, None]:
        if len(tables) == 1 and (chunks := self._small_whole(tables[0])) is not None:
            yield from chunks
            return
        planned = _in_bursts(self._windows(tables))
        with closing(ahead(self._chunks, planned, WINDOWS_AHEAD)) as windows:
            for chunks in windows:
                while chunks:
                    yield chunks.pop(0)

    def _small_whole(self, table: Table) -> list[Chunk] | None:
        """Counting a small file's rows costs as much as reading them, so try one window first."""
        part, most = table.part, self._window_rows(table.shape)
        if part.size is None or part.size > SMALL_FILE_BYTES or self._plan.predicate is not None:
            return None
        chunks = self._chunks(_Window([table], scan([part], table.shape).head(most), 0, part.size))
        return chunks if sum(len(chunk.columns["label"]) for chunk in chunks) < most else None

    def _window_rows(self, shape: Shape) -> int:
        most = shape.rows_within(self._plan.memory // WINDOWS_IN_BUDGET)
        return min(most, ROWS_PER_THREAD * max(self._plan.threads, 2))

    def _windows(self, tables: list[Table]) -> Iterator[_Window]:
        for (shape, _), run in groupby(tables, lambda table: (table.shape, table.part.format)):
            most = self._window_rows(shape)
            for bundle in self._bundles(run, most):
                yield from self._cut(bundle, most)

    def _bundles(self, tables: Iterable[Table], most_rows: int) -> Iterator[list[Table]]:
        """Parts that may well fit one window, since each scan has a fixed cost."""
        bundle: list[Table] = []
        size = 0
        for table in tables:
            size += table.part.weight
            # polars scans IPC files together only if all their columns agree, and ours may not.
            if bundle and (size > most_rows * self._row_bytes or table.part.format != "parquet"):
                yield bundle
                bundle, size = [], table.part.weight
            bundle.append(table)
        yield bundle

    def _cut(self, tables: list[Table], most: int) -> Iterator[_Window]:
        parts = [table.part for table in tables]
        weight = sum(part.weight for part in parts)
        source = scan(parts, tables[0].shape)
        try:
            source.collect_schema()  # so that its slices share one reading of the footer
            rows = _height(source)
        except READ_FAILURES as error:
            raise self._blame(tables, error) from None
        self._row_bytes = weight / rows if rows else self._row_bytes
        if rows > most and len(tables) > 1:
            yield from self._cut(tables[: len(tables) // 2], most)
            yield from self._cut(tables[len(tables) // 2 :], most)
        elif rows:
            count = -(-rows // most)
            size = -(-rows // count)
            for start in range(0, rows, size):
                window = source if count == 1 else source.slice(start, size)
                yield _Window(tables, window, start, weight // count)

    def _chunks(self, window: _Window) -> list[Chunk]:
        try:
            frame = self._collect(window.tables[0], window.source)
        except READ_FAILURES as error:
            raise self._blame(window.tables, error) from None
        count = -(-frame.height // MOST_BATCH_ROWS) or 1
        size = -(-frame.height // count)
        return [
            self._plan.chunk(
                frame.slice(at * size, size).to_dict(),
                partial(self._place, window, at * size),
                self._dialect,
            )._replace(weight=window.weight // count)
            for at in range(count)
        ]

    def _collect(self, table: Table, source: pl.LazyFrame, *also: str) -> pl.DataFrame:
        rows = query(source, table.shape, self._plan, self._key_types, *also)
        return rows.collect(engine="streaming")

    def _place(self, window: _Window, start: int, row: int) -> str:
        """Read the window again with row numbers, which the first reading doesn't pay for."""
        numbered = self._collect(window.tables[0], window.source.with_row_index(ROW), ROW)
        row = window.start + numbered[start + row, ROW]
        for table in window.tables:
            if row < (height := _height(scan([table.part]))):
                break
            row -= height
        return f"{table.part.name}, row {row + 1}"

    def _blame(self, tables: list[Table], error: BaseException) -> ValueError:
        for table in tables[:-1]:
            try:
                self._collect(table, scan([table.part]))
            except READ_FAILURES as own:
                return _damaged(table.part, own)
        return _damaged(tables[-1].part, error)


def _in_bursts(windows: Iterator[_Window]) -> Iterator[_Window]:
    """Counting a window's rows waits behind the windows being read, so count many at a time."""
    while burst := list(islice(windows, WINDOWS_PLANNED)):
        yield from burst


def _height(source: pl.LazyFrame) -> int:
    return int(source.select(pl.len()).collect().item())


def _damaged(part: Part, error: BaseException) -> ValueError:
    if isinstance(error, IncomparableError):
        return ValueError(f"{part.name}, {first_line(error)}")
    return ValueError(f"{part.name} cannot be read; it may be cut short: {first_line(error)}")
