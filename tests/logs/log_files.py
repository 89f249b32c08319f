"""A small log, and ways to read it back."""

import os
import subprocess
import sys

import numpy as np
import polars as pl

from rocsweep import _sources as sources
from rocsweep._engine.batches import feed_source

SMALL_BUDGET = 4_000_000  # pieces and batches at their smallest, so that a short log has several

CLEAN = """\
user,click,pctr,country
007,0,0.1,US
7,1,0.25,DE
007,0,0.3,US
7,1,1.5,NA
"""
CLEAN_ROWS = [
    ("007", 0, 0.1, "US"),
    ("7", 1, 0.25, "DE"),
    ("007", 0, 0.3, "US"),
    ("7", 1, 1.5, "NA"),
]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pl.DataFrame):
        content.write_parquet(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def log(rows, seed=0):
    rng = np.random.default_rng(seed)
    pctr = rng.random(rows)
    return pl.DataFrame(
        {
            "user": rng.integers(0, rows // 5 + 1, rows),
            "click": (rng.random(rows) < pctr).astype(np.int8),
            "pctr": pctr,
            "other": pctr + rng.random(rows),
            "country": rng.choice(["US", "DE", "JP"], rows),
            "hour": rng.integers(0, 24, rows),
        }
    )


def rows_of(data, label="click", score="pctr", memory=SMALL_BUDGET, **options):
    """What the reader hands over: (group, label, score, slice) without those not asked for."""
    rows = []

    def consume(batch):
        columns = (batch.groups, batch.labels, *batch.scores, batch.trials, batch.by)
        rows.extend(zip(*(list(c) for c in columns if c is not None), strict=True))

    feed_source(data, sources.Request(label, (score,), **options), consume, memory=memory)
    return rows


def pairs(frame):
    return frame.select("click", "pctr").rows()


def command(*arguments, stdin=None, cwd=None, env=None):
    result = subprocess.run(
        [sys.executable, "-m", "rocsweep", *map(str, arguments)],
        input=stdin or b"",
        capture_output=True,
        cwd=cwd,
        env=os.environ | (env or {}),
        timeout=120,
    )
    return result.returncode, result.stdout.decode(), result.stderr.decode()
