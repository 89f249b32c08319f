//! The core's results become plain Python values.

use numpy::{Element, PyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use rocsweep_core::{Bin, Clustering, Counts, GroupAuc, Mark, Outcome, Score, Summary};

use crate::arrays::Number;

/// The dict's keys are interned.
macro_rules! dict {
    ($py:expr, $($key:literal: $value:expr),* $(,)?) => {{
        let dict = PyDict::new($py);
        $(dict.set_item(pyo3::intern!($py, $key), $value)?;)*
        Ok(dict)
    }};
}

/// NumPy allocates the array, because it asks for huge pages and raises `MemoryError`.
pub fn new_array<T: Element>(py: Python, len: usize) -> PyResult<Bound<PyArray1<T>>> {
    static ZEROS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    Ok(ZEROS.import(py, "numpy", "zeros")?.call1((len, T::get_dtype(py)))?.cast_into()?)
}

/// PyO3 panics where Python cannot allocate a number, tuple or list. So a caller that will make
/// many first tries for the memory that they take.
pub fn require_memory(py: Python, tuples: usize) -> PyResult<()> {
    const TUPLE_BYTES: usize = 512;
    if tuples > 1000 { new_array::<u8>(py, tuples * TUPLE_BYTES).map(drop) } else { Ok(()) }
}

impl<'py> IntoPyObject<'py> for Number {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self.0 {
            Score::Integer(value) => value.into_bound_py_any(py),
            Score::Float(value) => value.into_bound_py_any(py),
        }
    }
}

pub type MarkTuple = (Number, f64, f64);
pub type BinTuple = (usize, Number, Number, f64, f64, f64);
pub type OutcomeTuple<'py> = (Vec<Bound<'py, PyDict>>, Vec<Bound<'py, PyDict>>);

pub fn mark(mark: Mark) -> MarkTuple {
    (Number(mark.threshold), mark.flagged.positives, mark.flagged.negatives)
}

pub fn bins(bins: &[Bin]) -> Vec<BinTuple> {
    let tuple = |bin: &Bin| {
        let Counts { positives, negatives } = bin.counts();
        (bin.index, Number(bin.first), Number(bin.last), positives, negatives, bin.score_sum())
    };
    bins.iter().map(tuple).collect()
}

pub fn groups(py: Python, groups: GroupAuc) -> PyResult<Bound<PyDict>> {
    let [rows, positives, uniform, pairs] = groups.by_weighting;
    dict!(py,
        "groups": groups.groups,
        "groups_used": groups.groups_used,
        "rows_used": groups.rows_used,
        "effective_groups_used": groups.effective_groups_used,
        "rows": rows,
        "positives": positives,
        "uniform": uniform,
        "pairs": pairs,
    )
}

pub fn summary(
    py: Python,
    summary: Summary,
    grouped: Option<(GroupAuc, Clustering)>,
) -> PyResult<Bound<PyDict>> {
    let (curve, totals) = (summary.curve, summary.population.totals);
    let score_sum: f64 = summary.deciles.iter().map(Bin::score_sum).sum();
    let (group_auc, clustering) = grouped.unzip();
    let pair = |counts: Counts| (counts.positives, counts.negatives);
    let evidence = (
        pair(summary.evidence.effective_rows),
        pair(summary.evidence.variances),
        clustering.map(|clustering| pair(clustering.effective_clusters)),
        clustering.map_or(summary.evidence.variances.total(), |clustering| clustering.auc_variance),
    );
    let array = |values| PyArray1::from_vec(py, values);
    dict!(py,
        "rows": summary.rows,
        "exact": summary.population.exact,
        "positives": totals.positives,
        "negatives": totals.negatives,
        "auc": summary.auc,
        "evidence": evidence,
        "average_precision": summary.average_precision,
        "pr_auc": summary.pr_auc,
        "break_even": summary.break_even,
        "ks": summary.ks,
        "ks_mark": mark(summary.ks_mark),
        "f1_mark": mark(summary.f1_mark),
        "losses": summary.losses.map(|losses| (losses.log_loss, losses.brier, score_sum)),
        "improbable": summary.improbable,
        "bins": bins(&summary.deciles),
        "curve": (array(curve.thresholds), array(curve.tp), array(curve.fp)),
        "curve_error": (curve.rate_error, curve.precision_error),
        "ungrouped": clustering.map_or(0, |clustering| clustering.ungrouped),
        "groups": group_auc.map(|group_auc| groups(py, group_auc)).transpose()?,
    )
}

pub fn outcome(py: Python, outcome: Outcome) -> PyResult<OutcomeTuple> {
    let summaries =
        outcome.models.into_iter().map(|model| summary(py, model.summary, model.groups));
    let contrasts = outcome.contrasts.iter().map(|contrast| dict!(py, "auc_variance": contrast.auc_variance, "gauc_variance": contrast.group_auc_variance));
    Ok((summaries.collect::<PyResult<_>>()?, contrasts.collect::<PyResult<_>>()?))
}
