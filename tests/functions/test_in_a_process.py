"""What only a fresh process shows: instruction sets, threads, fork, Ctrl-C and imports."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import oracles
import rocsweep

SETTINGS = ("ROCSWEEP_SIMD", "ROCSWEEP_THREADS", "OMP_NUM_THREADS")
SETS = ["scalar", "avx2", "avx512"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def start(code, **settings):
    environment = {name: value for name, value in os.environ.items() if name not in SETTINGS}
    return subprocess.Popen(
        [sys.executable, "-c", code],
        env=environment | settings,
        cwd=Path(oracles.__file__).parent,
        stdout=subprocess.PIPE,
        text=True,
    )


def run(code, **settings):
    with start(code, **settings) as process:
        try:
            output, _ = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 0
    return json.loads(output)


SURVEY = """
import json, zlib, numpy as np, rocsweep as r
from oracles import PATTERNS, sample
exact, summed = [], []
for turn, pattern in enumerate(PATTERNS):
    for dtype in ("float32", "float64", ("float16", "int8", "uint32", "int64")[turn % 4]):
        for size in (9, 100, 1_000, 9_000, 70_000 if turn % 3 else 300_000):
            y, s = sample(pattern, dtype, size)
            curve = r.confusion_matrix_at_thresholds(y, s)
            exact.append([r.roc_auc_score(y, s), r.ks_score(y, s), *map(zlib.crc32, curve)])
            w = 0.1 + np.arange(size) % 5
            for metric, weights in [(r.average_precision_score, None), (r.roc_auc_score, w)]:
                summed.append(metric(y, s, sample_weight=weights))
                assert summed[-1] == metric(y, s, sample_weight=weights)
print(json.dumps([r._core.instruction_set(), exact, summed]))
"""


@pytest.fixture(scope="module")
def survey():
    return run(SURVEY)


@pytest.mark.parametrize(("cap", "threads"), [("scalar", "1"), ("avx2", "3"), ("avx512", "7")])
def test_instruction_sets_and_threads_give_the_same_bits(survey, cap, threads):
    best, exact, summed = survey
    used, our_exact, our_summed = run(SURVEY, ROCSWEEP_SIMD=cap, ROCSWEEP_THREADS=threads)
    assert used == min(cap, best, key=SETS.index)
    assert our_exact == exact
    assert our_summed == pytest.approx(summed, abs=1e-12, rel=0)


def test_where_the_thread_count_comes_from():
    code = (
        "import rocsweep as r; n = r.get_threads(); r.set_threads(4); print([n, r.get_threads()])"
    )
    assert run(code, ROCSWEEP_THREADS="5", OMP_NUM_THREADS="3") == [5, 4]
    assert run(code, OMP_NUM_THREADS="3") == [3, 4]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_default_to_the_cpus_that_the_process_may_use():
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert run(f"{pin}; import rocsweep; print(rocsweep.get_threads())") == 1


@pytest.mark.parametrize("count", [0, -1])
def test_a_thread_count_below_one_is_refused(count):
    before = rocsweep.get_threads()
    with pytest.raises(ValueError, match="thread"):
        rocsweep.set_threads(count)
    assert rocsweep.get_threads() == before


@posix
def test_a_forked_child_after_a_parallel_call():
    code = """
import multiprocessing, rocsweep, oracles
rows = oracles.sample("balanced", "float32", 1_000_000)
def work(_):
    return rocsweep.roc_auc_score(*rows)
first = work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print([first, *pool.map_async(work, range(3)).get(60), work(0)])
"""
    values = run(code, ROCSWEEP_THREADS="2")
    assert values == [values[0]] * 5


@posix
@pytest.mark.parametrize("threads", ["1", "2"])
def test_ctrl_c_stops_a_long_call(threads):
    # Overlapping windows make a matrix of a small array that would take the core hours.
    code = """
import numpy as np, rocsweep
from numpy.lib.stride_tricks import sliding_window_view
values = np.random.default_rng(0).random(2_000_000)
labels, scores = (sliding_window_view(v, 1_000_000) for v in (values[::-1] < 0.5, values))
try:
    print("started", flush=True)
    rocsweep._core.scalar_columns("auc", (labels, 1, 0), scores, None, None)
except KeyboardInterrupt:
    print("stopped", flush=True)
print(rocsweep.roc_auc_score([0, 1, 0, 1], [1, 2, 3, 4]))
"""
    with start(code, ROCSWEEP_THREADS=threads) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20)[0] == "stopped\n0.75\n"
        finally:
            process.kill()


def test_other_threads_run_during_a_call():
    labels, scores = oracles.sample("balanced", "float64", 100_000)
    labels, scores = np.tile(labels, 50), np.tile(scores, 50)
    labels[[0, -1]] = False, True  # nothing but the core's call can then release the GIL
    rocsweep.roc_auc_score([0, 1], [0, 1])
    results = []
    worker = threading.Thread(target=lambda: results.append(rocsweep.roc_auc_score(labels, scores)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(60)  # so this thread resumes only when the other gives the GIL up
    try:
        worker.start()
        finished_first = bool(results)
    finally:
        sys.setswitchinterval(interval)
        worker.join()
    assert not finished_first
    assert len(results) == 1


def test_calls_from_many_threads_at_once():
    inputs = [oracles.sample("clicks", "float32", 300_000, seed) for seed in range(4)] * 3
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda rows: rocsweep.roc_auc_score(*rows), inputs))
    assert together == [rocsweep.roc_auc_score(*rows) for rows in inputs]


def test_no_optional_library_is_loaded():
    code = """
import json, sys, numpy
before = set(sys.modules)
import rocsweep
rocsweep.roc_auc_score(["a", "b"], [1, 2]), rocsweep.roc_curve([0, 1], [1, 2])
added = {name.partition(".")[0] for name in set(sys.modules) - before}
print(json.dumps(sorted(added - sys.stdlib_module_names - {"numpy"})))
"""
    assert run(code) == ["rocsweep"]


def test_metrics_is_there_before_any_of_its_functions_is_used():
    assert run("import rocsweep; print(rocsweep.metrics.auc([0, 1], [1, 1]))") == 1


def test_polars_columns_need_no_pyarrow_and_warnings_no_scikit_learn():
    code = """
import json, sys, warnings
sys.modules["pyarrow"] = sys.modules["sklearn"] = None
import polars as pl, rocsweep
scores = pl.Series([1, 2, 3, 4]).cast(pl.Decimal(5, 2))
labels = [pl.Series(list("abab"), dtype=dtype) for dtype in (pl.String, pl.Categorical)]
with warnings.catch_warnings(record=True) as caught:
    rocsweep.roc_auc_score([1], [1])
values = [rocsweep.roc_auc_score(y, scores) for y in labels]
print(json.dumps([*values, caught[0].category.__name__]))
"""
    assert run(code) == [0.75, 0.75, "UserWarning"]
