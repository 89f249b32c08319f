"""A library that is absent or too old is named, with the version that is needed."""

import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
import sklearn

import rocsweep
from rocsweep._base.optional import LIBRARIES, require

Y, S = [0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]


def test_the_extras_ask_for_the_versions_that_are_enforced():
    project = (Path(__file__).parents[2] / "pyproject.toml").read_text()
    extras = project.partition("[project.optional-dependencies]")[2].partition("\n\n")[0]
    declared = {
        (package, lowest, extra)
        for extra, listing in re.findall(r"^(\w+) = (.*?\])$", extras, re.MULTILINE | re.DOTALL)
        for package, lowest in re.findall(r'"([\w.-]+)(?:\[\w+\])?(?:>=([\d.]+))?', listing)
        if package != "rocsweep"
    }
    assert declared == {library for library in LIBRARIES.values() if library.extra}


@pytest.mark.parametrize("version", ["1.3.2", "0.24", "1.3rc1"])
def test_an_old_library_is_named(version, monkeypatch):
    monkeypatch.setattr(sklearn, "__version__", version)
    with pytest.raises(ImportError, match=rf"scikit-learn 1\.4 or later, but {version} is"):
        rocsweep.scorer("ks")


@pytest.mark.parametrize("version", ["1.4", "1.4.dev0", "1.10.0", "2.0.0+local"])
def test_versions_compare_as_numbers(version, monkeypatch):
    monkeypatch.setattr(sklearn, "__version__", version)
    assert require("sklearn", "This") is sklearn


def test_an_absent_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "scikit-learn>=1\.4"'):
        rocsweep.scorer("ks")


def test_an_old_library_serves_the_calls_that_it_can(monkeypatch):
    monkeypatch.setattr(pa, "__version__", "16.0.0")
    monkeypatch.setattr(pl, "__version__", "1.31.0")
    users = ["ann", "ann", "bo", "bo"]
    assert rocsweep.evaluate(pa.array(Y), pl.Series(S), group=pa.array(users)).gauc == 1
    with pytest.raises(ImportError, match=r"string_view needs pyarrow 22\.0 or later"):
        rocsweep.evaluate(
            Y, [*S[:3], None], group=pa.array(users, pa.string_view()), skip_missing=True
        )


def test_the_command_names_an_old_polars(tmp_path):
    (tmp_path / "polars.py").write_text("__version__ = '1.31.0'")
    (tmp_path / "log.csv").write_text("y,s\n0,1\n1,2\n")
    arguments = [sys.executable, "-m", "rocsweep", "log.csv", "--label", "y", "--score", "s"]
    ran = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 2
    assert "needs polars 2.2 or later, but 1.31.0 is installed" in ran.stderr
