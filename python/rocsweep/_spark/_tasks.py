"""These are the stages of the second job. The core's `cluster` says what they tell each other."""

import copy
from collections.abc import Iterator

import numpy as np

from rocsweep import _core
from rocsweep._engine.study import Study
from rocsweep._input.slices import SliceNumbers
from rocsweep._spark._intake import as_chunk, joined, pack, unpack
from rocsweep._spark._job import Job
from rocsweep._spark._plan import Plan
from rocsweep._spark._select import HASH
from rocsweep._spark._stages import Sent, for_driver


def alone(plan: Plan, job: Job, address: int, parcels: Iterator[bytes]) -> Sent:
    """One task does the work of all the other stages, where the rows are few."""
    study = _studied(plan, job, address, parcels)
    return for_driver(enumerate([study.whole(), *study.slices(0, len(plan.slices))]))


def send_by_key(plan: Plan, _job: Job, _: int, parcels: Iterator[bytes]) -> Sent:
    """The rows of each text key go to one task, which can then number the keys exactly."""
    for table in map(unpack, parcels):
        reducers = table[HASH].to_numpy() % plan.reducers
        ordered, start = table.drop_columns(HASH).take(np.argsort(reducers, kind="stable")), 0
        for reducer, rows in enumerate(np.bincount(reducers).tolist()):
            if rows:
                yield reducer, pack(ordered.slice(start, rows))
                start += rows


def deal(plan: Plan, job: Job, sender: int, parcels: Iterator[bytes]) -> Sent:
    return _studied(plan, job, sender, parcels).deal(sender, plan.reducers, plan.edges)


def sweep(job: Job, _: int, parcels: Iterator[bytes]) -> Sent:
    return _received(job, parcels).sweep()


def reduce(job: Job, _: int, parcels: Iterator[bytes]) -> Sent:
    return _received(job, parcels).reduce()


def outcomes(job: Job, _: int, parcels: Iterator[bytes]) -> Sent:
    return for_driver(_received(job, parcels).outcomes().items())


def _studied(plan: Plan, job: Job, address: int, parcels: Iterator[bytes]) -> _core.Study:
    names, core = job.request.names(), job.study()
    study = Study(core, copy.copy(plan.classes), names, SliceNumbers(names.by, plan.slices))
    for table in joined(map(unpack, parcels)):
        study.add(as_chunk(table, address).batch())
    return core


def _received(job: Job, parcels: Iterator[bytes]) -> _core.Inbox:
    inbox = _core.Inbox(*job.budget())
    for parcel in parcels:
        inbox.receive(parcel)
    return inbox
