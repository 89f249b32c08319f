"""How cost and memory go with rows, threads and instruction sets. Linux only.

    python benches/scale.py [memory] [threads] [sets] [billion]

Each figure comes from a process of its own. `billion` needs 10 GB of memory.
"""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from workloads import balanced, best_time, ctr, machine

LARGE = 100_000_000


def prepare(work, rows):
    import rocsweep

    labels, scores = balanced(rows) if "float64" in work else ctr(rows)
    rng = np.random.default_rng(1)
    if work == "weighted AUC":
        return partial(rocsweep.roc_auc_score, labels, scores, sample_weight=rng.random(rows))
    if work == "group AUC":
        return partial(rocsweep.group_auc_score, labels, scores, rng.integers(0, rows // 50, rows))
    if work == "slices":
        return partial(rocsweep.evaluate, labels, scores, by=rng.integers(0, 200, rows, np.uint8))
    if work == "compare":
        other = scores * rng.random(rows, np.float32)
        return partial(rocsweep.compare, labels, {"first": scores, "second": other})
    name = {
        "AUC": "roc_auc_score",
        "AUC, balanced float64": "roc_auc_score",
        "AP": "average_precision_score",
        "KS": "ks_score",
        "ROC curve": "roc_curve",
        "report": "evaluate",
    }[work]
    return partial(getattr(rocsweep, name), labels, scores)


def resident(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


def in_child(work, rows):
    call = prepare(work, rows)
    # This resets the peak, which making the data has raised.
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    call()
    extra = resident("VmHWM") - before
    busy = []

    def timed():
        start, start_cpu = time.perf_counter(), time.process_time()
        call()
        busy.append((time.process_time() - start_cpu) / (time.perf_counter() - start))

    seconds, _ = best_time(timed, 2.0)
    print(json.dumps({"ns": 1e9 * seconds / rows, "bytes": extra, "busy_threads": max(busy)}))


def measure(work, rows, threads=2, simd=""):
    settings = {
        "ROCSWEEP_THREADS": str(threads),
        "ROCSWEEP_SIMD": simd,
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [sys.executable, __file__, "--child", work, str(rows)]
    return json.loads(subprocess.check_output(command, env=os.environ | settings))


def table(*header):
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")


def memory():
    table("100M rows", "Extra bytes a row", "MB for each thread, up to 64")
    for work in ("AUC", "AP", "KS", "report", "AUC, balanced float64"):
        two, many = (measure(work, LARGE, threads)["bytes"] for threads in (2, 64))
        print(f"| {work} | {two / LARGE:.2f} | {(many - two) / 62e6:.1f} |", flush=True)


def threads():
    table("100M rows", "One thread, ns a row", "Two", "Speed-up", "Serial share")
    for work in (
        *("AUC", "AUC, balanced float64", "weighted AUC", "ROC curve"),
        *("report", "slices", "group AUC", "compare"),
    ):
        one, two = (measure(work, LARGE, threads) for threads in (1, 2))
        # The time in which one thread waits for the other, as a share of all the work.
        serial = 2 / two["busy_threads"] - 1
        figures = f"{one['ns']:.2f} | {two['ns']:.2f} | {one['ns'] / two['ns']:.2f}× | {serial:.1%}"
        print(f"| {work} | {figures} |", flush=True)


def sets():
    table("10M rows", "AVX-512, ns a row", "AVX2", "Portable")
    for work in ("AUC", "AUC, balanced float64", "weighted AUC", "ROC curve", "report"):
        best, *others = (
            measure(work, LARGE // 10, simd=cap)["ns"] for cap in ("avx512", "avx2", "scalar")
        )
        ratios = " | ".join(f"{other / best:.2f}×" for other in others)
        print(f"| {work} | {best:.2f} | {ratios} |", flush=True)


def billion():
    table("float32 in memory", "10M rows, ns a row", "A billion", "Ratio")
    for work in ("AUC", "AP"):
        usual, huge = (measure(work, rows)["ns"] for rows in (LARGE // 10, LARGE * 10))
        print(f"| {work} | {usual:.2f} | {huge:.2f} | {huge / usual:.2f}× |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        in_child(sys.argv[2], int(sys.argv[3]))
    else:
        parts = {part.__name__: part for part in (memory, threads, sets, billion)}
        print(machine())
        for name in sys.argv[1:] or parts:
            parts[name]()
