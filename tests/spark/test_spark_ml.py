"""Vector columns, and the evaluator inside `pyspark.ml`."""

import numpy as np
import pytest
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from spark_samples import ad_log

import rocsweep
from rocsweep.spark import Evaluator
from same_results import assert_same


def predictions(session):
    table = ad_log(300)
    rows = [
        (float(row["click"]), Vectors.dense(1 - row["new"], row["new"]), row["weight"], row["user"])
        for row in table.to_pylist()
    ]
    return table, session.createDataFrame(rows, ["label", "probability", "weight", "user"])


def test_probability_vector(either):
    table, frame = predictions(either)
    found = rocsweep.evaluate("label", "probability", data=frame)
    assert_same(found.to_dict(), rocsweep.evaluate("click", "new", data=table).to_dict())


def test_sparse_and_null_vectors_for_class_zero(spark):
    vectors = [Vectors.sparse(2, {0: 1}), Vectors.dense(0.4, 0.6), None, Vectors.sparse(2, {1: 1})]
    frame = spark.createDataFrame(
        zip([0, 0, 0, 1, 1], [*vectors, vectors[1]], strict=True), ["y", "p"]
    )
    found = rocsweep.evaluate("y", "p", data=frame, pos_label=0, skip_missing=True)
    assert (found.auc, found.skipped_rows, found.pcoc) == (0.875, 1, pytest.approx(0.9))


def test_agrees_with_sparks_exact_auc(spark):
    _, frame = predictions(spark)
    own = BinaryClassificationEvaluator(
        rawPredictionCol="probability", weightCol="weight", numBins=0
    )
    found = Evaluator(weightCol="weight").evaluate(frame)
    assert found == pytest.approx(own.evaluate(frame), abs=1e-12)


def test_saved_evaluator_keeps_its_settings(spark, tmp_path):
    table, frame = predictions(spark)
    Evaluator(metricName="gauc", groupCol="user").save(str(tmp_path / "saved"))
    expected = rocsweep.group_auc_score(table["click"], table["new"], table["user"])
    assert Evaluator.load(str(tmp_path / "saved")).evaluate(frame) == pytest.approx(expected)


def test_setters_and_defaults(spark):
    table, frame = predictions(spark)
    frame = frame.toDF("y", "p", "w", "u")
    evaluator = Evaluator().setMetricName("gauc").setLabelCol("y").setScoreCol("p")
    evaluator.setGroupCol("u").setWeightCol("w")
    columns = table["click"], table["new"], table["user"]
    expected = rocsweep.group_auc_score(*columns, sample_weight=table["weight"])
    assert evaluator.evaluate(frame) == pytest.approx(expected)

    evaluator.setParams(weightCol="").clear(evaluator.metricName)
    assert evaluator.evaluate(frame) == rocsweep.roc_auc_score(*columns[:2])


def test_refusals(spark):
    with pytest.raises(ValueError, match="Choose from 'auc', 'gini'"):
        Evaluator(metricName="areaUnderROC")
    with pytest.raises(ValueError, match="gauc needs groupCol"):
        Evaluator(metricName="gauc")
    with pytest.raises(ValueError, match="brier needs probabilities"):
        Evaluator(metricName="brier", scoreCol="weight").evaluate(predictions(spark)[1])


@pytest.mark.parametrize(("session", "metric"), [("spark", "log_loss"), ("connect", "ks")])
def test_cross_validator_picks_the_better_model(request, session, metric):
    rows = request.getfixturevalue(session).createDataFrame(ad_log(1_000))
    frame = VectorAssembler(inputCols=["new"], outputCol="features").transform(rows)
    model = LogisticRegression(labelCol="click", elasticNetParam=1, maxIter=3)
    grid = ParamGridBuilder().addGrid(model.regParam, [10.0, 0.0]).build()
    evaluator = Evaluator(metricName=metric, labelCol="click")
    search = CrossValidator(
        estimator=model, estimatorParamMaps=grid, evaluator=evaluator, numFolds=2, parallelism=2
    )
    fitted = search.fit(frame)
    assert np.ptp(fitted.avgMetrics) > 0.02
    assert fitted.bestModel.getRegParam() == 0
