"""Use an installed rocsweep as a user would: `python main_job.py [plot] [logs] [spark]`.

It needs nothing but the package and the named extras, and runs on every system.
"""

import json
import pickle
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from importlib import import_module, metadata
from pathlib import Path

import numpy as np

import rocsweep

ROWS = 3_000_000
rng = np.random.default_rng(0)
clicks = rng.random(ROWS) < 0.1
scores = 1 / (1 + np.exp(-rng.normal(clicks, 1)))
users = rng.integers(0, 100, ROWS)
FEW = slice(20_000)


def plain_auc(rows=slice(None)):
    positives, negatives = (np.sort(scores[rows][clicks[rows] == label]) for label in (1, 0))
    twice_won = sum(
        int(negatives.searchsorted(positives, side).sum()) for side in ("left", "right")
    )
    return twice_won / (2 * len(positives) * len(negatives))


def arrays(folder):
    auc = plain_auc()
    assert rocsweep.roc_auc_score(np.where(clicks, "yes", "no"), scores) == auc
    assert abs(rocsweep.auc(*rocsweep.roc_curve(clicks, scores)[:2]) - auc) < 1e-12
    assert 0.7 < rocsweep.average_precision_score(~clicks, -scores) < 1

    models = {"old": scores.round(1), "new": scores}
    comparison = rocsweep.compare(clicks, models, group=users, by=users % 3)
    assert comparison.reports["new"].auc == auc
    assert comparison.differences[0].p_value < 0.01
    assert f"{auc:.4f}" in str(comparison)

    spilled = rocsweep.Sweep(clicks, scores, memory="16MB", spill_dir=folder)
    for _ in range(2):  # the second replaces a file
        spilled.save(folder / "day.sweep")
    loaded = pickle.loads(pickle.dumps(rocsweep.Sweep.load(folder / "day.sweep")))
    assert loaded.report().auc == auc
    assert loaded.best("recall", min_precision=0.5).precision >= 0.5
    assert sum(loaded.gains(7).to_dict()["rows"]) == ROWS


def plot(folder):
    report = rocsweep.evaluate(clicks[FEW], scores[FEW])
    for name in ("roc", "pr", "ks", "gains", "lift", "calibration"):
        figure = getattr(rocsweep.plot, name)(report).figure
        figure.savefig(folder / "chart.png")
        assert figure.axes[0].lines


def logs(folder):
    import polars

    frame = polars.DataFrame({"click": clicks[FEW].astype(int), "p": scores[FEW], "u": users[FEW]})
    frame[:9_000].write_csv(folder / "a.csv")
    frame[9_000:].write_parquet(folder / "b.parquet")
    command = [shutil.which("rocsweep", path=sysconfig.get_path("scripts"))]
    command += ["a.csv", "b.parquet", "--label", "click", "--score", "p", "--group", "u"]
    command += ["--where", "u >= 0", "--html", "page.html", "--plot", "charts.png", "--json"]
    printed = json.loads(subprocess.check_output(command, cwd=folder))
    assert printed["reports"]["p"]["auc"] == plain_auc(FEW)
    assert "image/svg+xml" in (folder / "page.html").read_text(encoding="utf-8")
    assert b"--label" in subprocess.check_output([command[0], "--help"])


def spark(_):
    """Running it takes Java and minutes, which scripts/test-spark spends."""
    for module in ("pyspark.sql", "pyarrow", "pandas"):
        import_module(module)


assert Path(sysconfig.get_path("platlib")).resolve() in Path(rocsweep.__file__).resolve().parents
assert rocsweep.__version__ == metadata.version("rocsweep")
with tempfile.TemporaryDirectory() as folder:
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        arrays(Path(folder))
    for extra in sys.argv[1:]:
        {"plot": plot, "logs": logs, "spark": spark}[extra](Path(folder))
print("Ran on Python", platform.python_version(), "with NumPy", np.__version__, *sys.argv[1:])
