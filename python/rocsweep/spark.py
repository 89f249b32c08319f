"""An exact evaluator for `pyspark.ml`'s `CrossValidator` and `TrainValidationSplit`."""

from pyspark.ml import evaluation
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasLabelCol, HasWeightCol
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame

from rocsweep._evaluate import evaluate
from rocsweep._results.figures import FIGURES, Figure
from rocsweep._selection import figure_named

__all__ = ["Evaluator"]


def _text_param(name: str, doc: str) -> Param[str]:
    return Param(Params._dummy(), name, doc, TypeConverters.toString)


class Evaluator(
    evaluation.Evaluator,
    HasLabelCol,
    HasWeightCol,
    DefaultParamsReadable["Evaluator"],
    DefaultParamsWritable,
):
    """One figure of `evaluate`'s report. It is NaN, with a warning, where a class is absent.

    Args:
        metricName: A figure of `Report`, such as "auc" or "log_loss". "pcoc" gives |PCOC - 1|.
        scoreCol: Numbers, or a vector of two classes such as "rawPrediction".
        groupCol: A key such as the user, for "gauc".
    """

    metricName = _text_param("metricName", ", ".join(FIGURES))
    scoreCol = _text_param("scoreCol", "scores, or a vector of the two classes' scores")
    groupCol = _text_param("groupCol", "the key of the groups, for gauc")

    def __init__(
        self,
        *,
        metricName: str = "auc",
        labelCol: str = "label",
        scoreCol: str = "probability",
        weightCol: str | None = None,
        groupCol: str | None = None,
    ) -> None:
        super().__init__()
        self._setDefault(metricName="auc", scoreCol="probability")
        optional = {"weightCol": weightCol, "groupCol": groupCol}
        self.setParams(
            metricName=metricName,
            labelCol=labelCol,
            scoreCol=scoreCol,
            **{name: column for name, column in optional.items() if column is not None},
        )
        self._figure()  # A misspelt name must not wait for the first fit.

    def setParams(self, **params: str) -> Evaluator:
        return self._set(**params)

    def setMetricName(self, value: str) -> Evaluator:
        return self._set(metricName=value)

    def setLabelCol(self, value: str) -> Evaluator:
        return self._set(labelCol=value)

    def setScoreCol(self, value: str) -> Evaluator:
        return self._set(scoreCol=value)

    def setWeightCol(self, value: str) -> Evaluator:
        return self._set(weightCol=value)

    def setGroupCol(self, value: str) -> Evaluator:
        return self._set(groupCol=value)

    def getMetricName(self) -> str:
        return self.getOrDefault(self.metricName)

    def getScoreCol(self) -> str:
        return self.getOrDefault(self.scoreCol)

    def getGroupCol(self) -> str:
        return self.getOrDefault(self.groupCol)

    def isLargerBetter(self) -> bool:
        return self._figure().better == "higher"

    def _evaluate(self, dataset: DataFrame) -> float:
        figure, scores = self._figure(), self.getScoreCol()
        report = evaluate(
            self.getLabelCol(),
            scores,
            data=dataset,
            sample_weight=(self.isSet(self.weightCol) and self.getWeightCol()) or None,
            group=self.getGroupCol() if figure.needs == "groups" else None,
        )
        if figure.needs == "probabilities" and report.calibration is None:
            raise ValueError(
                f"{figure.name} needs probabilities, but {scores} goes outside [0, 1]."
            )
        return figure.objective(getattr(report, figure.name))

    def _figure(self) -> Figure:
        figure = figure_named(self.getMetricName())
        if figure.needs == "groups" and not self.isSet(self.groupCol):
            raise ValueError(f"{figure.name} needs groupCol, a key such as the user.")
        return figure
