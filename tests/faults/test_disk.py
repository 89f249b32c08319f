"""A disk that fills up, and a process that dies while it saves."""

import errno
import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from fault_calls import command_for, make_log, posix_only

from rocsweep import Sweep, compare, evaluate

pytestmark = posix_only


@pytest.fixture(scope="module")
def log():
    return make_log(2_000_000)


@contextmanager
def files_limited_to(size):
    """Writes past the size fail part way, as on a full disk."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("size", [0, 1_000_001])
def test_a_full_disk_while_spilling_names_the_folder_and_loses_nothing(log, size, tmp_path):
    small = {"memory": "16MB", "spill_dir": tmp_path}
    sweep, other = Sweep(log.y, log.p, **small), Sweep(log.y, log.p)
    for call in (
        lambda: sweep.update(log.y, log.p),
        lambda: sweep.merge(other),
        sweep.report,
        lambda: evaluate(log.y, log.p, **small),
        lambda: compare(log.y, {"p": log.p, "q": log.q}, group=log.user, **small),
    ):
        with pytest.raises(OSError, match="free some space") as caught, files_limited_to(size):
            call()
        assert caught.value.errno == errno.EFBIG
        assert str(tmp_path) in str(caught.value)
    report = sweep.report()
    assert (report.rows, report.auc) == (len(log.y), other.report().auc)
    assert os.listdir(tmp_path) == []


def test_a_full_disk_while_saving_leaves_the_earlier_file(log, tmp_path):
    path, sweep = tmp_path / "day.sweep", Sweep(log.y[:50_000], log.p[:50_000])
    sweep.save(path)
    length = path.stat().st_size
    Sweep([0, 1], [1, 2]).save(path)
    for size in (0, length // 2, length - 1):
        with pytest.raises(OSError, match=r"day\.sweep"), files_limited_to(size):
            sweep.save(path)
        assert Sweep.load(path).rows == 2
        assert os.listdir(tmp_path) == ["day.sweep"]


def save_for_ever(path):
    log = make_log(2_000_000)
    sweep = Sweep(log.y, log.p)
    while True:
        sweep.save(path)
        print(flush=True)


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_process_stopped_halfway_through_saving_leaves_the_earlier_file(how, tmp_path):
    path = tmp_path / "day.sweep"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command_for(save_for_ever, str(path)), **pipes) as child:
        try:
            child.stdout.readline()
            earlier = path.read_bytes()
            while True:
                child.send_signal(signal.SIGSTOP)
                assert os.WIFSTOPPED(os.waitpid(child.pid, os.WUNTRACED)[1])
                if any(0 < file.stat().st_size < len(earlier) for file in tmp_path.iterdir()):
                    break
                child.send_signal(signal.SIGCONT)
                time.sleep(0.002)
            child.send_signal(getattr(signal, how))
            child.send_signal(signal.SIGCONT)
            child.wait(30)
        finally:
            child.kill()
    assert path.read_bytes() == earlier
    assert Sweep.load(path).rows == 2_000_000
    assert how == "SIGKILL" or os.listdir(tmp_path) == ["day.sweep"]
