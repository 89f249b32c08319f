"""The command line under a budget that its rows don't fit."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import rocsweep

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

BUDGET = 280_000_000
PARTS = 20

# A child's own `ru_maxrss` starts at its parent's size, and VmHWM doesn't.
WITH_PEAK = """
import atexit, sys
from rocsweep.cli import main
peak = lambda: next(line for line in open("/proc/self/status") if "VmHWM" in line)
atexit.register(lambda: print(peak(), file=sys.stderr))
main()
"""


def test_a_log_larger_than_the_budget_is_exact_within_it(tmp_path):
    rng = np.random.default_rng(0)
    scores = rng.random(2_000_000)
    labels = rng.random(len(scores)) < scores
    pl.DataFrame({"click": labels, "pctr": scores}).write_ipc(part := tmp_path / "part")
    assert part.stat().st_size * PARTS > BUDGET
    parts = [shutil.copy(part, tmp_path / f"copy-{at}") for at in range(PARTS)]
    (spill := tmp_path / "spill").mkdir()

    options = ["--label", "click", "--score", "pctr", "--json", "--threads", "2"]
    options += ["--memory", str(BUDGET), "--spill-dir", spill]
    result = subprocess.run(
        [sys.executable, "-c", WITH_PEAK, *parts, *options], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)["reports"]["pctr"]
    assert report["rows"] == len(scores) * PARTS
    assert report["auc"] == pytest.approx(rocsweep.roc_auc_score(labels, scores), abs=1e-15)
    assert int(result.stderr.split()[-2]) * 1024 < BUDGET
    assert os.listdir(spill) == []
