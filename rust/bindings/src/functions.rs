//! These calls take whole arrays and keep nothing.

use std::path::PathBuf;

use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rocsweep_core::{Batch, Counts, Curve, CurveShape, Metric, ScoreType};

use crate::arrays::{
    Amounts, Array, LabelArgument, batch, batches, classes, matrix, optional_column,
};
use crate::keys::KeyColumn;
use crate::results::{self, new_array};
use crate::threads::run;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

fn named(metric: &str) -> PyResult<Metric> {
    match metric {
        "auc" => Ok(Metric::Auc),
        "average_precision" => Ok(Metric::AveragePrecision),
        "ks" => Ok(Metric::Ks),
        _ => Err(PyValueError::new_err(format!("unknown metric {metric:?}"))),
    }
}

fn one_figure(
    metric: Metric,
    labels: LabelArgument,
    scores: Array,
    weights: Option<Array>,
) -> PyResult<(f64, f64, f64)> {
    let amounts = (weights, None, None);
    let batch = batch(&labels, &scores, &amounts)?;
    let (value, totals) =
        run(scores.py(), batch.rows(), |context| rocsweep_core::scalar(context, batch, metric))?;
    Ok((value, totals.positives, totals.negatives))
}

#[pyfunction]
pub fn validate(labels: LabelArgument, scores: Vec<Array>, amounts: Amounts) -> PyResult<f64> {
    let models = batches(&labels, &scores, &amounts)?;
    let records = models.iter().map(Batch::rows).sum();
    Ok(run(labels.0.py(), records, |context| rocsweep_core::validate(context, &models))?.total())
}

#[pyfunction]
pub fn scalar(
    metric: &str,
    labels: LabelArgument,
    scores: Array,
    weights: Option<Array>,
) -> PyResult<(f64, f64, f64)> {
    one_figure(named(metric)?, labels, scores, weights)
}

#[pyfunction]
pub fn partial_auc(
    labels: LabelArgument,
    scores: Array,
    weights: Option<Array>,
    max_fpr: f64,
) -> PyResult<(f64, f64, f64)> {
    one_figure(Metric::PartialAuc(max_fpr), labels, scores, weights)
}

#[pyfunction]
pub fn scalar_columns<'py>(
    metric: &str,
    labels: LabelArgument,
    scores: Array<'py>,
    weights: Option<Array>,
    max_fpr: Option<f64>,
) -> PyResult<(Floats<'py>, Floats<'py>, Floats<'py>)> {
    let (py, classes, metric) =
        (scores.py(), classes(&labels), max_fpr.map_or(named(metric)?, Metric::PartialAuc));
    let (labels, scores, weights) =
        (matrix(&labels.0)?, matrix(&scores)?, optional_column(&weights)?);
    // Setting up a column costs as much as about 200 rows.
    let records = (scores.shape().0 + 200) * scores.shape().1;
    let figures = run(py, records, |context| {
        rocsweep_core::scalar_columns(context, labels, classes, scores, weights, metric)
    })?;
    let array = |part: fn(&(f64, Counts)) -> f64| {
        let array = new_array(py, figures.len())?;
        for (item, figure) in array.readwrite().as_slice_mut()?.iter_mut().zip(&figures) {
            *item = part(figure);
        }
        PyResult::Ok(array)
    };
    Ok((
        array(|figure| figure.0)?,
        array(|figure| figure.1.positives)?,
        array(|figure| figure.1.negatives)?,
    ))
}

#[pyfunction]
pub fn curve<'py>(
    shape: &str,
    labels: LabelArgument,
    scores: Array<'py>,
    weights: Option<Array>,
    drop_intermediate: bool,
) -> PyResult<(Floats<'py>, Floats<'py>, Bound<'py, PyAny>, f64, f64)> {
    let shape = match shape {
        "roc" => CurveShape::Roc,
        "pr" => CurveShape::PrecisionRecall,
        "counts" => CurveShape::Counts,
        _ => return Err(PyValueError::new_err(format!("unknown curve {shape:?}"))),
    };
    let amounts = (weights, None, None);
    let (py, batch) = (scores.py(), batch(&labels, &scores, &amounts)?);
    let curve =
        run(py, batch.rows(), |context| Curve::new(context, batch, shape, drop_intermediate))?;
    let (x, y) = (new_array(py, curve.lengths().0)?, new_array(py, curve.lengths().0)?);
    let thresholds = match curve.threshold_type() {
        ScoreType::F32 => fill::<f32>(&curve, &x, &y),
        ScoreType::F64 => fill::<f64>(&curve, &x, &y),
        ScoreType::I32 => fill::<i32>(&curve, &x, &y),
        ScoreType::I64 => fill::<i64>(&curve, &x, &y),
        ScoreType::U64 => fill::<u64>(&curve, &x, &y),
    }?;
    Ok((x, y, thresholds, curve.totals().positives, curve.totals().negatives))
}

/// The two columns are filled in place, and the thresholds are returned.
fn fill<'py, T: numpy::Element + bytemuck::Pod>(
    curve: &Curve,
    x: &Floats<'py>,
    y: &Floats,
) -> PyResult<Bound<'py, PyAny>> {
    let py = x.py();
    let thresholds = new_array::<T>(py, curve.lengths().1)?;
    let (mut x, mut y, mut writable) = (x.readwrite(), y.readwrite(), thresholds.readwrite());
    let (x, y, bytes) =
        (x.as_slice_mut()?, y.as_slice_mut()?, bytemuck::cast_slice_mut(writable.as_slice_mut()?));
    run(py, x.len(), |context| curve.fill(context, x, y, bytes))?;
    Ok(thresholds.into_any())
}

#[pyfunction]
pub fn group_auc<'py>(
    labels: LabelArgument,
    scores: Array<'py>,
    weights: Option<Array>,
    groups: &Bound<PyAny>,
) -> PyResult<Bound<'py, PyDict>> {
    let amounts = (weights, None, None);
    let (py, batch, groups) =
        (scores.py(), batch(&labels, &scores, &amounts)?, KeyColumn::borrow(groups)?);
    let keys = groups.keys();
    results::groups(
        py,
        run(py, batch.rows(), |context| rocsweep_core::group_auc(context, batch, keys))?,
    )
}

#[pyfunction]
pub fn summarize<'py>(
    labels: LabelArgument,
    scores: Array<'py>,
    amounts: Amounts,
    lower_is_positive: bool,
    memory: usize,
    spill_dir: Option<PathBuf>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, batch) = (scores.py(), batch(&labels, &scores, &amounts)?.directed(lower_is_positive));
    let summary = run(py, batch.rows(), |context| {
        rocsweep_core::summarize(&context.within(memory, spill_dir.as_deref()), batch)
    })?;
    results::summary(py, summary, None)
}
