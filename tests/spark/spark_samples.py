"""A small ad log, and a call made both on Spark and on one machine."""

import numpy as np
import pyarrow as pa

import rocsweep
from same_results import assert_same

ROWS = 6_000


def ad_log(rows=ROWS, **replaced):
    rng = np.random.default_rng(0)
    odds = rng.normal(-1, 1, rows)
    chance = 1 / (1 + np.exp(-odds))
    shown = rng.integers(0, 6, rows)
    user = rng.zipf(1.3, rows) % 700
    columns = {
        "click": (rng.random(rows) < chance).astype(np.int32),
        "old": (1 / (1 + np.exp(-odds - rng.normal(0, 1, rows)))).round(2).astype(np.float32),
        "new": chance,
        "points": (-100 * odds).astype(np.int64),
        "weight": rng.exponential(size=rows) * (rng.random(rows) < 0.9),
        "shown": shown,
        "clicks": rng.binomial(shown, chance),
        "user": (user - 350) << 40,
        "cookie": [f"{key:0{key % 40}}" for key in user],
        "country": rng.choice(["US", "DE", "日本", None], rows, p=[0.7, 0.2, 0.09, 0.01]).tolist(),
        "hour": rng.integers(0, 24, rows),
    }
    return pa.table(columns | replaced)


def check(frame, table, label, scores, **options):
    """`frame` holds the rows of `table`."""
    found = rocsweep.compare(label, scores, data=frame, **options)
    expected = rocsweep.compare(label, scores, data=table, **options)
    assert_same(found.to_dict(), expected.to_dict(), "sample_weight" not in options)
    return found
