"""Signals may come in the middle of a call. benches/ctrl_c.py times the response to Ctrl-C."""

import _thread
import copy
import operator
import signal
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from fault_calls import CALLS, in_fresh_process, make_log, posix_only
from numpy.lib.stride_tricks import sliding_window_view

from rocsweep import Sweep, _core

pytestmark = posix_only

NO_AMOUNTS = None, None, None


@pytest.fixture(scope="module")
def log():
    return make_log(2_500_000)


@contextmanager
def signal_after(seconds, handler=signal.default_int_handler, clock="PROF"):
    """PROF is the process's own time, which a busy machine does not move. REAL is finer."""
    number = signal.SIGPROF if clock == "PROF" else signal.SIGALRM
    timer, earlier = getattr(signal, f"ITIMER_{clock}"), signal.signal(number, handler)
    try:
        signal.setitimer(timer, seconds)
        yield
    finally:
        signal.setitimer(timer, 0)
        signal.signal(number, earlier)


def interrupt_endless_call(name):
    """These views take little memory and hours of work, so only the core can end the call."""
    log = make_log(2_000_000)
    labels, scores = (sliding_window_view(column, 1_000_000) for column in (log.y, log.p))
    ones = np.broadcast_to(np.int8(1), 10**15)
    calls = {
        "validate": partial(_core.validate, (ones, 1, 0), [ones], NO_AMOUNTS),
        "columns": partial(_core.scalar_columns, "auc", (labels, 1, 0), scores, None, None),
    }
    signal.alarm(60)  # this ends a process that is deaf to the first signal
    with pytest.raises(KeyboardInterrupt), signal_after(0.2):
        calls[name]()
    return "stopped"


@pytest.mark.parametrize("name", ["validate", "columns"])
def test_ctrl_c_stops_a_call_that_would_take_hours(name):
    assert in_fresh_process(interrupt_endless_call, name) == "stopped"


def share_of_work_before_a_study_stops():
    log, models = make_log(2_000_000), 16
    study = _core.Study([False] * models, 10**10, None)
    study.update((log.y, 1, 0), [log.q] * models, NO_AMOUNTS, log.user, None, None)
    start = time.process_time()
    study.whole()
    full = time.process_time() - start
    with pytest.raises(KeyboardInterrupt), signal_after(full / 50):
        study.whole()
    return (time.process_time() - start - full) / full


def test_ctrl_c_stops_a_study_early():
    """The study is one call to the core. A share of its own work is alike on a slow machine."""
    assert in_fresh_process(share_of_work_before_a_study_stops) < 0.5


@pytest.mark.parametrize("name", CALLS)
def test_the_call_after_an_interrupted_one_is_right(log, name):
    start = time.process_time()
    expected = CALLS[name](log)
    with pytest.raises(KeyboardInterrupt), signal_after((time.process_time() - start) / 4):
        list(map(CALLS[name], [log] * 20))
    assert CALLS[name](log) == expected


@pytest.mark.parametrize("rows", [10, 2_500_000])
@pytest.mark.parametrize("how", ["update", "merge"])
def test_a_change_that_starts_with_a_signal_pending_adds_no_row(log, how, rows):
    batch = (log.y[:rows], 1, 0), log.p[:rows], NO_AMOUNTS
    sweep = _core.Sweep(False, 10**9, None)
    other = sweep.empty_like()
    other.update(*batch)
    change = partial(sweep.merge, other) if how == "merge" else partial(sweep.update, *batch)
    # No Python code runs between the two steps, so only the core can notice the signal in time.
    steps = partial(_thread.interrupt_main, signal.SIGPROF), change
    with pytest.raises(KeyboardInterrupt), signal_after(0):
        list(map(operator.call, steps))
    assert sweep.totals()[0] == 0
    change()
    assert sweep.totals()[0] == rows


@pytest.mark.parametrize("rows", [1_500_000, 5_000_000])
@pytest.mark.parametrize("how", ["update", "merge"])
def test_an_interrupted_change_adds_no_row(log, how, rows):
    """A call that is too short to be stopped must still not take effect and then raise."""
    batch = np.resize(log.y, rows), np.resize(log.p, rows)
    options = {"sample_weight": np.resize(log.weight, rows)}
    other, sweep = Sweep(*batch, **options), Sweep([0, 1, 0, 1], [1, 2, 3, 4])
    for _ in range(10):
        trial = copy.copy(sweep)
        with pytest.raises(KeyboardInterrupt), signal_after(0.0005, clock="REAL"):
            trial.merge(other) if how == "merge" else trial.update(*batch, **options)
        assert (trial.rows, trial.report().auc) == (4, 0.75)


def test_a_handler_that_uses_the_busy_sweep_gets_an_error_and_does_not_hang(log, tmp_path):
    sweep = Sweep(np.tile(log.y, 2), np.tile(log.p, 2), sample_weight=np.tile(log.weight, 2))
    sweep.update(log.y, log.q)
    with (
        pytest.raises(RuntimeError, match="middle of a call"),
        signal_after(0.01, lambda *_: sweep.save(tmp_path / "checkpoint")),
    ):
        sweep.report()
    assert sweep.report().rows == 3 * len(log.y)
