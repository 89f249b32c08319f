"""What importing rocsweep adds to NumPy's import: `python benches/startup.py`."""

import os
import statistics
import subprocess
import sys

RUNS = 15
STATEMENTS = [
    "import rocsweep",
    "from rocsweep import roc_auc_score",
    "from rocsweep import roc_auc_score; roc_auc_score([0, 1], [1, 2])",
    "from rocsweep import evaluate",
    "from rocsweep import Sweep",
]


def milliseconds(statement, before="import numpy"):
    """The median over fresh processes, with bytecode cached as it is after an install."""
    code = (
        f"{before}; from time import perf_counter as now; t = now(); {statement}; print(now() - t)"
    )
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", code]
    seconds = [float(subprocess.check_output(command, env=environment)) for _ in range(RUNS)]
    return 1000 * statistics.median(seconds)


if __name__ == "__main__":
    print(f"{milliseconds('import numpy', before='pass'):6.1f} ms  import numpy")
    for statement in STATEMENTS:
        print(f"{milliseconds(statement):+6.1f} ms  {statement}")
