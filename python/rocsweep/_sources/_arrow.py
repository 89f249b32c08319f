"""Reading through pyarrow: Arrow streams, and the files that polars cannot take as they are.

polars converts the type of every column, needed or not, and holds a whole row group or batch.
"""

import mmap
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from rocsweep._base.optional import require
from rocsweep._sources._keys import common_key_types
from rocsweep._sources._plan import ReadPlan
from rocsweep._sources._polars import FAILURES, pl
from rocsweep._sources._typed import MOST_BATCH_ROWS, ODD_ZONE, Shape, chunks_of, query
from rocsweep._sources.faults import first_line
from rocsweep._sources.names import match_columns, require_columns
from rocsweep._sources.parts import Part
from rocsweep._sources.request import Chunk

pa: Any = require("pyarrow", "Reading this source")

_PAGE_BYTES = 2**20
_USUAL_DICTIONARY_BYTES = 2**25
_MOST_DECODED_ROWS = 2**16
# A compressed buffer starts with its length, and then with the mark of LZ4 or zstd.
_COMPRESSED = re.compile(rb"\0\0\0(\x04\x22\x4d\x18|\x28\xb5\x2f\xfd)")


def read_stream(source: Any, plan: ReadPlan) -> Iterator[Chunk]:
    """The chunks of any object that has `__arrow_c_stream__`."""
    with _failures_named("The source"), pa.RecordBatchReader.from_stream(source) as reader:
        positions = require_columns(plan.names, reader.schema.names, "The source")
        shape = _shape(reader.schema, positions, "The source")
        key_types = common_key_types([shape.types()], plan.roles)
        frames = _as_frames(reader, shape, plan.memory // 4)
        passing = (query(frame.lazy(), shape, plan, key_types).collect() for frame in frames)
        yield from chunks_of(passing, plan)


def open_shape(part: Part, plan: ReadPlan) -> tuple[Shape, list[str]]:
    """The needed columns, and the names of all."""
    with _reader(part) as (reader, _):
        schema = reader.schema_arrow if part.format == "parquet" else reader.schema
        shape = _shape(schema, match_columns(plan.names, schema.names, part.name), part.name)
        if part.format == "ipc" and reader.num_record_batches and _is_read_whole(part):
            rows = reader.count_rows() / reader.num_record_batches
            cause = f"{part.name} has batches of {rows:,.0f} rows, each of which is read whole"
            plan.budget.check_read_whole(
                cause, min(reader.num_record_batches, 2) * rows * shape.row_bytes()
            )
    return shape, schema.names


def largest_row_group(part: Part, shape: Shape, plan: ReadPlan) -> int:
    """The most bytes that the needed columns of one row group take, decompressed."""
    with _reader(part) as (reader, _):
        groups = list(_row_groups(reader.metadata, shape))
    # A dictionary is held as a page and again decoded, beside the one that came before it.
    held = 3 * max((sum(map(_dictionary_bytes, columns)) for columns in groups), default=0)
    if held > _USUAL_DICTIONARY_BYTES:
        plan.budget.check_read_whole(
            f"{part.name} has large dictionaries, each of which is read whole", held
        )
    return max(map(_decompressed_bytes, groups), default=0)


def frames(part: Part, shape: Shape, size: int) -> Generator[tuple[pl.DataFrame, float]]:
    """The needed columns in frames of about `size` bytes, each with its share of the part."""
    with _reader(part, shape) as (reader, mapped):
        rows = None
        if part.format == "parquet":
            rows = reader.metadata.num_rows
            stored = sum(map(_decompressed_bytes, _row_groups(reader.metadata, shape)))
            at_once = max(min(size * rows // max(stored, 1), _MOST_DECODED_ROWS), 1)
            batches = reader.iter_batches(at_once, columns=shape.stored_names(), use_threads=False)
        elif part.format == "ipc":
            rows = reader.count_rows()
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader
        for frame in _as_frames(batches, shape, size):
            yield frame, frame.height / rows if rows else 0.0
            if mapped is not None and hasattr(mapped, "madvise"):
                # Mapped pages that were read count as our memory.
                mapped.madvise(mmap.MADV_DONTNEED)


@contextmanager
def _reader(part: Part, shape: Shape | None = None) -> Iterator[tuple[Any, mmap.mmap | None]]:
    with _failures_named(part.name), ExitStack() as stack:
        file = stack.enter_context(part.open())
        if part.format == "parquet":
            parquet = import_module("pyarrow.parquet")
            yield parquet.ParquetFile(file, buffer_size=_PAGE_BYTES, pre_buffer=False), None
            return
        # The map closes with the last frame that points into it.
        mapped = None if part.is_remote else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        open_reader = pa.ipc.open_file if part.format == "ipc" else pa.ipc.open_stream
        source = file if mapped is None else pa.py_buffer(mapped)
        reader = open_reader(source)
        # This spares the other columns' decompression, but copies the whole batch out of the map.
        if shape is not None and _is_read_whole(part):
            needed = sorted(map(reader.schema.names.index, shape.stored_names()))
            file.seek(0)
            reader = open_reader(source, options=pa.ipc.IpcReadOptions(included_fields=needed))
        yield reader, mapped


@contextmanager
def _failures_named(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError, PermissionError, MemoryError:
        raise
    except (pa.ArrowException, OSError, *FAILURES) as error:
        raise ValueError(f"{name} cannot be read: {first_line(error)}") from None


def _is_read_whole(part: Part) -> bool:
    """Only a local batch that is not compressed can be read a slice at a time."""
    with part.open() as file:
        return part.is_remote or _COMPRESSED.search(file.read(_PAGE_BYTES)) is not None


def _row_groups(metadata: Any, shape: Shape) -> Iterator[list[Any]]:
    """What the footer says of each row group's needed columns."""
    stored = shape.stored_names()
    paths = (metadata.schema.column(at).path for at in range(metadata.num_columns))
    # A nested column is stored as its leaves, whose paths start with its name.
    needed = [at for at, path in enumerate(paths) if path in stored or path.split(".")[0] in stored]
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        yield list(map(group.column, needed))


def _decompressed_bytes(columns: list[Any]) -> int:
    return sum(column.total_uncompressed_size for column in columns)


def _dictionary_bytes(column: Any) -> float:
    """An estimate of the decompressed size, since the footer gives only the compressed one."""
    if not column.dictionary_page_offset or not column.total_compressed_size:
        return 0
    stored = column.data_page_offset - column.dictionary_page_offset
    return float(stored / column.total_compressed_size * column.total_uncompressed_size)


def _shape(schema: Any, positions: dict[str, int], source: str) -> Shape:
    columns = []
    for name, at in positions.items():
        field = schema.field(at)
        if ODD_ZONE.search(str(field.type).encode()) or "interval" in str(field.type):
            raise ValueError(f"{source}: {name!r} is {field.type}, which cannot be read. Cast it.")
        empty = _frame([pa.record_batch([pa.nulls(0, field.type)], [name])])
        columns.append((name, field.name, empty.dtypes[0]))
    return Shape(tuple(columns))


def _as_frames(batches: Iterable[Any], shape: Shape, size: int) -> Iterator[pl.DataFrame]:
    """Frames of about `size` bytes. Small batches are joined, and large ones are cut."""
    held: list[Any] = []
    held_bytes = held_rows = 0
    for batch in batches:
        if not batch.num_rows:
            continue
        needed = batch.select(shape.stored_names())
        row_bytes = sum(map(_row_bytes, needed.columns))
        step = min(max(size // row_bytes, 1), MOST_BATCH_ROWS)
        for start in range(0, needed.num_rows, step):
            held.append(piece := needed.slice(start, step))
            # A zero-copy piece keeps all of its batch alive, so the unneeded columns count too.
            held_bytes += piece.num_rows * max(row_bytes, batch.nbytes // batch.num_rows)
            held_rows += piece.num_rows
            if 2 * held_bytes >= size or 2 * held_rows >= MOST_BATCH_ROWS:
                yield _frame(held)
                held, held_bytes, held_rows = [], 0, 0
    if held:
        yield _frame(held)


def _frame(batches: list[Any]) -> pl.DataFrame:
    """The batches pass as a stream, since polars loads pandas to convert a pyarrow table."""
    return pl.DataFrame(pa.RecordBatchReader.from_batches(batches[0].schema, batches))


def _row_bytes(column: Any) -> int:
    """The bytes of one row, with a dictionary's values spelt out and 8 added for a number."""
    values = column.dictionary if pa.types.is_dictionary(column.type) else column
    return 8 + int(values.nbytes) // max(len(values), 1)
