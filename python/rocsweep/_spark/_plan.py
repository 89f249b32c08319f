"""The partitions' notes make a plan, whose ranges of scores have about as many rows each."""

from __future__ import annotations

import pickle
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from rocsweep import _core
from rocsweep._base.errors import listed
from rocsweep._input.labels import Classes
from rocsweep._input.skipped import Skipped
from rocsweep._input.slices import MAX_SLICES, SliceNumbers
from rocsweep._spark._intake import Note
from rocsweep._spark._job import Job
from rocsweep._spark._stages import Sent, for_driver

if TYPE_CHECKING:
    from rocsweep._core import _Edges


@dataclass
class Plan:
    classes: Classes
    skipped: Skipped = field(default_factory=Skipped)
    has_ungrouped: bool = False
    has_far_keys: bool = False
    rounded: set[str] = field(default_factory=set)
    slices: list[Hashable] = field(default_factory=list)
    by_text: bool = False
    partitions: int = 0
    tasks: int = 0
    """It takes this many tasks to read the rows, and none where there are no rows."""
    edges: list[list[_Edges]] = field(default_factory=list)
    """Each model has edges for all rows and then for each slice, unless one task does it all."""
    ranges: int = 0
    reducers: int = 0
    """The placements of a group, or of a row, meet in one of this many tasks."""


def make_plan(job: Job, _: int, parcels: Iterator[bytes]) -> Sent:
    request, names = job.request, job.request.names()
    plan, slices = Plan(Classes(request.pos_label)), SliceNumbers(names.by)
    rows, samples = np.zeros(MAX_SLICES, np.int64), []
    for parcel in parcels:
        note: Note = pickle.loads(parcel)
        plan.classes = _merged(plan.classes, note.classes, names.label)
        plan.skipped.add(note.skipped)
        plan.has_ungrouped |= note.has_ungrouped
        plan.has_far_keys |= note.has_far_keys
        plan.rounded |= note.rounded
        plan.by_text |= note.by_text
        plan.partitions = note.partition + 1
        numbers = np.array(slices.of_keys(note.slices) or [0], np.uint32)
        rows[numbers[list(note.rows)]] += np.array(list(note.rows.values()), np.int64)
        samples += [[numbers[codes], *scores] for codes, *scores in note.samples]
    total, plan.slices = int(rows.sum()), slices.keys
    task_rows = -(-total // max(plan.partitions, 1))
    task_rows = min(max(task_rows, job.fewest_task_rows), job.most_task_rows)
    plan.tasks = -(-total // task_rows)
    if plan.tasks > 1:
        codes, *scores = map(np.concatenate, zip(*samples, strict=True))
        by_slice = np.split(np.argsort(codes), np.cumsum(np.bincount(codes, minlength=MAX_SLICES)))
        addresses = _Addresses(job, task_rows)
        plan.edges.append(addresses.edges(total, scores))
        for count, picked in zip(rows[: len(plan.slices)].tolist(), by_slice, strict=False):
            plan.edges.append(addresses.edges(count, [model[picked] for model in scores]))
        plan.ranges = addresses.count
        # Paired rows go back to their partition, which alone can tell them apart.
        plan.reducers = plan.partitions if request.group is None else plan.tasks
    return for_driver([plan])


class _Addresses:
    """Each range gets an address of its own, except that small slices share one."""

    def __init__(self, job: Job, task_rows: int) -> None:
        self._job, self._task_rows = job, task_rows
        self._free_rows = 0
        self.count = 0

    def edges(self, rows: int, samples: list[Any]) -> list[_Edges]:
        """There is a sample of scores for each model."""
        wanted, found = -(-rows // self._task_rows), []
        for sample, lower in zip(samples, self._job.lower_is_positive, strict=True):
            edges, ranges = _core.cut_scores(sample, lower, wanted, self._job.needs_placements)
            if rows > self._free_rows:
                self.count, self._free_rows = self.count + ranges, self._task_rows
            self._free_rows -= rows
            found.append((self.count - ranges, edges))
        return found


def _merged(classes: Classes, other: Classes, name: str) -> Classes:
    try:
        return classes.merged(other)
    except ValueError:
        raise ValueError(
            f"{name} holds both {listed([classes.negative])} and {listed([other.negative])}, and "
            f"the positive label is {listed([classes.positive])}. There must be two labels at "
            "most: drop the other rows, map them to a class, or correct pos_label."
        ) from None
