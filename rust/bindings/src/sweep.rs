//! Python holds the core's `Sweep` through this class, and a call changes it fully or not at all.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use rocsweep_core::{BinRule, Constraints, Context, Goal, Result, Store};

use crate::arrays::{Amounts, Array, LabelArgument, Number, batch};
use crate::errors::{about_file, to_python};
use crate::results::{self, BinTuple, MarkTuple};
use crate::threads::{run, try_run};

#[pyclass(frozen, module = "rocsweep._core")]
pub struct Sweep(Mutex<rocsweep_core::Sweep>);

impl Sweep {
    /// Threads take turns under Python's lock. Only a signal handler that runs inside a call can
    /// find this lock taken, and it would wait for ever.
    pub fn lock(&self) -> PyResult<MutexGuard<'_, rocsweep_core::Sweep>> {
        match self.0.try_lock() {
            Ok(sweep) => Ok(sweep),
            Err(TryLockError::Poisoned(sweep)) => Ok(sweep.into_inner()),
            Err(TryLockError::WouldBlock) => Err(PyRuntimeError::new_err(
                "This sweep is in the middle of a call. In a signal handler, set a flag or raise, \
                 and use the sweep once that call has ended.",
            )),
        }
    }

    pub fn ask<R: Send>(
        &self,
        py: Python,
        question: impl FnOnce(&mut rocsweep_core::Sweep, &Context) -> Result<R> + Send,
    ) -> PyResult<R> {
        let sweep = &mut *self.lock()?;
        run(py, sweep.size(), |context| question(sweep, context))
    }

    /// Nothing else holds `other`. Only a short step follows the last look for a signal, so an
    /// interrupted call has changed nothing.
    fn absorb(&self, py: Python, other: &rocsweep_core::Sweep) -> PyResult<()> {
        py.check_signals()?;
        let sweep = &mut *self.lock()?;
        if sweep.merge_is_quick(other) {
            // The GIL is kept, since a signal could come during the wait to get it back.
            let never = AtomicBool::new(false);
            return sweep.merge(&Context::new(None, &never), other).map_err(to_python);
        }
        let mut merged = sweep.clone();
        run(py, sweep.size() + other.size(), |context| merged.merge(context, other))?;
        py.check_signals()?;
        *sweep = merged;
        Ok(())
    }

    fn bins(&self, py: Python, rule: BinRule) -> PyResult<Vec<BinTuple>> {
        let bins = self.ask(py, |sweep, context| sweep.bins(context, rule))?;
        results::require_memory(py, bins.len())?;
        Ok(results::bins(&bins))
    }
}

#[pymethods]
impl Sweep {
    #[new]
    fn new(lower_is_positive: bool, memory: usize, spill_dir: Option<PathBuf>) -> Self {
        Self(
            rocsweep_core::Sweep::new(Arc::new(Store::new(memory, spill_dir)), lower_is_positive)
                .into(),
        )
    }

    #[getter]
    fn lower_is_positive(&self) -> PyResult<bool> {
        Ok(self.lock()?.totals().lower_is_positive)
    }

    fn totals(&self) -> PyResult<(u64, f64, f64, bool)> {
        let totals = *self.lock()?.totals();
        let weight = totals.weight.get();
        Ok((totals.rows, weight.positives, weight.negatives, !totals.weighted))
    }

    fn empty_like(&self) -> PyResult<Self> {
        Ok(Self(self.lock()?.empty_like().into()))
    }

    fn update(&self, labels: LabelArgument, scores: Array, amounts: Amounts) -> PyResult<()> {
        let (py, batch) = (scores.py(), batch(&labels, &scores, &amounts)?);
        let mut staged = self.lock()?.empty_like();
        run(py, batch.rows(), |context| staged.update(context, batch))?;
        self.absorb(py, &staged)
    }

    fn merge(&self, py: Python, other: &Self) -> PyResult<()> {
        let other = other.lock()?.clone();
        self.absorb(py, &other)
    }

