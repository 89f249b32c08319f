"""Every task of one evaluation gets the same settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pyspark import TaskContext

from rocsweep import _core
from rocsweep._base.budget import Path
from rocsweep._sources import Request

DEFAULT_MEMORY = 512_000_000
"""Tasks share their machine, so each takes about what Spark grants a Python worker by default."""


@dataclass(frozen=True)
class Job:
    request: Request
    lower_is_positive: list[bool]
    """Each model has its direction."""
    memory: int | None
    """Each task has this budget."""
    spill_dir: Path | None

    fewest_task_rows: int = 2**21
    """With fewer rows, starting the task would cost more than its work."""
    most_task_rows: int = 2**24
    rows_per_sample: int = 2**13

    @property
    def needs_placements(self) -> bool:
        return self.request.group is not None or len(self.request.scores) > 1

    def budget(self) -> tuple[int, Path | None]:
        """An executor asks for its memory and spill folder, by default on Spark's own disk."""
        local = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0]
        return self.memory or DEFAULT_MEMORY, self.spill_dir or local or None

    def study(self) -> _core.Study:
        return _core.Study(self.lower_is_positive, *self.budget())


def task() -> TaskContext:
    context = TaskContext.get()
    assert context is not None, "this runs on executors only"
    return context


@contextmanager
def own_cores() -> Iterator[None]:
    """The worker goes on to serve other code, which gets its own setting back."""
    before = _core.get_threads()
    _core.set_threads(max(int(task().cpus()), 1))
    try:
        yield
    finally:
        _core.set_threads(before)
