"""Seeded data and the timing loop that the benchmarks share."""

import os
import platform
import time
from pathlib import Path

import numpy as np

PIECE = 10_000_000


def limit_threads(threads):
    """Call before importing a peer, since each reads its variable once."""
    for name in ("ROCSWEEP_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"):
        os.environ[name] = str(threads)


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, {os.cpu_count()} CPUs"


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def ctr(rows, seed=0):
    """3% positives and float32 scores with log-normal odds; byte labels."""
    rng = np.random.default_rng(seed)
    labels, scores = np.empty(rows, np.int8), np.empty(rows, np.float32)
    for start in range(0, rows, PIECE):
        piece = scores[start : start + PIECE]
        piece[:] = sigmoid(rng.standard_normal(len(piece), np.float32) - np.float32(3.95))
        labels[start : start + PIECE] = rng.random(len(piece), np.float32) < piece
    return labels, scores


def balanced(rows, seed=0):
    """Half positives; int64 labels and float64 scores, which is the commonest call."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2, rows)
    return labels, sigmoid(rng.standard_normal(rows) + labels - 0.5)


def best_time(call, seconds=1.0):
    """The shortest of the calls made in about this long, and the last result.

    There are at least three, unless one alone takes over three times as long.
    """
    times = []
    while sum(times) < seconds or (len(times) < 3 and sum(times) < 3 * seconds):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result
