"""Child processes: forked while calls run, and joblib's."""

import copy
import threading
import time
import warnings

import numpy as np
import pytest
from fault_calls import CALLS, in_forked_child, in_fresh_process, make_log, posix_only

import rocsweep


def fork_beside_calls():
    warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, on forking with threads
    log, done = make_log(70_000), threading.Event()
    expected = {name: repr(call(log)) for name, call in CALLS.items()}

    def keep_calling():
        while not done.is_set():
            CALLS["sweep"](log)

    threads = [threading.Thread(target=keep_calling) for _ in range(2)]
    for thread in threads:
        thread.start()
    found = {name: in_forked_child(lambda c=call: repr(c(log))) for name, call in CALLS.items()}
    done.set()
    return found, expected


@posix_only
def test_a_child_forked_during_calls_makes_every_kind_of_call():
    found, expected = in_fresh_process(fork_beside_calls)
    assert found == expected


def fork_inside_a_sweeps_call():
    warnings.simplefilter("ignore", DeprecationWarning)
    busy = rocsweep.Sweep([0, 1, 0, 1], [1, 2, 3, 4])
    idle = copy.copy(busy)
    endless = np.broadcast_to(np.int8(1), 10**12), np.broadcast_to(np.float32(0.5), 10**12)
    threading.Thread(target=busy.update, args=endless, daemon=True).start()
    time.sleep(0.3)

    def child():
        for use in (busy.report, lambda: busy.rows, lambda: idle.merge(busy)):
            with pytest.raises(RuntimeError, match="forked"):
                use()
        return in_forked_child(lambda: idle.report().auc)

    return in_forked_child(child)


@posix_only
def test_a_child_refuses_only_the_sweep_that_another_thread_was_using():
    assert in_fresh_process(fork_inside_a_sweeps_call) == 0.75


def share_a_spill_file():
    warnings.simplefilter("ignore", DeprecationWarning)
    log, extra = make_log(1_200_000), make_log(300_000, seed=1)
    sweep = rocsweep.Sweep(log.y, log.p, memory="16MB")
    in_child = in_forked_child(lambda: sweep.update(extra.y, extra.p).report().auc)
    both = rocsweep.roc_auc_score(np.append(log.y, extra.y), np.append(log.p, extra.p))
    return [in_child, sweep.report().auc], [both, rocsweep.roc_auc_score(log.y, log.p)]


@posix_only
def test_parent_and_child_each_go_on_with_a_spilled_sweep():
    found, expected = in_fresh_process(share_a_spill_file)
    assert found == expected


def merge_from_joblib(backend):
    from joblib import Parallel, delayed

    warnings.simplefilter("ignore", DeprecationWarning)
    log = make_log(800_000)  # large enough to arrive as read-only memory maps
    expected = rocsweep.roc_auc_score(log.y, log.p)
    shards = zip(np.split(log.y, 4), np.split(log.p, 4), strict=True)
    whole = rocsweep.Sweep()
    for part in Parallel(2, backend=backend)(delayed(rocsweep.Sweep)(*shard) for shard in shards):
        whole.merge(part)
    return whole.report().auc, expected


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_joblib_workers_return_sweeps(backend):
    found, expected = in_fresh_process(merge_from_joblib, backend)
    assert found == expected
