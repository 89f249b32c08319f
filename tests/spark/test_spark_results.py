"""Spark gives what one machine gives, with any options and any partitioning."""

import datetime
from decimal import Decimal
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from pyspark import TaskContext
from pyspark.sql import functions as sql
from spark_samples import ROWS, ad_log, check

import rocsweep
from rocsweep import _spark
from rocsweep._spark import _tasks
from same_results import assert_same

pytestmark = pytest.mark.usefixtures("small_tasks")

CALLS = {
    "plain": ("click", ["new"], {}),
    "weights, slices": ("click", ["old"], {"sample_weight": "weight", "by": "hour"}),
    "trials, scorecard": ("clicks", ["points"], {"trials": "shown", "lower_is_positive": True}),
    "paired, slices": ("click", ["old", "new", "points"], {"by": "country"}),
    "paired, weighted trials": (
        "clicks",
        ["old", "new"],
        {"trials": "shown", "sample_weight": "weight"},
    ),
    "number groups, trials": ("clicks", ["new", "old"], {"trials": "shown", "group": "user"}),
    "counts, each model's direction": (
        "click",
        ["old", "points"],
        {"counts": "shown", "lower_is_positive": ["points"], "group": "user", "by": "country"},
    ),
    "text groups, weights, slices": (
        "click",
        ["old", "new"],
        {"group": "cookie", "sample_weight": "weight", "by": "country"},
    ),
}


@pytest.mark.parametrize("call", CALLS)
def test_options(spark, call):
    table, (label, scores, options) = ad_log(), CALLS[call]
    check(spark.createDataFrame(table).repartition(3), table, label, scores, **options)


@pytest.mark.parametrize("call", CALLS)
def test_few_rows_take_one_task(spark, monkeypatch, call):
    monkeypatch.undo()  # tasks of the usual size
    monkeypatch.delattr(_tasks, "deal")
    test_options(spark, call)


def test_connect(connect):
    table = ad_log()
    frame = connect.createDataFrame(table).repartition(2)
    check(frame, table, "click", ["old", "new"], group="cookie", by="country", where="hour > 3")


def test_where_missing_values_and_text_labels(spark):
    rng, table = np.random.default_rng(1), ad_log()
    table = ad_log(
        click=pa.array(np.where(table["click"], "bad", "good"), mask=rng.random(ROWS) < 0.05),
        new=np.where(rng.random(ROWS) < 0.05, np.nan, table["new"]),
        user=pa.array(table["user"].to_numpy(), mask=rng.random(ROWS) < 0.05),
    )
    options = {"where": "hour > 9", "pos_label": "bad", "skip_missing": True, "group": "user"}
    found = check(spark.createDataFrame(table), table, "click", ["new"], by="country", **options)
    assert found.reports["new"].skipped_rows > 300


@pytest.mark.parametrize("kind", ["numbers", "hashes", "floats", "text"])
def test_rows_with_no_group(spark, kind):
    table = ad_log()
    user = table["user"].to_numpy() >> 40
    keys = {
        "numbers": user,
        "hashes": user - 2**62 + 400,  # among the ids that the core takes for ungrouped rows
        "floats": user / 4,
        "text": user.astype(str),
    }[kind]
    table = ad_log(user=pa.array(keys, mask=np.arange(ROWS) % 5 == 0))
    frame = spark.createDataFrame(table).repartition(3)
    found = check(
        frame, table, "clicks", ["old", "new"], group="user", trials="shown", by="country"
    )
    assert found.reports["new"].ungrouped_rows == table["shown"].to_numpy()[::5].sum()


def test_a_slice_with_no_scores_and_a_heavy_tie(spark):
    table = ad_log()
    lacking = np.array(table["country"].to_pylist()) == "DE"
    rare = np.where(np.arange(ROWS) % 20, 0.0, table["new"])
    rare[1] = -1.0
    table = ad_log(new=pa.array(rare, mask=lacking))
    frame = spark.createDataFrame(table).repartition(3)
    found = check(frame, table, "click", ["old", "new"], by="country", skip_missing=True)
    report = found.reports["new"]
    assert report.slices["DE"].skipped_by_column == {"new": lacking.sum()}
    assert report.gains["max_score"][1] == report.gains["min_score"][1] == 0


@pytest.mark.parametrize(
    "spread",
    [
        lambda frame: frame.coalesce(1),
        lambda frame: frame.repartition(5, "click"),
        lambda frame: frame.repartitionByRange(3, "new"),
    ],
    ids=["one partition", "empty and one-class partitions", "sorted by score"],
)
def test_partitioning(spark, spread):
    table = ad_log()
    check(spread(spark.createDataFrame(table)), table, "click", ["new", "old"])


