"""Reading delimited text, beside another installed version of rocsweep.

    python benches/text.py OTHER/.venv/bin/python
    python benches/text.py OTHER/.venv/bin/python --rows 2_000_000 --only plain

Each entry runs in a process of its own, the two versions in turn, and the best time counts. "Read"
hands the columns to nobody; "evaluate" makes the whole report. Times leave out the imports.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

ROUNDS, REPEATS = 2, 3


def log(rows, spare_columns=0):
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    pctr = rng.random(rows)
    columns = {
        "user": "u" + pl.Series(rng.integers(0, rows // 5 + 1, rows)).cast(pl.String),
        "click": (rng.random(rows) < pctr).astype(np.int8),
        "pctr": pctr,
        "bid": rng.random(rows).round(6),
        "country": pl.Series(["US", "DE", "JP"]).gather(rng.integers(0, 3, rows)),
        "hour": rng.integers(0, 24, rows),
    }
    spare = {f"feature{at}": rng.integers(0, 1000, rows) for at in range(spare_columns)}
    return pl.DataFrame(columns | spare)


def write_parts(frame, folder, rows, encode=bytes):
    folder.mkdir()
    for number, part in enumerate(frame.iter_slices(rows)):
        (folder / f"part-{number}").write_bytes(encode(part.write_csv().encode()))


def cases(rows):
    """The name of each, what writes its log, and its group columns."""
    both, none = (None, "user"), (None,)
    yield "plain", lambda path: log(rows).write_csv(path), both
    yield "text quoted", lambda path: log(rows).write_csv(path, quote_style="non_numeric"), both
    yield "all quoted", lambda path: log(rows).write_csv(path, quote_style="always"), both
    commas = {"separator": ";", "decimal_comma": True}
    yield "decimal commas", lambda path: log(rows // 5).write_csv(path, **commas), none
    yield (
        "gzip parts",
        lambda path: write_parts(log(rows // 5), path, rows // 20, lambda b: gzip.compress(b, 1)),
        none,
    )
    # These hold equally many cells, so equal times mean a cost that is linear in the columns.
    for width in (100, 1000, 10_000):
        yield f"{width} columns", lambda path, n=width: log(2 * rows // n, n).write_csv(path), none
    yield "500 small parts", lambda path: write_parts(log(100_000), path, 200), none
    for few in (4, 1000):
        yield f"{few} rows", lambda path, few=few: log(1000).head(few).write_csv(path), none


def measure(path, group):
    """The least seconds of the clock and of the processors, to read and to evaluate."""
    import rocsweep

    # The other version may keep its reader under an earlier name.
    sources = import_module(next(filter(find_spec, ["rocsweep.sources", "rocsweep._sources"])))

    def read():
        sources.feed(path, sources.Request("click", ("pctr",), group=group), id, memory=2**32)

    def evaluate():
        rocsweep.evaluate("click", "pctr", data=path, group=group)

    least = []
    for work in (read, evaluate):
        times = []
        while len(times) < REPEATS or sum(wall for wall, _ in times[1:]) < 0.2:
            wall, cpu = time.perf_counter(), time.process_time()
            work()
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
        least += map(min, zip(*times, strict=True))
    return least


def run(python, path, group):
    hidden = () if python == sys.executable else ("PYTHONPATH",)
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    command = [python, "-W", "ignore", __file__, "--measure", json.dumps([str(path), group])]
    return json.loads(subprocess.check_output(command, env=environment))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("other", help="the interpreter that has the other version")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--only", default="", help="run the cases whose names hold this")
    options = parser.parse_args()
    print(
        "| Log | Read, ms | Read, CPU ms | Evaluate, ms | Evaluate, CPU ms |\n" + "|---" * 5 + "|"
    )
    for name, write, groups in cases(options.rows):
        if options.only not in name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "log"))
            for group in groups:
                pythons = [options.other, sys.executable] * ROUNDS
                runs = [run(python, path, group) for python in pythons]
                other, own = (map(min, zip(*runs[at::2], strict=True)) for at in (0, 1))
                cells = [
                    f"{before * 1000:.2f} to {now * 1000:.2f} ({before / now:.2f}×)"
                    for before, now in zip(other, own, strict=True)
                ]
                print(f"| {name}{', by user' * bool(group)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(*json.loads(sys.argv[2]))))
    else:
        main()
