"""Spark as a postal service: stages of tasks that exchange packed parcels, one to a row.

Spark may run any task twice, and a source may give other rows the second time. So each task also
sends a seal to every address of the next stage. The first seals are digests of the snapshot. A task
whose seals don't add up has parcels of mixed origin. It sends nothing, not even seals, and so the
driver receives no result.
"""

import pickle
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from rocsweep._spark._job import Job, own_cores, task

LAST = -1
"""The address of a job's last task."""
DRIVER = -2

# The last two come from a wrong spill_dir. Spark may do better elsewhere after any other error.
_BAD_INPUT = (ValueError, FileNotFoundError, PermissionError)
_BATCH_BYTES = 2**22
_COLUMNS = "to int, sender int, number int, seal long, parcel binary"
_TYPES = (pa.int32(), pa.int32(), pa.int32(), pa.int64(), pa.binary())

Sent = Iterable[tuple[int | None, bytes]]
"""Addresses and parcels. None stands for `LAST`."""

Work = Callable[[Job, int, Iterator[Any]], Sent]
"""Given an address and its parcels, by sender. It reads them all before it sweeps anything."""


class Letter(NamedTuple):
    to: int
    sender: int
    number: int
    seal: int = 0
    parcel: bytes = b""


class _UnsealedError(Exception):
    pass


def first_stage(rows: DataFrame, job: Job, work: Work) -> DataFrame:
    """`work` gets a partition's number and Arrow batches, and sends its snapshot to that number."""
    # Spark would give equal plans one snapshot, and the first call to end would remove it.
    return rows.mapInArrow(partial(_take_in, job, work, uuid.uuid4()), _COLUMNS)


def stage(
    letters: DataFrame, job: Job, work: Work, seal: int | None, receivers: Sequence[int]
) -> DataFrame:
    """Each address's seals must add up to `seal`. With None, their sum is passed on."""
    return letters.mapInArrow(partial(_serve, job, work, seal, receivers), _COLUMNS)


def shuffle(letters: DataFrame, tasks: int) -> DataFrame:
    # A Connect server of 4.0 has only hashing, which gives some tasks several addresses.
    if not letters.sparkSession.version.startswith("4.0."):
        spread = letters.repartitionById(tasks, "to")
    else:
        spread = letters.repartition(tasks, "to")
    return spread.sortWithinPartitions("to", "sender", "number")


def to_last(letters: DataFrame) -> DataFrame:
    """Readdresses all but the driver's."""
    return letters.withColumn("to", sql.least("to", sql.lit(LAST)))


def collect(letters: DataFrame, job: Job, work: Work, seal: int | None) -> tuple[list[Any], int]:
    """Run the job. Gives what its last task pickles, and that task's seal."""
    rows = stage(shuffle(letters, 1), job, work, seal, [DRIVER]).collect()
    results = [pickle.loads(row.parcel) for row in rows if row.parcel]
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results, sum(row.seal for row in rows)


def for_driver(results: Iterable[Any]) -> Sent:
    return ((DRIVER, pickle.dumps(result)) for result in results)


def gathered[T](items: Iterable[T], size: Callable[[T], int], enough: int) -> Iterator[list[T]]:
    """Consecutive items, in lists that end once their sizes add up to `enough`."""
    some: list[T] = []
    total = 0
    for item in items:
        some.append(item)
        total += size(item)
        if total >= enough:
            yield some
            some, total = [], 0
    if some:
        yield some


def _take_in(
    job: Job, work: Work, _: uuid.UUID, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    def letters(partition: int) -> Iterator[Letter]:
        digest, total = partition, 0
        try:
            for letter in _numbered(partition, work(job, partition, iter(batches))):
                if letter.to == partition:
                    digest = zlib.crc32(letter.parcel, digest)
                    total += digest
                    letter = letter._replace(seal=digest)
                yield letter
        except _BAD_INPUT as error:
            yield _complaint(partition, error)
        yield Letter(LAST, partition, -1, total)

    with own_cores():
        yield from _write(letters(task().partitionId()))


def _serve(
    job: Job,
    work: Work,
    seal: int | None,
    receivers: Sequence[int],
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    def answer(address: int, letters: Iterator[Letter]) -> Iterator[Letter]:
        seen = 0

        def parcels() -> Iterator[bytes]:
            nonlocal seen
            for letter in letters:
                seen += letter.seal
                if letter.parcel:
                    yield letter.parcel
            if seal not in (None, seen):
                raise _UnsealedError

        try:
            yield from _numbered(address, work(job, address, parcels()))
        except _UnsealedError:
            pass
        except _BAD_INPUT as error:
            yield _complaint(address, error)
        else:
            yield from (Letter(to, address, -1, seen if seal is None else 1) for to in receivers)

    passing = (DRIVER,) if DRIVER in receivers else (DRIVER, LAST)
    with own_cores():
        for address, letters in groupby(_read(batches), lambda letter: letter.to):
            if address not in passing:
                letters = answer(address, letters)
            yield from _write(letters)


def _numbered(sender: int, sent: Sent) -> Iterator[Letter]:
    for number, (to, parcel) in enumerate(sent):
        yield Letter(LAST if to is None else to, sender, number, 0, parcel)


def _complaint(sender: int, error: Exception) -> Letter:
    """Raised in the task, bad input would be retried, and then end as a JVM trace."""
    return Letter(DRIVER, sender, 0, 0, pickle.dumps(error))


def _read(batches: Iterable[pa.RecordBatch]) -> Iterator[Letter]:
    for batch in batches:
        yield from map(Letter, *(column.to_pylist() for column in batch.columns), strict=True)


def _write(letters: Iterable[Letter]) -> Iterator[pa.RecordBatch]:
    for some in gathered(letters, lambda letter: 24 + len(letter.parcel), _BATCH_BYTES):
        columns = map(pa.array, zip(*some, strict=True), _TYPES, strict=True)
        yield pa.record_batch(list(columns), names=Letter._fields)