def test_many_small_partitions_share_tasks(spark, monkeypatch, tmp_path):
    sizes = {"fewest_task_rows": 3_000, "most_task_rows": 3_000}
    monkeypatch.setattr(_spark, "Job", partial(_spark.Job, **sizes))
    deal = _tasks.deal

    def watched(*arguments):
        (tmp_path / str(TaskContext.get().partitionId())).touch()
        return deal(*arguments)

    monkeypatch.setattr(_tasks, "deal", watched)
    table = ad_log()
    check(spark.createDataFrame(table).repartition(20), table, "click", ["new", "old"])
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("scores", "options"),
    [(["new"], {}), (["new"], {"group": "user"}), (["new", "old"], {"sample_weight": "weight"})],
    ids=["runs", "groups", "pairs"],
)
def test_one_dominant_score_burdens_no_task(spark, monkeypatch, tmp_path, scores, options):
    sweep = _tasks.sweep

    def watched(job, address, parcels):
        sent = list(sweep(job, address, parcels))
        (tmp_path / str(address)).write_bytes(b"".join(p for to, p in sent if to is not None))
        return sent

    monkeypatch.setattr(_tasks, "sweep", watched)
    table = ad_log()
    table = ad_log(new=np.where(np.arange(ROWS) % 20, 0.25, table["new"]))
    check(spark.createDataFrame(table).repartition(4), table, "click", scores, **options)
    placements = [path.stat().st_size for path in tmp_path.iterdir()]
    assert max(placements) <= 0.6 * sum(placements) / len(scores)


def test_slices_of_one_class_and_of_no_weight(spark):
    table = ad_log()
    hour = table["hour"].to_numpy()
    table = ad_log(click=table["click"].to_numpy() * (hour != 1), weight=1.0 * (hour != 2))
    options = {"by": "hour", "sample_weight": "weight", "group": "user"}
    found = check(spark.createDataFrame(table), table, "click", ["old", "new"], **options)
    slices = found.reports["old"].slices
    assert (slices[1].reason, slices[2].reason) == ("no positive rows", "no rows with any weight")


def test_names_stay_text(either):
    names = {"click": "a.b", "new": "`p` x", "user": "1 + 1", "hour": "A.B"}
    table = ad_log(500).select(list(names))
    frame = either.createDataFrame(table).toDF(*names.values())
    found = rocsweep.evaluate("a.b", "`p` x", data=frame, group="1 + 1", by="A.B")
    expected = rocsweep.evaluate("click", "new", data=table, group="user", by="hour")
    assert_same(found.to_dict(), expected.to_dict())


def test_decimals_dates_and_times(spark):
    plain = ad_log(500)
    # These hours include the one that Berlin's clocks repeat.
    midnight = datetime.datetime(2026, 10, 25, tzinfo=datetime.UTC)
    hours = plain["hour"].to_pylist()
    table = ad_log(
        500,
        old=pa.array([Decimal(f"{x:.2f}") for x in plain["old"].to_numpy()], pa.decimal128(38, 18)),
        user=[midnight + datetime.timedelta(hours=hour) for hour in hours],
        day=[datetime.date(2026, 1, 1 + hour % 2) for hour in hours],
    )
    found = rocsweep.evaluate(
        "click", "old", data=spark.createDataFrame(table), group="user", by="day"
    )
    scores = np.array(table["old"].to_pylist(), float)
    expected = rocsweep.evaluate(table["click"], scores, group=hours, by=table["day"])
    assert_same(found.to_dict(), expected.to_dict())


def test_a_ratio_of_decimals_a_column_predicate_and_local_days(either):
    frame = either.range(200, numPartitions=2).selectExpr(
        "id % 2 as y",
        "id * 1.0 / (id % 7 + 201) as p",  # 16 decimals, which float64 rounds
        "date_trunc('day', timestamp_seconds(1799150000 + 300 * id)) as day",
    )
    found = rocsweep.evaluate("y", "p", data=frame, by="day", where=frame.p > 0.1)
    rows = frame.where("p > 0.1").selectExpr("y", "p", "string(day) as day").toArrow()
    expected = rocsweep.evaluate(rows["y"], rows["p"], by=rows["day"])
    assert found.auc == expected.auc
    assert [f"{day:%F %T}" for day in found.slices] == list(expected.slices)


def test_millions_of_rows_under_a_small_budget(spark, monkeypatch, tmp_path):
    """They also hold far more than the 2 MB of results that the tests' driver accepts."""
    monkeypatch.undo()  # tasks of the usual size
    rows = 3_000_000
    frame = spark.range(rows, numPartitions=2).select(
        (sql.col("id") % 7 == 0).alias("click"),
        (sql.col("id") * 7919 % 1_000_003 / 1_000_003).alias("score"),
        (sql.col("id") % 100_001).alias("user"),
    )
    ids = np.arange(rows)
    expected = rocsweep.evaluate(
        ids % 7 == 0, ids * 7919 % 1_000_003 / 1_000_003, group=ids % 100_001
    )
    options = {"data": frame, "group": "user", "memory": "16MB"}
    found = rocsweep.evaluate("click", "score", **options, spill_dir=tmp_path)
    assert_same(found.to_dict(), expected.to_dict())
    with pytest.raises(OSError, match=r"could not spill to .*absent"):
        rocsweep.evaluate("click", "score", **options, spill_dir=tmp_path / "absent")
