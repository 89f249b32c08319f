"""polars, loaded on first use, and the calls to it that are unstable or can hang."""

import multiprocessing
import os
import threading
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from rocsweep._optional import require

if TYPE_CHECKING:
    import polars as pl
else:
    pl = require("polars", "Reading files and streams, or applying `where`,")

__all__ = ["FAILURES", "batches", "check_alive", "pl"]

FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
PROBE_SECONDS = 3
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


def batches(query: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
    """The result in order. polars reads ahead by a few batches, and no further."""
    yield from query.collect_batches(chunk_size=rows, engine="streaming")
