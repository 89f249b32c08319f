"""Running out of memory, a container's limit, and leaks."""

import ctypes
import gc
import os
import pickle
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest
from fault_calls import CALLS, in_forked_child, in_fresh_process, linux_only, make_log

import rocsweep

pytestmark = linux_only


def capped(spare, call):
    """The call's result with this much address space to spare, or None for a MemoryError."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_AS)
    cap = psutil.Process().memory_info().vms + spare
    resource.setrlimit(resource.RLIMIT_AS, (cap, limits[1]))
    try:
        return call()
    except MemoryError:
        return None
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def run_under_caps(rows, step):
    """For each call, a letter for each rising cap: Refused, Answered, Wrong or Died."""
    for call in CALLS.values():
        call(make_log(1000))  # imports everything, and starts no thread
    log = make_log(rows)
    outcomes = dict.fromkeys(CALLS, "")
    for name, call in CALLS.items():
        expected = in_forked_child(lambda call=call: repr(call(log)))
        spare = 0

        def attempt(call=call, expected=expected):
            found = capped(spare, lambda: call(log))  # noqa: B023
            return "A" if repr(found) == expected else "R" if found is None else "W"

        while "A" not in outcomes[name] and spare < 2e9:
            outcomes[name] += in_forked_child(attempt) or "D"
            spare = int(spare * step) + 50_000
    return outcomes


def test_every_kind_of_call_answers_or_raises_memory_error_under_any_cap():
    # With a fixed threshold, glibc keeps little freed memory for a capped call to live on.
    outcomes = in_fresh_process(run_under_caps, 400_000, 1.5, MALLOC_MMAP_THRESHOLD_="65536")
    assert {name: set(letters) for name, letters in outcomes.items()} == {
        name: {"R", "A"} for name in CALLS
    }


def update_under_caps():
    log = make_log(1_000_000)
    sweep, taken = rocsweep.Sweep(log.y, log.p), 1
    for megabytes in range(0, 24, 2):
        taken += capped(megabytes << 20, lambda: sweep.update(log.y, log.p)) is not None
        capped(megabytes << 20, sweep.report)
    report = sweep.report()
    return taken, report.rows, report.auc == CALLS["auc"](log)


def test_a_sweep_is_whole_after_memory_ran_out():
    taken, rows, same = in_fresh_process(update_under_caps, MALLOC_ARENA_MAX="1")
    assert 1 < taken < 13
    assert (rows, same) == (taken * 1_000_000, True)


def default_budget():
    return rocsweep._core.default_memory()


NO_LIMIT_V1 = 9223372036854771712
CONTAINERS = {
    "Docker, v2": ("0::/", {"memory.max": 600_000_000}),
    "Docker, v1": ("4:memory:/docker/1f\n0::/", {"memory/memory.limit_in_bytes": 600_000_000}),
    "systemd": (
        "0::/system.slice/a:b.service",
        {"system.slice/memory.max": "max", "system.slice/a:b.service/memory.max": 600_000_000},
    ),
    "throttled": ("0::/job", {"job/memory.max": 900_000_000, "job/memory.high": 600_000_000}),
    "Slurm, v2": (
        "0::/job_7/step_0",
        {"job_7/memory.max": 600_000_000, "job_7/step_0/memory.max": 900_000_000},
    ),
    "Slurm, v1": (
        "5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/step_0",
        {
            "memory/memory.limit_in_bytes": NO_LIMIT_V1,
            "memory/other/memory.limit_in_bytes": 100_000_000,
            "memory/slurm/job_7/memory.limit_in_bytes": 600_000_000,
            "memory/slurm/job_7/step_0/memory.limit_in_bytes": NO_LIMIT_V1,
        },
    ),
    "no limit": ("0::/user.slice", {"user.slice/memory.max": "max"}),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_default_budget_is_half_of_a_containers_limit(container, tmp_path):
    """The process sees mock files, in a mount namespace of its own."""
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    groups, limits = CONTAINERS[container]
    files = {f"cgroup/{name}": limit for name, limit in limits.items()}
    files |= {"proc/self/cgroup": groups, "proc/meminfo": "MemTotal: 4000000 kB"}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    mount = 'mount -n --bind "$0/cgroup" /sys/fs/cgroup && mount -n --bind "$0/proc" /proc'
    launcher = [*private, "sh", "-c", f'{mount} && exec "$@"', str(tmp_path)]
    expected = 2_048_000_000 if container == "no limit" else 300_000_000
    assert in_fresh_process(default_budget, launcher=launcher) == expected


class HeapCounts(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def allocated_bytes():
    """What malloc has handed out, which unlike resident memory does not drift."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = HeapCounts
    counts = mallinfo().counts
    mapped, in_arenas = counts[4], counts[7]
    return mapped + in_arenas


def growth_over_many_calls():
    """Of allocated and resident memory, threads and open files, over 100,000 calls."""
    import pyarrow

    small, large, process = make_log(80), make_log(70_000), psutil.Process()
    names, sweep = pyarrow.chunked_array([small.name]), rocsweep.Sweep(small.y, small.p)
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "a.sweep")
    quick = [
        lambda: CALLS["auc"](small),
        lambda: CALLS["curve"](small),
        lambda: CALLS["evaluate"](small),
        lambda: rocsweep.group_auc_score(small.y, small.p, names),
        lambda: pickle.loads(pickle.dumps(sweep)).best("f1"),
    ]

    def one_round():
        for _ in range(2_000):
            for call in quick:
                call()
        for _ in range(500):
            with pytest.raises(ValueError, match="row 1"):
                rocsweep.evaluate([0, 1], [0, float("nan")])
        for call in CALLS.values():
            call(large)
        rocsweep.Sweep(large.y.repeat(16), large.p.repeat(16), memory="16MB").save(path)
        rocsweep.Sweep.load(path)
        gc.collect()
        handles = len(os.listdir("/proc/self/fd"))
        resident, threads = process.memory_info().rss, process.num_threads()
        return allocated_bytes(), resident, threads, handles

    with folder:
        _, first, *_, last = [one_round() for _ in range(12)]
    return [after - before for before, after in zip(first, last, strict=True)]


def test_100_000_calls_leak_nothing():
    if not hasattr(ctypes.CDLL(None), "mallinfo2"):
        pytest.skip("needs glibc 2.33")
    allocated, resident, threads, handles = in_fresh_process(
        growth_over_many_calls, PYTHONMALLOC="malloc", MALLOC_MMAP_THRESHOLD_="65536"
    )
    assert allocated < 500_000  # the smallest leak in one kind of call would be 20,000 × 32 bytes
    assert resident < 16e6  # a mapped buffer would be 10 × 2 MB
    assert (threads, handles) == (0, 0)
