"""The budget holds for many slices, long keys, and a file of one huge batch."""

import os
import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from pyarrow import feather, parquet
from test_budget import WITH_PEAK

import rocsweep

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

BUDGET = 400_000_000


def peak_of(path, *options):
    fixed = ["--label", "y", "--score", "a", "--threads", "2", "--memory", str(BUDGET)]
    run = [sys.executable, "-c", WITH_PEAK, path, *fixed, *options]
    result = subprocess.run(run, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 0, result.stderr
    return int(result.stderr.split()[-2]) * 1024


def scored(rows, models="a"):
    rng = np.random.default_rng(0)
    chance = rng.random(rows)
    scores = {model: (chance + rng.random(rows)) / 2 for model in models}
    return pl.DataFrame({"y": (rng.random(rows) < chance).astype(np.int64), **scores})


def test_ten_thousand_slices_of_four_models(tmp_path):
    frame = scored(2_000_000, "abcd").with_columns(key=pl.row_index() % 10_000)
    frame.write_parquet(path := tmp_path / "log")
    assert peak_of(path, "--score", "b", "--score", "c", "--score", "d", "--by", "key") < BUDGET


def test_json_of_many_slices(tmp_path):
    frame = scored(500_000, "ab").with_columns(key=pl.row_index() % 2_500)
    frame.write_parquet(path := tmp_path / "log")
    assert peak_of(path, "--score", "b", "--by", "key", "--json") < BUDGET


@pytest.mark.parametrize("form", ["parquet", "feather"])
def test_one_huge_batch(form, tmp_path):
    table, path = scored(20_000_000).to_arrow(), tmp_path / "log"
    if form == "parquet":
        parquet.write_table(table, path, row_group_size=len(table))
    else:
        feather.write_feather(table, path, compression="uncompressed", chunksize=len(table))
    assert peak_of(path) < BUDGET


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_long_keys(form, tmp_path):
    key = (pl.row_index() % 100_000).cast(pl.String).str.pad_start(1_000, "x")
    frame, path = scored(500_000).with_columns(user=key), tmp_path / "log"
    if form == "parquet":
        parquet.write_table(frame.to_arrow(), path)
    else:
        frame.write_csv(path)
    assert peak_of(path, "--group", "user") < BUDGET


def test_slices_on_disk_are_the_same_results(tmp_path):
    frame = scored(30_000, "ab").with_columns(key=pl.row_index() % 300)
    expected = rocsweep.compare("y", ["a", "b"], data=frame, by="key")
    found = rocsweep.compare("y", ["a", "b"], data=frame, by="key", memory="24MB")
    assert type(found.slices[7].reports["a"].curve) is not type(expected.reports["a"].curve)
    for result in (found, pickle.loads(pickle.dumps(found))):
        assert result.to_dict() == expected.to_dict()
        assert result.slices[7] == expected.slices[7]
        assert str(result) == str(expected)


def test_slices_too_many_for_the_budget_name_the_budget():
    frame = scored(20_000).with_columns(key=pl.row_index() % 10_000)
    with pytest.raises(ValueError, match=r'10,000 slices .* at least "48MB"'):
        rocsweep.evaluate("y", "a", data=frame, by="key", memory="24MB")
    assert len(rocsweep.evaluate("y", "a", data=frame, by="key", memory="48MB").slices) == 10_000


def test_the_default_spill_folder_is_not_in_memory():
    def is_in_memory(folder):
        kind = subprocess.run(["stat", "-fc", "%T", folder], capture_output=True, text=True).stdout
        return kind.strip() in ("tmpfs", "ramfs")

    if not is_in_memory("/dev/shm") or is_in_memory("/var/tmp"):
        pytest.skip("needs a folder in memory, and one on a disk")
    program = """
import os, numpy as np, rocsweep
sweep = rocsweep.Sweep(np.arange(3_000_000) % 2, np.arange(3_000_000.0), memory="16MB")
print(*(os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd")))
"""
    environment = os.environ | {"TMPDIR": "/dev/shm"}
    files = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert "/var/tmp/" in files
    assert "/dev/shm/" not in files
