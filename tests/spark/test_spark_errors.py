"""Bad input is a plain ValueError on the driver, as on one machine."""

import pytest
from pyspark.ml.linalg import Vectors

import rocsweep


def frame_of(session, **columns):
    """100 rows in two partitions, from SQL expressions of `id`."""
    columns = {"y": "id % 2", "p": "double(id / 100)"} | columns
    rows = session.range(100, numPartitions=2)
    return rows.selectExpr(*(f"{value} as {name}" for name, value in columns.items()))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"p": "if(id = 57, null, id)"}, {}, "Row 7 of partition 1, column 'p': .* missing"),
        (
            {"y": "if(id = 3, 2, id % 2)"},
            {},
            "Row 3 of partition 0, column 'y': unexpected label 2",
        ),
        ({"y": "if(id % 2 = 1, 1, -int(id < 50))"}, {}, "y holds both -1 and 0"),
        (
            {"w": "60 - id"},
            {"sample_weight": "w"},
            "Row 11 of partition 1, column 'w': .* negative",
        ),
        ({"n": "if(id = 5, 0.5, 1)"}, {"counts": "n"}, "Row 5 of .* column 'n': .* whole"),
        ({"n": "1e14"}, {"trials": "n"}, r"2\^53"),
        ({"p": "1 + if(id < 50, 1e-18BD, 0BD)"}, {}, "p holds decimals that differ by less"),
        (
            {"y": f"cast({2**53} + id % 2 as decimal(20, 0))"},
            {"pos_label": 2**53},
            "Row 1 of .* decimal's digits",
        ),
        ({"p": "string(id)"}, {}, "p is string, where real numbers are needed"),
        ({"g": "array(id)"}, {"group": "g"}, "g must hold one value a row"),
        ({"w": "0"}, {"sample_weight": "w"}, "every row has a weight of zero"),
        ({}, {"where": "p > 2"}, "no row passes 'p > 2'"),
        ({}, {"by": "q"}, "no column 'q'. The columns found are 'y', 'p'"),
    ],
)
def test_bad_input(spark, columns, options, message):
    with pytest.raises(ValueError, match=message):
        rocsweep.evaluate("y", "p", data=frame_of(spark, **columns), **options)
    assert not spark.sparkContext._jsc.getPersistentRDDs()


@pytest.mark.parametrize("where", ["p >", "q > 1"])
def test_bad_predicate(either, where):
    with pytest.raises(ValueError, match=f"Spark cannot filter by '{where}'"):
        rocsweep.evaluate("y", "p", data=frame_of(either), where=where)


def test_bad_row_through_connect(connect):
    with pytest.raises(ValueError, match=r"Row 0 of partition 0, column 'p': .* infinite"):
        rocsweep.evaluate("y", "p", data=frame_of(connect, p="double('inf')"))


def test_calls_for_one_machine_are_refused(either):
    frame = frame_of(either)
    with pytest.raises(TypeError, match="For a Spark frame, use evaluate"):
        rocsweep.Sweep().update("y", "p", data=frame)
    with pytest.raises(ValueError, match="y_true is a Spark column"):
        rocsweep.roc_auc_score(frame.y, frame.p)


def test_too_many_slices_across_partitions(spark):
    frame = spark.range(12_000, numPartitions=2).selectExpr("id", "id % 2 as y")
    with pytest.raises(ValueError, match="id has more than 10,000 values"):
        rocsweep.evaluate("y", "id", data=frame, by="id")


@pytest.mark.usefixtures("small_tasks")
def test_too_many_trials_across_tasks(spark):
    with pytest.raises(ValueError, match=r"2\^53"):
        rocsweep.evaluate("y", "p", data=frame_of(spark, n="1e14"), trials="n")


def test_frame_without_partitions(spark):
    with pytest.raises(ValueError, match="there are no rows"):
        rocsweep.evaluate("y", "p", data=frame_of(spark).limit(0))


def test_vector_of_three_classes(spark):
    frame = spark.createDataFrame([(0, Vectors.dense(0.2, 0.3, 0.5))], ["y", "p"])
    with pytest.raises(ValueError, match="does not hold two classes"):
        rocsweep.evaluate("y", "p", data=frame)
    with pytest.raises(ValueError, match="pos_label is neither"):
        rocsweep.evaluate("y", "p", data=frame, pos_label="bad")
