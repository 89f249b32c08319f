"""The command line's outputs: whole or not at all, and each whatever becomes of the others."""

import json
import os
import subprocess
import sys

import pytest
from log_files import command, log, write

import rocsweep
from rocsweep._results.json_stream import json_pieces

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="uses a shell and /dev/full")
COLUMNS = ["--label", "click", "--score", "pctr"]


def in_a_shell(before, *arguments, after="", cwd):
    script = f'{before} exec "$0" -m rocsweep "$@" {after}'
    run = ["bash", "-c", script, sys.executable, *arguments]
    return subprocess.run(run, cwd=cwd, capture_output=True, text=True, timeout=120)


@posix_only
def test_a_full_disk_costs_no_earlier_file_and_no_other_output(tmp_path):
    write(tmp_path / "log", log(200))
    for name in ("page.html", "picture.png"):
        write(tmp_path / name, "earlier")
    outputs = ["--html", "page.html", "--plot", "picture.png", "--save", "saved"]
    result = in_a_shell("ulimit -f 20;", "log", *COLUMNS, *outputs, cwd=tmp_path)
    assert (result.returncode, "AUC" in result.stdout) == (1, True)
    for name in ("page.html", "picture.png"):
        assert name in result.stderr
        assert (tmp_path / name).read_text() == "earlier"
    assert rocsweep.Sweep.load(tmp_path / "saved").rows == 200
    assert sorted(os.listdir(tmp_path)) == ["log", "page.html", "picture.png", "saved"]


@posix_only
def test_a_failed_print_or_save_costs_no_later_output(tmp_path):
    write(tmp_path / "log", log(200))
    outputs = ["--save", "/dev/full", "--plot", "picture.svg"]
    result = in_a_shell("", "log", *COLUMNS, *outputs, after=">/dev/full", cwd=tmp_path)
    assert result.returncode == 1
    assert "standard output" in result.stderr
    assert "/dev/full" in result.stderr
    assert (tmp_path / "picture.svg").read_text().rstrip().endswith("</svg>")


@posix_only
def test_standard_error_may_be_closed(tmp_path):
    write(tmp_path / "log", log(200))
    result = in_a_shell("", "log", *COLUMNS, "--json", after="2>&-", cwd=tmp_path)
    assert result.returncode == 0
    assert json.loads(result.stdout)["reports"]["pctr"]["rows"] == 200
    result = in_a_shell("", "absent", *COLUMNS, after="2>&-", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")


@pytest.mark.parametrize("models", [["pctr"], ["pctr", "other", "hour"]])
@pytest.mark.parametrize("by", [None, "country"])
def test_streamed_json_is_the_results_dict(models, by):
    found = rocsweep.compare("click", models, data=log(300), by=by, group="user")
    assert "".join(json_pieces(found)) == json.dumps(found.to_dict())


def test_a_budget_that_python_does_not_fit_is_refused(tmp_path):
    path = write(tmp_path / "log", log(20))
    status, out, err = command(path, *COLUMNS, "--threads", 2, "--memory", "100MB")
    assert (status, out) == (2, "")
    assert 'Raise --memory to at least "270MB"' in err
    assert command(path, *COLUMNS, "--threads", 2, "--memory", "270MB")[0] == 0
