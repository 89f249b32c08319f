"""Python threads that call at once, write to the input, or outlive the program."""

import itertools
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fault_calls import CALLS, in_fresh_process, make_log

import rocsweep


def test_eight_threads_make_every_kind_of_call():
    log = make_log(100_000)
    alone = [call(log) for call in CALLS.values()]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda call: call(log), [*CALLS.values()] * 3)) == alone * 3


def test_eight_threads_fill_question_and_save_one_spilling_sweep(tmp_path):
    log, path = make_log(1_600_000), tmp_path / "shared.sweep"
    sweep = rocsweep.Sweep(memory="16MB", spill_dir=tmp_path)

    def work(turn):
        sweep.update(log.y[turn::16], log.p[turn::16])
        if turn % 4 == 0:
            sweep.save(path)
            return rocsweep.Sweep.load(path).rows
        return sweep.rows if turn % 2 else sweep.report().rows

    with ThreadPoolExecutor(8) as pool:
        assert {rows % 100_000 for rows in pool.map(work, range(16))} == {0}
    assert sweep.report().auc == rocsweep.roc_auc_score(log.y, log.p)


def test_the_thread_count_may_change_during_calls():
    log, before = make_log(200_000), rocsweep.get_threads()

    def work(turn):
        rocsweep.set_threads(1 + turn % 5)
        return CALLS["auc"](log)

    try:
        with ThreadPoolExecutor(8) as pool:
            assert set(pool.map(work, range(40))) == {CALLS["auc"](log)}
    finally:
        rocsweep.set_threads(before)


def call_while_writing(rows, rounds):
    """How many answers each call gave. Any exception but a ValueError ends the process."""
    warnings.simplefilter("ignore")
    log, done = make_log(rows), threading.Event()
    plain, other = make_log(rows), make_log(rows, seed=1)
    other.p, other.q = -1e9 * other.p, other.q.round(1)
    other.y, other.weight = other.y * (plain.p < 0.1), other.weight * (plain.p < 0.5)
    other.name, other.user = np.char.replace(other.name, "user", "用"), other.user << 40

    def write():
        for source in itertools.cycle([other, plain]):
            for name, column in vars(log).items():
                column[:] = getattr(source, name)
            if done.is_set():
                return

    writer = threading.Thread(target=write)
    writer.start()
    answers = dict.fromkeys(CALLS, 0)
    try:
        for name in [*CALLS] * rounds:
            try:
                CALLS[name](log)
                answers[name] += 1
            except ValueError:
                pass
    finally:
        done.set()
        writer.join()
    return answers


@pytest.mark.parametrize(("rows", "rounds"), [(12_000, 20), (200_000, 3)])
def test_writing_to_the_input_gives_an_answer_or_a_value_error(rows, rounds):
    assert in_fresh_process(call_while_writing, rows, rounds)["auc"] > 0


def exit_during_a_call():
    endless = np.broadcast_to(np.int8(1), 10**12), np.broadcast_to(np.float32(0.5), 10**12)
    worker = threading.Thread(target=rocsweep.Sweep, args=endless, daemon=True)
    worker.start()
    time.sleep(0.2)
    # Shutting down then takes long enough for the call to look for signals.
    exit_during_a_call.slow = type("Slow", (), {"__del__": lambda _, nap=time.sleep: nap(0.2)})()
    return worker.is_alive()


def test_the_program_may_end_while_a_daemon_thread_is_in_a_call():
    assert in_fresh_process(exit_during_a_call)
