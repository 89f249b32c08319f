"""Parquet and Arrow IPC parts, read a window of rows at a time.

Left to stream a whole Parquet file, polars reads ahead by several row groups for each thread. A
window bounds that, whatever the number of threads. Arrow IPC goes through pyarrow, as does Parquet
that polars cannot read, or not within a window.
"""

import base64
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, groupby, islice
from typing import NamedTuple

from rocsweep._sources._ahead import ahead
from rocsweep._sources._plan import ReadPlan
from rocsweep._sources._polars import FAILURES, Types, pl
from rocsweep._sources._typed import FEWEST_BATCH_BYTES, MOST_BATCH_ROWS, ODD_ZONE, Shape, query
from rocsweep._sources.faults import UnplacedRowError, first_line
from rocsweep._sources.names import match_columns
from rocsweep._sources.parts import Part
from rocsweep._sources.request import Chunk

WINDOWS_AHEAD = 2
# The windows ahead and the one in use count twice, for pages being decoded and for copies.
WINDOWS_IN_BUDGET = 2 * (WINDOWS_AHEAD + 1)
# Text from pyarrow is copied into polars, and again where its spelling is searched.
TEXT_COPIES = 3
WINDOWS_PLANNED = 32
ROWS_PER_THREAD = 2**23
LIKELY_ROW_BYTES = 8
SMALL_FILE_BYTES = 2**20
SAMPLED_ROWS = 1024
MOST_TEXT_COMPRESSION = 16
ROW = "\0row"  # No column of the user's can have this name.
READ_FAILURES = (*FAILURES, OSError, UnplacedRowError)


class ColumnarFile(NamedTuple):
    """A part, with what its footer says."""

    part: Part
    shape: Shape
    through_arrow: bool = False


class _Window(NamedTuple):
    """Some rows of one part, or several small parts whole."""

    files: list[ColumnarFile]
    source: pl.LazyFrame
    start: int
    stored_bytes: int


def open_columnar(part: Part, plan: ReadPlan) -> ColumnarFile:
    opened = _polars_shape(part, plan) if part.format == "parquet" else None
    if opened is None:
        from rocsweep._sources import _arrow

        (shape, found), through_arrow = _arrow.open_shape(part, plan), True
    else:
        shape, found = opened
        through_arrow = _has_large_row_groups(part, shape, plan)
    constants = tuple(plan.constants(part, shape.types(), found).items())
    return ColumnarFile(part, shape._replace(constants=constants), through_arrow)


