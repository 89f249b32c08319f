"""Retried tasks, lost executors, and sources that give other rows each time."""

import os

import numpy as np
import psutil
import pyarrow as pa
import pytest
from spark_samples import ad_log, check

import rocsweep
from rocsweep import _spark
from rocsweep._spark import _tasks
from same_results import assert_same

pytestmark = pytest.mark.usefixtures("small_tasks")


def interrupt(monkeypatch, stage, marker, accident):
    """The first task of the stage to send a parcel then meets with the accident."""
    work = getattr(_tasks, stage)

    def interrupted(*arguments):
        for parcel in work(*arguments):
            yield parcel
            try:
                marker.touch(exist_ok=False)
            except FileExistsError:
                continue
            accident()

    monkeypatch.setattr(_tasks, stage, interrupted)


def killer():
    def kill_own_executor():
        java = next(parent for parent in psutil.Process().parents() if parent.name() == "java")
        assert any("CoarseGrainedExecutorBackend" in word for word in java.cmdline())
        java.kill()
        os._exit(1)

    return kill_own_executor


def fickle(session, folder):
    """Two partitions of new random rows at every read. Each read is recorded in `folder`."""

    def draw(batches):
        for batch in batches:
            rng = np.random.default_rng()
            rows = np.c_[rng.random(3_000) < 0.3, rng.random((3_000, 2))]
            partition = batch["id"][0].as_py()
            np.save(folder / f"{partition}-{len(list(folder.glob(f'{partition}-*')))}.npy", rows)
            yield pa.record_batch(list(rows.T), names=["y", "a", "b"])

    return session.range(2, numPartitions=2).mapInArrow(draw, "y double, a double, b double")


def assert_of_last_read(found, folder):
    y, a, b = np.concatenate([np.load(max(folder.glob(f"{part}-*"))) for part in range(2)]).T
    assert_same(found.to_dict(), rocsweep.compare(y, {"a": a, "b": b}).to_dict())


@pytest.mark.parametrize("stage", ["deal", "sweep"])
def test_retried_task(spark, monkeypatch, tmp_path, stage):
    interrupt(monkeypatch, stage, tmp_path / "failed", lambda: 1 / 0)
    table = ad_log()
    check(spark.createDataFrame(table), table, "click", ["old", "new"])
    assert (tmp_path / "failed").exists()


def test_source_is_read_once(either, tmp_path):
    found = rocsweep.compare("y", ["a", "b"], data=fickle(either, tmp_path))
    assert len(list(tmp_path.iterdir())) == 2
    assert_of_last_read(found, tmp_path)


def test_equal_calls_at_one_time_have_a_snapshot_each(spark, monkeypatch, tmp_path):
    frame, sweep = fickle(spark, tmp_path), _spark._sweep

    def after_an_equal_call(*arguments):
        monkeypatch.setattr(_spark, "_sweep", sweep)
        rocsweep.evaluate("y", "a", data=frame)
        return sweep(*arguments)

    monkeypatch.setattr(_spark, "_sweep", after_an_equal_call)
    monkeypatch.setattr(_spark, "ATTEMPTS", 1)
    assert rocsweep.evaluate("y", "a", data=frame).rows == 6_000
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize("one_task", [False, True])
def test_source_that_never_settles(spark, monkeypatch, tmp_path, one_task):
    if one_task:
        monkeypatch.undo()
    sweep = _spark._sweep

    def without_snapshot(*arguments):
        spark.catalog.clearCache()
        return sweep(*arguments)

    monkeypatch.setattr(_spark, "_sweep", without_snapshot)
    monkeypatch.setattr(_spark, "ATTEMPTS", 1)
    with pytest.raises(RuntimeError, match="got other rows"):
        rocsweep.evaluate("y", "a", data=fickle(spark, tmp_path))


def test_tasks_keep_to_their_own_cores(spark, monkeypatch, tmp_path):
    sweep = _tasks.sweep

    def watched(*arguments):
        (tmp_path / str(rocsweep.get_threads())).touch()
        return sweep(*arguments)

    def threads(batches):
        yield pa.record_batch({"threads": [rocsweep.get_threads() for _ in batches]})

    monkeypatch.setattr(_tasks, "sweep", watched)
    rocsweep.evaluate("click", "new", data=spark.createDataFrame(ad_log()))
    assert [path.name for path in tmp_path.iterdir()] == ["1"]
    afterwards = spark.range(2, numPartitions=2).mapInArrow(threads, "threads long").collect()
    assert [row.threads for row in afterwards] == [3, 3]


def test_executor_killed(spark, monkeypatch, tmp_path):
    table = ad_log()
    frame = spark.createDataFrame(table)
    interrupt(monkeypatch, "sweep", tmp_path / "killed", killer())
    attempts, sweep = [], _spark._sweep
    monkeypatch.setattr(_spark, "_sweep", lambda *given: attempts.append(1) or sweep(*given))
    check(frame, table, "click", ["old", "new"], group="cookie")
    assert (tmp_path / "killed").exists()
    assert len(attempts) == 1, "Spark's own recovery is enough for a source that repeats itself"


def test_executor_killed_under_a_fickle_source(spark, monkeypatch, tmp_path):
    """The result is that of one whole read, never of a mixture."""
    reads = tmp_path / "reads"
    reads.mkdir()
    interrupt(monkeypatch, "deal", tmp_path / "killed", killer())
    found = rocsweep.compare("y", ["a", "b"], data=fickle(spark, reads))
    assert len(list(reads.iterdir())) > 4
    assert_of_last_read(found, reads)