    fn summarize<'py>(&self, py: Python<'py>, keep_order: bool) -> PyResult<Bound<'py, PyDict>> {
        results::summary(
            py,
            self.ask(py, |sweep, context| sweep.summarize(context, keep_order))?,
            None,
        )
    }

    fn at(&self, py: Python, threshold: Number) -> PyResult<(f64, f64)> {
        let flagged = self.ask(py, |sweep, context| sweep.at(context, threshold.0))?;
        Ok((flagged.positives, flagged.negatives))
    }

    #[expect(clippy::too_many_arguments, reason = "they are Python's")]
    fn best(
        &self,
        py: Python,
        goal: &str,
        min_precision: Option<f64>,
        min_recall: Option<f64>,
        max_fpr: Option<f64>,
        max_flagged: Option<f64>,
        fp_cost: f64,
        fn_cost: f64,
    ) -> PyResult<Option<MarkTuple>> {
        let goal = match goal {
            "youden" => Goal::Youden,
            "f1" => Goal::F1,
            "top_left" => Goal::TopLeft,
            "cost" => Goal::cost(fp_cost, fn_cost),
            "precision" => Goal::Precision,
            "recall" => Goal::Recall,
            _ => return Err(PyValueError::new_err(format!("unknown goal {goal:?}"))),
        };
        let constraints = Constraints { min_precision, min_recall, max_fpr, max_flagged };
        Ok(self
            .ask(py, |sweep, context| sweep.best(context, goal, constraints))?
            .map(results::mark))
    }

    fn partial_auc(&self, py: Python, min_fpr: f64, max_fpr: f64) -> PyResult<f64> {
        self.ask(py, |sweep, context| sweep.partial_auc(context, min_fpr, max_fpr))
    }

    fn equal_bins(&self, py: Python, count: std::num::NonZeroUsize) -> PyResult<Vec<BinTuple>> {
        self.bins(py, BinRule::Equal(count.get()))
    }

    fn bins_at(&self, py: Python, edges: Vec<Number>) -> PyResult<Vec<BinTuple>> {
        self.bins(py, BinRule::Edges(edges.iter().map(|edge| edge.0).collect()))
    }

    fn save(&self, py: Python, path: PathBuf, note: &str) -> PyResult<()> {
        let sweep = &mut *self.lock()?;
        try_run(py, sweep.size(), |context| sweep.save(context, note, &path))?
            .map_err(|error| about_file(error, Some(&path)))
    }

    fn to_bytes<'py>(&self, py: Python<'py>, note: &str) -> PyResult<Bound<'py, PyBytes>> {
        let sweep = &mut *self.lock()?;
        let len = run(py, sweep.size(), |context| sweep.saved_len(context, note))?;
        PyBytes::new_with(py, len, |bytes| {
            run(py, sweep.size(), |context| sweep.write(context, note, bytes))
        })
    }

    #[staticmethod]
    fn load(
        source: &Bound<PyAny>,
        memory: usize,
        spill_dir: Option<PathBuf>,
    ) -> PyResult<(Self, String)> {
        let (py, store) = (source.py(), Arc::new(Store::new(memory, spill_dir)));
        let read = |context: &Context, input: &mut dyn Read| {
            rocsweep_core::Sweep::read(context, store, input)
        };
        let (sweep, note) = if let Ok(mut bytes) = source.extract::<&[u8]>() {
            run(py, bytes.len() / 8, |context| read(context, &mut bytes))?
        } else {
            let path: PathBuf = source.extract()?;
            let records = path.metadata().map_or(0, |file| file.len() as usize / 8);
            let open = || File::open(&path).map(|file| BufReader::with_capacity(1 << 18, file));
            try_run(py, records, |context| read(context, &mut open()?))?
                .map_err(|error| about_file(error, Some(&path)))?
        };
        Ok((Self(sweep.into()), note))
    }
}
