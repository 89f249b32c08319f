"""Ctrl-C and other signals in the middle of a call. benches/ctrl_c.py times the response."""

import copy
import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest
from fault_calls import CALLS, make_log, posix_only

from rocsweep import Sweep

pytestmark = posix_only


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


@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c_is_a_keyboard_interrupt_and_the_next_call_is_right(log, name):
    start = time.process_time()
    expected = CALLS[name](log)
    with pytest.raises(KeyboardInterrupt), signal_after((time.process_time() - start) / 4):
        list(map(CALLS[name], [log] * 20))
    assert CALLS[name](log) == expected


@pytest.mark.parametrize("rows", [1_500_000, 5_000_000])
@pytest.mark.parametrize("how", ["update", "merge"])
def test_an_interrupted_change_adds_no_row(log, how, rows):
    """Too short a call to be stopped must still not take effect and then raise."""
    batch = np.resize(log.y, rows), np.resize(log.p, rows)
    options = {"sample_weight": np.resize(log.weight, rows)}
    other, sweep = Sweep(*batch, **options), Sweep([0, 1, 0, 1], [1, 2, 3, 4])
    interrupted = 0
    for _ in range(10):
        trial = copy.copy(sweep)
        try:
            with signal_after(0.0005, clock="REAL"):
                trial.merge(other) if how == "merge" else trial.update(*batch, **options)
        except KeyboardInterrupt:
            interrupted += trial.rows == 4 and trial.report().auc == 0.75
    # A signal may also come too late, as the call returns.
    assert interrupted >= 5


def test_a_handler_that_uses_the_busy_sweep_gets_an_error_and_does_not_hang(log, tmp_path):
    sweep = Sweep(np.tile(log.y, 2), np.tile(log.p, 2), sample_weight=np.tile(log.weight, 2))
    sweep.update(log.y, log.q)
    with (
        pytest.raises(RuntimeError, match="middle of a call"),
        signal_after(0.01, lambda *_: sweep.save(tmp_path / "checkpoint")),
    ):
        sweep.report()
    assert sweep.report().rows == 3 * len(log.y)
