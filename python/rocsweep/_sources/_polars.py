"""polars, loaded on first use, and the calls to it that are unstable or can hang."""

import multiprocessing
import os
import threading
from collections.abc import Generator, Mapping
from contextlib import suppress
from functools import cache
from queue import Empty, Full, Queue
from typing import TYPE_CHECKING

from rocsweep._base.optional import require

if TYPE_CHECKING:
    import polars as pl
else:
    pl = require("polars", "Reading files and streams, or applying `where`,")

__all__ = ["pl"]

type Types = dict[str, pl.DataType]

FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
PROBE_SECONDS = 3
_POLL_SECONDS = 0.05
_LAST_BATCH_SECONDS = 0.4
_LOADED_IN = os.getpid()


def check_alive() -> None:
    """polars' threads don't survive `fork`, and a query then waits for them for ever."""
    maybe_forked = os.getpid() != _LOADED_IN or (
        multiprocessing.parent_process() is not None
        and multiprocessing.get_start_method(allow_none=True) != "spawn"
    )
    if maybe_forked and not _answers(os.getpid()):
        raise RuntimeError(
            "polars, which reads files and applies `where`, cannot run in a process that was "
            "forked after polars had been used. Start workers with "
            'multiprocessing.get_context("spawn"), or pass arrays.'
        )


@cache
def _answers(process: int) -> bool:
    probe = threading.Thread(target=pl.scan_csv(b"a\n1\n").collect, daemon=True)
    probe.start()
    probe.join(PROBE_SECONDS)
    return not probe.is_alive()


def repeated(values: Mapping[str, str | None], height: int) -> dict[str, pl.Series]:
    """A column of text for each value, such as that of a folder."""
    return {
        name: pl.repeat(value, height, dtype=pl.String, eager=True)
        for name, value in values.items()
    }


def batches(query: pl.LazyFrame, rows: int) -> Generator[pl.DataFrame]:
    """The result in order. polars reads ahead by a few batches, and no further.

    `collect_batches` would end quietly after a panic, as if that were the end of the data.
    """
    waiting: Queue[pl.DataFrame | None] = Queue(1)
    is_abandoned = threading.Event()
    failures: list[BaseException] = []

    def offer(frame: pl.DataFrame | None) -> bool:
        """Whether the query should stop, once the frame is taken or the reader has left."""
        while not is_abandoned.is_set():
            with suppress(Full):
                waiting.put(frame, timeout=_POLL_SECONDS)
                break
        return is_abandoned.is_set()

    def run() -> None:
        try:
            query.sink_batches(offer, chunk_size=rows, engine="streaming")
        except BaseException as error:
            failures.append(error)
        offer(None)

    worker = threading.Thread(target=run, name="rocsweep-read", daemon=True)
    worker.start()
    try:
        while True:
            # Without a timeout, Ctrl-C would have to wait for the next batch.
            with suppress(Empty):
                if (frame := waiting.get(timeout=_POLL_SECONDS)) is None:
                    break
                yield frame
    finally:
        is_abandoned.set()
        # A callback that runs while Python shuts down would abort the process.
        worker.join(_LAST_BATCH_SECONDS)
    if failures:
        raise failures[0]
