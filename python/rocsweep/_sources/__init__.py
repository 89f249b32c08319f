"""Any `data` as batches of plain columns: frames, streams, files, folders and URLs."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from typing import Any

from rocsweep._input.batch import Batch
from rocsweep._input.containers import is_instance
from rocsweep._sources import _frames
from rocsweep._sources._frames import is_batches, is_frame
from rocsweep._sources.faults import placed
from rocsweep._sources.request import Chunk, Request
from rocsweep._sources.vectors import as_scores

__all__ = ["Progress", "Request", "feed", "is_batches", "is_frame", "meanings"]

Progress = bool | Callable[[int, float | None], object] | None
"""True draws a bar. A function is told the rows so far, and the share read where it is known."""


def feed(
    data: Any,
    request: Request,
    consume: Callable[[Batch], object],
    *,
    memory: int,
    progress: Progress = None,
) -> None:
    """Give `consume` every row that passes `where`.

    `memory` is the whole budget. No batch is empty. A RowError from `consume` gains its place.
    """
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise ValueError(f"progress must be True, False or a function, not {progress!r}.")
    rows = 0
    with ExitStack() as stack:
        if progress is True:
            from rocsweep._sources.progress import ProgressBar

            progress = stack.enter_context(ProgressBar())
        for chunk in stack.enter_context(closing(_chunks(data, request, memory))):
            rows += chunk.height
            if chunk.height:
                with placed(chunk.place):
                    consume(as_scores(chunk, request).batch())
            if progress:
                progress(rows, chunk.done)
        if progress:
            progress(rows, 1.0)


def _chunks(data: Any, request: Request, memory: int) -> Generator[Chunk]:
    if is_frame(data):
        yield _frames.read(data, request)
        return
    # As an Arrow stream, all of its rows would come to this machine.
    if is_instance(data, "pyspark.sql", "DataFrame"):
        raise TypeError(
            "A sweep lives on one machine. For a Spark frame, use evaluate or compare; or, if its "
            "rows fit the driver, pass frame.select(...).toArrow()."
        )
    if is_batches(data):
        yield from _frames.read_batches(data, request)
        return
    from rocsweep._sources.parts import is_paths

    is_lazy = is_instance(data, "polars", "LazyFrame")
    if not (is_lazy or hasattr(data, "__arrow_c_stream__") or is_paths(data)):
        kind = f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}"
        raise TypeError(
            "data must be a frame, batches of them, an Arrow stream, or one or more paths, globs, "
            f"folders or URLs, not {kind.removeprefix('builtins.')}. evaluate and compare also "
            "take a Spark frame."
        )
    from rocsweep._sources import _files, _typed
    from rocsweep._sources._plan import ReadPlan
    from rocsweep._sources._polars import check_alive

    check_alive()
    plan = ReadPlan(request, memory)
    if is_paths(data):
        yield from _files.read(data, plan)
    elif is_lazy:
        yield from _typed.read_lazy(data, plan)
    else:
        from rocsweep._sources import _arrow

        yield from _arrow.read_stream(data, plan)


def meanings(keys: list[Any], name: str) -> list[Any]:
    """What tells a source's slices apart: one part may write 7 where another writes 7.0."""
    from rocsweep._sources import _keys

    return _keys.meanings(keys, name)