def _has_large_row_groups(part: Part, shape: Shape, plan: ReadPlan) -> bool:
    """polars holds a row group's columns whole, for each window that touches it."""
    most = max(plan.memory // (WINDOWS_AHEAD + 1), SMALL_FILE_BYTES)
    # Loading pyarrow takes as long as reading millions of rows, so the file's size answers first.
    if part.stored_bytes * (MOST_TEXT_COMPRESSION if shape.texts() else 1) <= most:
        return False
    from rocsweep._sources import _arrow

    return _arrow.largest_row_group(part, shape, plan) > most


def _polars_shape(part: Part, plan: ReadPlan) -> tuple[Shape, list[str]] | None:
    """The needed columns and the names of all; None where polars cannot read the footer."""
    try:
        # polars panics at such a zone, and the panic is printed even if it is caught.
        if not part.is_remote:
            with part.open() as opened:
                described = pl.read_parquet_metadata(opened).get("ARROW:schema", "")
            if ODD_ZONE.search(base64.b64decode(described + "==")):
                return None
        schema = scan([part]).collect_schema()
    except READ_FAILURES:
        return None
    names = schema.names()
    return Shape.of(schema, match_columns(plan.names, names, part.name)), names


def scan(parts: list[Part], shape: Shape | None = None) -> pl.LazyFrame:
    paths = [part.path for part in parts]
    schema = None if shape is None else {stored: dtype for _, stored, dtype in shape.columns}
    return pl.scan_parquet(
        paths, schema=schema, extra_columns="ignore", hive_partitioning=False, glob=False
    )


class ColumnarReader:
    def __init__(self, plan: ReadPlan, key_types: Types) -> None:
        self._plan = plan
        self._key_types = key_types
        self._row_bytes: float = LIKELY_ROW_BYTES

    def read(self, files: list[ColumnarFile]) -> Generator[Chunk]:
        if len(files) == 1 and (chunks := self._read_if_small(files[0])) is not None:
            yield from chunks
            return
        scanned = [file for file in files if not file.through_arrow]
        streamed = (self._arrow_windows(file) for file in files if file.through_arrow)
        planned = chain(_in_bursts(self._windows(scanned)), chain.from_iterable(streamed))
        with closing(ahead(self._chunks, planned, WINDOWS_AHEAD)) as windows:
            for chunks in windows:
                while chunks:
                    yield chunks.pop(0)

    def _read_if_small(self, file: ColumnarFile) -> list[Chunk] | None:
        """Counting a small file's rows costs as much as reading them, so one window is tried."""
        part = file.part
        if (
            file.through_arrow
            or part.stored_bytes > SMALL_FILE_BYTES
            or self._plan.predicate is not None
        ):
            return None
        most = self._window_rows(file.shape, 0)
        chunks = self._chunks(
            _Window([file], scan([part], file.shape).head(most), 0, part.stored_bytes)
        )
        return chunks if sum(chunk.height for chunk in chunks) < most else None

    def _window_rows(self, shape: Shape, text_bytes: int) -> int:
        most = shape.rows_within(self._plan.memory // WINDOWS_IN_BUDGET, text_bytes)
        return min(most, ROWS_PER_THREAD * max(self._plan.threads, 2))

    def _windows(self, files: list[ColumnarFile]) -> Iterator[_Window]:
        text_bytes = self._text_bytes(max(files, key=lambda t: t.part.stored_bytes)) if files else 0
        for shape, run in groupby(files, lambda file: file.shape):
            most = self._window_rows(shape, text_bytes)
            for bundle in self._bundles(run, most):
                yield from self._cut(bundle, most)

    def _text_bytes(self, file: ColumnarFile) -> int:
        """The bytes of text in one row, estimated from the file's first rows."""
        if not (texts := file.shape.texts()):
            return 0
        sample = scan([file.part], file.shape).head(SAMPLED_ROWS)
        try:
            frame = sample.select(pl.selectors.by_name(*texts)).collect()
        except READ_FAILURES:
            # The read itself reports damage, unless `where` rules those rows out.
            return 0
        return int(frame.estimated_size()) // max(frame.height, 1)

    def _arrow_windows(self, file: ColumnarFile) -> Iterator[_Window]:
        from rocsweep._sources import _arrow

        windows = WINDOWS_IN_BUDGET * (TEXT_COPIES if file.shape.texts() else 1)
        start, size = 0, max(self._plan.memory // windows, FEWEST_BATCH_BYTES)
        for frame, share in _arrow.frames(file.part, file.shape, size):
            yield _Window([file], frame.lazy(), start, int(share * file.part.stored_bytes))
            start += frame.height

    def _bundles(
        self, files: Iterable[ColumnarFile], most_rows: int
    ) -> Iterator[list[ColumnarFile]]:
        """Parts that may well fit one window, since each scan has a fixed cost."""
        bundle: list[ColumnarFile] = []
        size = 0
        for file in files:
            size += file.part.stored_bytes
            if bundle and size > most_rows * self._row_bytes:
                yield bundle
                bundle, size = [], file.part.stored_bytes
            bundle.append(file)
        yield bundle

    def _cut(self, files: list[ColumnarFile], most: int) -> Iterator[_Window]:
        parts = [file.part for file in files]
        stored_bytes = sum(part.stored_bytes for part in parts)
        source = scan(parts, files[0].shape)
        try:
            source.collect_schema()  # The slices below then share one reading of the footer.
            rows = _height(source)
        except READ_FAILURES as error:
            raise self._blame(files, error) from None
        self._row_bytes = stored_bytes / rows if rows else self._row_bytes
        if rows > most and len(files) > 1:
            yield from self._cut(files[: len(files) // 2], most)
            yield from self._cut(files[len(files) // 2 :], most)
        elif rows:
            count = -(-rows // most)
            size = -(-rows // count)
            for start in range(0, rows, size):
                window = source if count == 1 else source.slice(start, size)
                yield _Window(files, window, start, stored_bytes // count)

    def _chunks(self, window: _Window) -> list[Chunk]:
        try:
            frame = self._collect(window.files[0], window.source)
        except READ_FAILURES as error:
            raise self._blame(window.files, error) from None
        count = -(-frame.height // MOST_BATCH_ROWS) or 1
        size = -(-frame.height // count)
        return [
            self._plan.chunk(
                frame.slice(at * size, size).to_dict(),
                partial(self._place, window, at * size),
                self._plan.style,
            )._replace(stored_bytes=window.stored_bytes // count)
            for at in range(count)
        ]

    def _collect(self, file: ColumnarFile, source: pl.LazyFrame, *also: str) -> pl.DataFrame:
        rows = query(source, file.shape, self._plan, self._key_types, *also)
        return rows.collect(engine="streaming")

    def _place(self, window: _Window, start: int, row: int) -> str:
        """The window is read again with row numbers, so that a sound read never pays for them."""
        numbered = self._collect(window.files[0], window.source.with_row_index(ROW), ROW)
        row = window.start + numbered[start + row, ROW]
        for file in window.files:
            if file is window.files[-1] or row < (height := _height(scan([file.part]))):
                break
            row -= height
        return f"{file.part.name}, row {row + 1}"

    def _blame(self, files: list[ColumnarFile], error: BaseException) -> ValueError:
        for file in files[:-1]:
            try:
                self._collect(file, scan([file.part]))
            except READ_FAILURES as own:
                return _damaged(file.part, own)
        return _damaged(files[-1].part, error)


def _in_bursts(windows: Iterator[_Window]) -> Iterator[_Window]:
    """A count of rows waits behind the windows being read, so many are counted at a time."""
    while burst := list(islice(windows, WINDOWS_PLANNED)):
        yield from burst


def _height(source: pl.LazyFrame) -> int:
    return int(source.select(pl.len()).collect().item())


def _damaged(part: Part, error: BaseException) -> ValueError:
    if isinstance(error, UnplacedRowError):
        return ValueError(f"{part.name}, {first_line(error)}")
    return ValueError(f"{part.name} cannot be read; it may be cut short: {first_line(error)}")
