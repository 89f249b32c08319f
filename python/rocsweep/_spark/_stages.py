"""A job is a chain of stages, whose tasks exchange parcels of bytes, one to a DataFrame row.

Spark may run any task twice, and a source may give other rows the second time. So each task also
sends a checksum to every address of the next stage. The first checksums are digests of the
snapshot. A task whose checksums don't add up has parcels of mixed origin. It then sends nothing,
not even checksums, and so the driver receives no result.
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
"""This is the address of a job's last task."""
DRIVER = -2

# The last two come from a wrong spill_dir. Spark may do better elsewhere after any other error.
_BAD_INPUT = (ValueError, FileNotFoundError, PermissionError)
_BATCH_BYTES = 2**22
_COLUMNS = "to int, sender int, number int, checksum long, content binary"
_TYPES = (pa.int32(), pa.int32(), pa.int32(), pa.int64(), pa.binary())

Sent = Iterable[tuple[int | None, bytes]]
"""A task sends addresses with the parcels' contents. None stands for `LAST`."""

Work = Callable[[Job, int, Iterator[Any]], Sent]
"""Work gets an address and its parcels, by sender. It must read them all before it sweeps."""


class _Parcel(NamedTuple):
    to: int
    sender: int
    number: int
    checksum: int = 0
    content: bytes = b""


class _ChecksumError(Exception):
    pass


def first_stage(rows: DataFrame, job: Job, work: Work) -> DataFrame:
    """`work` gets a partition's number and Arrow batches, and sends its snapshot to that number."""
    # Spark would give equal plans one snapshot, and the first call to end would remove it.
    return rows.mapInArrow(partial(_take_in, job, work, uuid.uuid4()), _COLUMNS)


def stage(
    parcels: DataFrame, job: Job, work: Work, checksum: int | None, receivers: Sequence[int]
) -> DataFrame:
    """Each address's checksums must add up to `checksum`. With None, their sum is passed on."""
    return parcels.mapInArrow(partial(_serve, job, work, checksum, receivers), _COLUMNS)


def shuffle(parcels: DataFrame, tasks: int) -> DataFrame:
    # A Connect server of 4.0 has only hashing, which gives some tasks several addresses.
    if not parcels.sparkSession.version.startswith("4.0."):
        spread = parcels.repartitionById(tasks, "to")
    else:
        spread = parcels.repartition(tasks, "to")
    return spread.sortWithinPartitions("to", "sender", "number")


def to_last(parcels: DataFrame) -> DataFrame:
    """Every parcel that is not for the driver goes to the last task."""
    return parcels.withColumn("to", sql.least("to", sql.lit(LAST)))


def collect(
    parcels: DataFrame, job: Job, work: Work, checksum: int | None
) -> tuple[list[Any], int]:
    """Run the job, and return what its last task pickles, with that task's checksum."""
    rows = stage(shuffle(parcels, 1), job, work, checksum, [DRIVER]).collect()
    results = [pickle.loads(row.content) for row in rows if row.content]
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results, sum(row.checksum for row in rows)


def for_driver(results: Iterable[Any]) -> Sent:
    return ((DRIVER, pickle.dumps(result)) for result in results)


def gathered[T](items: Iterable[T], size: Callable[[T], int], enough: int) -> Iterator[list[T]]:
    """Group consecutive items into lists, which end once their sizes add up to `enough`."""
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
    def sent(partition: int) -> Iterator[_Parcel]:
        digest, total = partition, 0
        try:
            for parcel in _numbered(partition, work(job, partition, iter(batches))):
                if parcel.to == partition:
                    digest = zlib.crc32(parcel.content, digest)
                    total += digest
                    parcel = parcel._replace(checksum=digest)
                yield parcel
        except _BAD_INPUT as error:
            yield _error_parcel(partition, error)
        yield _Parcel(LAST, partition, -1, total)

    with own_cores():
        yield from _write(sent(task().partitionId()))


def _serve(
    job: Job,
    work: Work,
    checksum: int | None,
    receivers: Sequence[int],
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    def answer(address: int, parcels: Iterator[_Parcel]) -> Iterator[_Parcel]:
        seen = 0

        def contents() -> Iterator[bytes]:
            nonlocal seen
            for parcel in parcels:
                seen += parcel.checksum
                if parcel.content:
                    yield parcel.content
            if checksum not in (None, seen):
                raise _ChecksumError

        try:
            yield from _numbered(address, work(job, address, contents()))
        except _ChecksumError:
            pass
        except _BAD_INPUT as error:
            yield _error_parcel(address, error)
        else:
            yield from (
                _Parcel(to, address, -1, seen if checksum is None else 1) for to in receivers
            )

    passing = (DRIVER,) if DRIVER in receivers else (DRIVER, LAST)
    with own_cores():
        for address, parcels in groupby(_read(batches), lambda parcel: parcel.to):
            if address not in passing:
                parcels = answer(address, parcels)
            yield from _write(parcels)


def _numbered(sender: int, sent: Sent) -> Iterator[_Parcel]:
    for number, (to, content) in enumerate(sent):
        yield _Parcel(LAST if to is None else to, sender, number, 0, content)


def _error_parcel(sender: int, error: Exception) -> _Parcel:
    """If the task raised the error, Spark would retry it, and then show a JVM trace."""
    return _Parcel(DRIVER, sender, 0, 0, pickle.dumps(error))


def _read(batches: Iterable[pa.RecordBatch]) -> Iterator[_Parcel]:
    for batch in batches:
        yield from map(_Parcel, *(column.to_pylist() for column in batch.columns), strict=True)


def _write(parcels: Iterable[_Parcel]) -> Iterator[pa.RecordBatch]:
    for some in gathered(parcels, lambda parcel: 24 + len(parcel.content), _BATCH_BYTES):
        columns = map(pa.array, zip(*some, strict=True), _TYPES, strict=True)
        yield pa.record_batch(list(columns), names=_Parcel._fields)
