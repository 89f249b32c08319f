"""One call of each kind that the core runs, and a fresh process to run trouble in."""

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import rocsweep
from rocsweep import Sweep

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and Linux's limits")


def make_log(rows, seed=0):
    rng = np.random.default_rng(seed)
    user = rng.integers(0, rows // 20 + 2, rows)
    names = np.char.add("user ", np.arange(1000).astype("U3"))
    return SimpleNamespace(
        y=rng.integers(0, 2, rows, dtype=np.int8),
        p=rng.random(rows),
        q=rng.random(rows, dtype=np.float32),
        weight=rng.random(rows),
        click=rng.random(rows) < 0.03,
        user=user,
        name=names[user % 1000],
        country=user % 50,
    )


def sweep_questions(log):
    sweep = Sweep().update(log.y, log.p).merge(Sweep(log.y, log.q, sample_weight=log.weight))
    return sweep.best("f1").f1, sweep.gains(100).edges[3], sweep.report().auc


def slice_aucs(log):
    return [part.auc for part in rocsweep.evaluate(log.y, log.q, by=log.country).slices.values()]


def columns(log, width, **options):
    rows = len(log.y) // width * width
    y, p = log.y[:rows].reshape(-1, width), log.p[:rows].reshape(-1, width)
    return rocsweep.roc_auc_score(y, p, **options)


CALLS = {
    "auc": lambda log: rocsweep.roc_auc_score(log.y, log.p),
    "weighted": lambda log: rocsweep.average_precision_score(
        log.y, log.q, sample_weight=log.weight
    ),
    "rare": lambda log: rocsweep.roc_auc_score(log.click, log.p),
    "rare weighted": lambda log: rocsweep.roc_auc_score(log.click, log.q, sample_weight=log.weight),
    "curve": lambda log: rocsweep.roc_curve(log.y, log.p)[1].sum(),
    "multilabel": lambda log: columns(log, 4),
    "samples": lambda log: columns(log, 40, average="samples"),
    "psi": lambda log: rocsweep.psi(log.p, log.q),
    "evaluate": lambda log: rocsweep.evaluate(log.y, log.p).auc,
    "spilling": lambda log: rocsweep.evaluate(log.y, log.p, memory="16MB").auc,
    "groups": lambda log: rocsweep.group_auc_score(log.y, log.p, log.user),
    "text groups": lambda log: rocsweep.evaluate(log.y, log.q, group=log.name).gauc,
    "slices": slice_aucs,
    "text slices": lambda log: rocsweep.evaluate(log.y, log.q, by=log.name).auc,
    "compare": lambda log: rocsweep.compare(log.y, {"p": log.p, "q": log.q}).differences[0].se,
    "sweep": sweep_questions,
    "pickle": lambda log: pickle.loads(pickle.dumps(Sweep(log.y, log.p))).at(0.5).tp,
}


def command_for(function, *arguments):
    """Runs a test module's function, and prints its result as JSON."""
    module, name = function.__module__, function.__name__
    code = (
        f"import sys, json; sys.path.insert(0, {str(Path(__file__).parent)!r}); import {module}; "
        f"print(json.dumps({module}.{name}(*{arguments!r})))"
    )
    return [sys.executable, "-X", "faulthandler", "-c", code]


def in_fresh_process(function, *arguments, launcher=(), **environment):
    """A crash, a hang or a word on standard error fails the test."""
    done = subprocess.run(
        [*launcher, *command_for(function, *arguments)],
        env=os.environ | {"ROCSWEEP_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"} | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return json.loads(done.stdout)


def in_forked_child(function):
    """The function's result as JSON gives it back, or None if the child died or hung."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.alarm(30)
            os.write(writer, json.dumps(function()).encode())
        except BaseException:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return json.loads(answer or "null")
