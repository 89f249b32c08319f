"""Time and memory at a usual size and at ten times that, and how soon a limit refuses.

`python benches/growth.py`. Each figure comes from a forked process of its own. Linux only.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import rocsweep

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "faults"))
from fault_calls import in_forked_child

rng = np.random.default_rng(0)


def log(rows):
    return rng.integers(0, 2, rows, dtype=np.int8), rng.random(rows, dtype=np.float32)


def rows(count, _):
    y, scores = log(count)
    return lambda: rocsweep.evaluate(y, scores)


def groups(count, _):
    (y, scores), keys = log(20 * count), rng.integers(0, count, 20 * count)
    return lambda: rocsweep.group_auc_score(y, scores, keys)


def slices(count, _):
    (y, scores), keys = log(500 * count), rng.integers(0, count, 500 * count)
    return lambda: rocsweep.evaluate(y, scores, by=keys)


def bins(count, _):
    sweep = rocsweep.Sweep(*log(10 * count))
    return lambda: sweep.gains(count).to_dict()


def models(count, _):
    y, _ = log(300_000)
    scores = {f"model {number}": log(len(y))[1] for number in range(count)}
    return lambda: rocsweep.compare(y, scores)


def updates(count, _):
    sweep, batches = rocsweep.Sweep(), [part.reshape(count, -1) for part in log(100 * count)]
    return lambda: [*map(sweep.update, *batches, strict=True)][-1].report()


def line_bytes(count, folder):
    path = Path(folder, "log.csv")
    path.write_text("y,p,note\n" + "".join(f"{n % 2},{n},{'x' * count}\n" for n in range(6)))
    warm = Path(folder, "warm.csv")
    warm.write_text("y,p\n0,1\n0,2\n1,3\n1,4\n")
    rocsweep.evaluate("y", "p", data=warm)
    return lambda: rocsweep.evaluate("y", "p", data=path)


# The usual size, and one past the limit where there is a limit.
SIZES = {
    rows: (10_000_000, None),
    groups: (100_000, None),
    slices: (1_000, 20_000),
    bins: (10_000, 100_001),
    models: (3, None),
    updates: (10_000, None),
    line_bytes: (1_000_000, 20_000_000),
}


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1000 for line in lines if line.startswith(field))


def measure(prepare, size):
    with tempfile.TemporaryDirectory() as folder:
        call = prepare(size, folder)
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before, start = megabytes("VmRSS"), time.perf_counter()
        try:
            call()
        except ValueError:
            return f"{size:,} refused in {time.perf_counter() - start:.3f} s"
        return (
            f"{size:,}: {time.perf_counter() - start:.3f} s, {megabytes('VmHWM') - before:.0f} MB"
        )


if __name__ == "__main__":
    str(rocsweep.evaluate(*log(100)))
    for prepare, (usual, too_large) in SIZES.items():
        sizes = filter(None, (usual, 10 * usual, too_large))
        found = [in_forked_child(lambda p=prepare, size=size: measure(p, size)) for size in sizes]
        print(f"{prepare.__name__:11}", *(f"{text:32}" for text in found), flush=True)
