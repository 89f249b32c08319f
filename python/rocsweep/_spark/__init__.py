"""`evaluate` and `compare` take two jobs on a Spark DataFrame.

The first reads the source, checks its rows, keeps a packed snapshot of them on the executors'
disks, and plans the ranges of scores. The second deals the snapshot to those ranges and sweeps
them, unless one task can take it all. The driver receives the plan and the finished outcomes, and
nothing else.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pyspark import StorageLevel
from pyspark.sql import DataFrame

from rocsweep._base.options import check_flag
from rocsweep._input.skipped import Skipped
from rocsweep._spark import _intake, _plan, _stages, _tasks
from rocsweep._spark._job import Job
from rocsweep._spark._select import refuse_merging_decimals, select
from rocsweep._spark._stages import LAST

if TYPE_CHECKING:
    from rocsweep._core import _Outcome

__all__ = ["Job", "read"]

ATTEMPTS = 3
_PARTITIONS_WORTH_A_SHUFFLE = 8
"""With more partitions than this for each task, a shuffle costs less than their Python tasks."""


def read(
    frame: DataFrame, job: Job, *, groups_as_text: bool = False
) -> tuple[_Outcome, dict[Hashable, _Outcome] | None, Skipped]:
    """Return the outcome of all rows, that of each slice, and the skipped rows."""
    request = job.request
    rows, checks = select(frame, request, groups_as_text)
    check_flag("skip_missing", request.skip_missing)
    job = replace(job, request=replace(request, where=None))  # a Column could not be pickled
    for _ in range(ATTEMPTS):
        taken = _stages.first_stage(rows, job, partial(_intake.take_in, checks))
        taken.persist(StorageLevel.DISK_ONLY)
        try:
            plans, digest = _stages.collect(taken.where("`to` < 0"), job, _plan.make_plan, None)
            if not plans:  # the frame has no partitions
                return ([], []), None, Skipped()
            [plan] = plans
            if not plan.tasks:
                return ([], []), None, plan.skipped
            if plan.tasks > 1 and plan.has_ungrouped and plan.has_far_keys:
                # The core numbers text keys itself, and so keeps ids free for ungrouped rows.
                return read(frame, replace(job, request=request), groups_as_text=True)
            for name in sorted(plan.rounded):
                refuse_merging_decimals(frame, request, name)
            outcomes = dict(_sweep(taken.where(f"`to` != {LAST}"), job, plan, digest))
        finally:
            taken.unpersist()
        # No outcome comes if a lost part of the snapshot was read again, and gave other rows.
        if outcomes:
            overall = outcomes.pop(0)
            slices = {plan.slices[subset - 1]: outcome for subset, outcome in outcomes.items()}
            return overall, slices or None, plan.skipped
    raise RuntimeError(
        f"In {ATTEMPTS} attempts, Spark had to compute part of the frame again and got other rows, "
        "or the same rows in another order. Write the frame to a table, and evaluate that."
    )


def _sweep(
    snapshot: DataFrame, job: Job, plan: _plan.Plan, digest: int
) -> list[tuple[int, _Outcome]]:
    if plan.tasks == 1:
        return _stages.collect(_stages.to_last(snapshot), job, partial(_tasks.alone, plan), digest)[
            0
        ]
    if plan.partitions > _PARTITIONS_WORTH_A_SHUFFLE * plan.tasks:
        # With `coalesce`, a lost partition would be read again under another number.
        snapshot = _stages.shuffle(snapshot, plan.tasks)

    ranges, reducers = range(plan.ranges), range(plan.reducers)
    reducer_tasks = min(plan.reducers, plan.ranges)
    if plan.by_text:
        parcels = _stages.stage(snapshot, job, partial(_tasks.send_by_key, plan), None, reducers)
        parcels = _stages.shuffle(parcels, reducer_tasks)
        parcels = _stages.stage(parcels, job, partial(_tasks.deal, plan), digest, ranges)
        checksum = plan.reducers
    else:
        parcels = _stages.stage(snapshot, job, partial(_tasks.deal, plan), None, ranges)
        checksum = digest

    parcels = _stages.shuffle(parcels, plan.ranges)
    if not job.needs_placements:
        parcels, checksum = _stages.stage(parcels, job, _tasks.sweep, checksum, [LAST]), plan.ranges
    else:
        parcels = _stages.stage(parcels, job, _tasks.sweep, checksum, [LAST, *reducers])
        parcels = _stages.shuffle(parcels, reducer_tasks)
        parcels = _stages.stage(parcels, job, _tasks.reduce, plan.ranges, [LAST])
        checksum = plan.ranges + plan.reducers
    return _stages.collect(parcels, job, _tasks.outcomes, checksum)[0]
