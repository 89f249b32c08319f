"""Past the memory budget, results stay the same and no file is left behind."""

import math
import os
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
from results_oracle import check_same
from scipy.stats import rankdata

from rocsweep import Sweep, compare, evaluate

ROWS = 3_000_000
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="finds unnamed files in /proc")


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    y = rng.random(ROWS) < 0.2
    return y, 1 / (1 + np.exp(-rng.normal(y, 1))), rng.lognormal(size=ROWS)


def spill_files(folder, pid="self"):
    """Spill files have no name, so they show only among the open ones."""
    links = [entry.path for entry in os.scandir(f"/proc/{pid}/fd")]
    return [link for link in links if os.path.realpath(link).startswith(f"{folder}/")]


def fill(y, scores, weights=None, **options):
    sweep = Sweep(**options)
    for start in range(0, len(y), 170_000):
        rows = slice(start, start + 170_000)
        sweep.update(
            y[rows], scores[rows], sample_weight=None if weights is None else weights[rows]
        )
    return sweep


def answers(sweep):
    return {
        "report": sweep.report().to_dict(),
        "at": sweep.at(0.6).to_dict(),
        "best": sweep.best("recall", min_precision=0.5).to_dict(),
        "partial": sweep.partial_auc(0.3, min_fpr=0.1),
        "gains": sweep.gains(37).to_dict(),
        "edges": sweep.gains([0.2, 0.5, 0.7]).to_dict(),
    }


@pytest.mark.parametrize("shape", ["weighted", "sorted", "drifting", "dominant value"])
def test_a_spilled_sweep_answers_as_one_in_memory(log, shape, tmp_path):
    y, scores, weights = log
    if shape == "sorted":
        order = np.argsort(scores)
        y, scores = y[order], scores[order]
    elif shape == "drifting":
        scores = scores ** np.geomspace(30, 0.1, ROWS)
    elif shape == "dominant value":
        scores = np.where(weights < 1, 0.5, scores)
    weights = weights if shape in ("weighted", "dominant value") else None

    spilled = fill(y, scores, weights, memory="16MB", spill_dir=tmp_path)
    assert sys.platform != "linux" or spill_files(tmp_path)
    expected = answers(Sweep(y, scores, sample_weight=weights))
    found = answers(spilled)
    check_same(found, expected)
    direct = evaluate(y, scores, sample_weight=weights, memory="16MB", spill_dir=tmp_path)
    check_same(direct.to_dict(), expected["report"])
    if weights is None:
        positives = int(y.sum())
        twice_won = int(2 * rankdata(scores)[y].sum()) - positives * (positives + 1)
        assert found["report"]["auc"] == twice_won / (2 * positives * (ROWS - positives))
        assert found["report"]["ks"] == expected["report"]["ks"]


def test_spilled_sweeps_merge_save_and_load(log, tmp_path):
    y, scores, _ = log
    small = {"memory": "16MB", "spill_dir": tmp_path}
    narrow = scores[::2].astype(np.float32)
    fill(y[::2], narrow, **small).merge(fill(y, scores, **small)).save(tmp_path / "week")
    expected = evaluate(np.concatenate([y[::2], y]), np.concatenate([narrow, scores]))
    check_same(Sweep.load(tmp_path / "week", **small).report().to_dict(), expected.to_dict())
    assert os.listdir(tmp_path) == ["week"]


@pytest.mark.parametrize("users", ["many", "one with 90% of the rows"])
def test_a_spilled_comparison_equals_one_in_memory(log, users, tmp_path):
    y, scores, weights = (column[:2_000_000] for column in log)
    rng = np.random.default_rng(1)
    user = rng.integers(1, 100_000, len(y))
    if users != "many":
        user[rng.random(len(y)) < 0.9] = 0
    models = {"old": (scores + rng.normal(0, 0.1, len(y))).astype(np.float32), "new": scores}
    options = {"group": user, "by": rng.integers(0, 5, len(y))}
    options["sample_weight"] = weights if users == "many" else None
    spilled = compare(y, models, memory="16MB", spill_dir=tmp_path, **options)
    check_same(spilled.to_dict(), compare(y, models, **options).to_dict())
    assert os.listdir(tmp_path) == []
    with pytest.raises(OSError, match="absent"):
        compare(y, models, memory="16MB", spill_dir=tmp_path / "absent", **options)


@linux_only
def test_spill_files_are_private_and_go_with_the_sweep(log, tmp_path):
    sweep = fill(*log, memory="16MB", spill_dir=tmp_path)
    assert {os.stat(file).st_mode & 0o077 for file in spill_files(tmp_path)} == {0}
    del sweep
    assert spill_files(tmp_path) == os.listdir(tmp_path) == []


@linux_only
def test_an_error_after_spilling_leaves_no_file_and_no_rows(log, tmp_path):
    y, scores, _ = log
    broken = np.append(scores[:-1], math.nan)
    sweep = Sweep(y[:100], scores[:100], memory="16MB", spill_dir=tmp_path)
    with pytest.raises(ValueError, match=f"row {ROWS - 1}"):
        sweep.update(y, broken)
    assert sweep.report() == evaluate(y[:100], scores[:100])
    with pytest.raises(ValueError, match=f"row {ROWS - 1}"):
        evaluate(y, broken, group=np.arange(ROWS), memory="16MB", spill_dir=tmp_path)
    assert spill_files(tmp_path) == os.listdir(tmp_path) == []


SPILL_AND_WAIT = """
import sys, numpy as np, rocsweep
rng = np.random.default_rng(0)
sweep = rocsweep.Sweep(memory="16MB", spill_dir=sys.argv[1])
for batch in range(100):
    sweep.update(rng.random(100_000) < 0.5, rng.random(100_000))
    if batch in (0, 99):
        print(flush=True)
        input()
"""


@linux_only
def test_a_process_keeps_its_budget_and_leaves_nothing_when_killed(tmp_path):
    command = [sys.executable, "-c", SPILL_AND_WAIT, str(tmp_path)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        child.stdout.readline()
        before = psutil.Process(child.pid).memory_info().rss
        child.stdin.write(b"\n")
        child.stdout.readline()
        assert psutil.Process(child.pid).memory_info().rss - before < 16e6
        assert spill_files(tmp_path, child.pid)
        child.send_signal(signal.SIGKILL)
    assert os.listdir(tmp_path) == []
