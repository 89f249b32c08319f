"""The source is read once. Its rows are checked, sampled and packed into a snapshot."""

import pickle
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rocsweep import _core
from rocsweep._base.errors import RowError
from rocsweep._engine.batches import hand_over
from rocsweep._input.batch import Batch, Names
from rocsweep._input.columns import as_numbers
from rocsweep._input.keys import group_keys
from rocsweep._input.labels import Classes
from rocsweep._input.skipped import Skipped, find_missing
from rocsweep._input.slices import SliceNumbers
from rocsweep._sources.faults import placed
from rocsweep._sources.request import Chunk
from rocsweep._spark._job import Job
from rocsweep._spark._select import HASH, Check
from rocsweep._spark._stages import LAST, Sent, gathered

_CHUNK_BYTES = 2**22


@dataclass
class Note:
    """The plan needs to know this much of each partition."""

    partition: int
    classes: Classes
    by_text: bool = False
    skipped: Skipped = field(default_factory=Skipped)
    has_ungrouped: bool = False
    has_far_keys: bool = False
    """Some group's number lies where the core takes its ids for ungrouped rows."""
    rounded: set[str] = field(default_factory=set)
    """These columns of decimal scores lost digits."""
    rows: Counter[int] = field(default_factory=Counter)
    """Rows are counted by the partition's own slice numbers, or under 0 without slices."""
    slices: list[Hashable] = field(default_factory=list)
    samples: list[list[Any]] = field(default_factory=list)
    """Each chunk gives some rows' slice numbers, and then their scores under each model."""


def take_in(checks: list[Check], job: Job, partition: int, batches: Iterator[Any]) -> Sent:
    names, note = job.request.names(), Note(partition, Classes(job.request.pos_label))
    slices, random, start = SliceNumbers(names.by), np.random.default_rng(partition), 0
    for table in joined(pa.table(batch) for batch in batches if batch.num_rows):
        chunk = as_chunk(table, partition, start)
        start += len(table)
        with placed(chunk.place):
            for check in checks:
                _apply(check, chunk.columns.pop(check.column), note)
        kept, place = pa.table(chunk.columns), chunk.place
        if job.request.skip_missing:
            dropped, skipped = find_missing(chunk.batch(), names, note.classes.positive)
            note.skipped.add(skipped)
            if dropped is not None:
                kept, place = kept.filter(~dropped), partial(_place_of_kept, place, dropped)
        if len(kept):
            batch = as_chunk(kept, partition).batch()
            with placed(place):
                # A bad row stops the job here, before any shuffle.
                hand_over(batch, names, note.classes, _core.validate)
                note.by_text = HASH in chunk.columns
                if batch.groups is not None and not note.by_text:
                    keys, ungrouped = group_keys(batch.groups, names.group)
                    note.has_ungrouped |= ungrouped is not None
                    note.has_far_keys |= bool(np.asarray(keys).min() < -(2**61))
            codes = np.zeros(len(kept), np.uint32) if batch.by is None else slices.of(batch.by)
            note.rows.update(dict(enumerate(np.bincount(codes).tolist())))
            picked = random.choice(len(kept), random.binomial(len(kept), 1 / job.rows_per_sample))
            note.samples.append([codes[picked], *_scores(batch, names, picked)])
            yield partition, pack(kept)
    note.slices = slices.keys
    yield LAST, pickle.dumps(note)


def joined(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The tables are joined until the cost of a call doesn't show."""
    for some in gathered(tables, pa.Table.get_total_buffer_size, _CHUNK_BYTES):
        yield pa.concat_tables(some).combine_chunks()


def as_chunk(table: pa.Table, partition: int, start: int = 0) -> Chunk:
    columns = dict(zip(table.column_names, table.columns, strict=True))
    return Chunk(columns, lambda row: f"Row {start + row} of partition {partition}")


def pack(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def unpack(parcel: bytes) -> pa.Table:
    return pa.ipc.open_stream(parcel).read_all()


def _place_of_kept(place: Callable[[int], str], dropped: Any, row: int) -> str:
    return place(int(np.flatnonzero(~dropped)[row]))


def _apply(check: Check, sound: pa.ChunkedArray, note: Note) -> None:
    """A null is a missing value, which is dealt with as any other."""
    if (row := sound.index(False).as_py()) >= 0:
        if check.problem is not None:
            raise RowError(check.argument, row, check.problem)
        note.rounded.add(check.argument)


def _scores(batch: Batch, names: Names, rows: Any) -> list[Any]:
    return [column[rows] for column in map(as_numbers, batch.scores, names.scores, strict=True)]
