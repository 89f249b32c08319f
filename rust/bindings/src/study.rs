//! Python holds the core's `Study` through this class.

use std::num::NonZeroU32;
use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use rocsweep_core::{Edges, KeyedBatch, Store};

use crate::arrays::{Amounts, Array, LabelArgument, batches};
use crate::cluster::Outbox;
use crate::errors::to_python;
use crate::keys::KeyColumn;
use crate::results::{self, OutcomeTuple};
use crate::threads::run;

#[pyclass(module = "rocsweep._core")]
pub struct Study(rocsweep_core::Study);

#[pymethods]
impl Study {
    #[new]
    fn new(lower_is_positive: Vec<bool>, memory: usize, spill_dir: Option<PathBuf>) -> Self {
        Self(rocsweep_core::Study::new(Store::new(memory, spill_dir), lower_is_positive))
    }

    fn update(
        &mut self,
        labels: LabelArgument,
        scores: Vec<Array>,
        amounts: Amounts,
        groups: Option<Bound<PyAny>>,
        ungrouped: Option<PyReadonlyArray1<u8>>,
        slices: Option<PyReadonlyArray1<u32>>,
    ) -> PyResult<()> {
        let groups = groups.as_ref().map(KeyColumn::borrow).transpose()?;
        let keyed = KeyedBatch {
            models: batches(&labels, &scores, &amounts)?,
            groups: groups.as_ref().map(KeyColumn::keys),
            ungrouped: ungrouped.as_ref().map(|marks| marks.as_slice()).transpose()?,
            slices: slices.as_ref().map(|slices| slices.as_slice()).transpose()?,
        };
        let records = keyed.models.iter().map(|model| model.rows()).sum();
        run(labels.0.py(), records, |context| self.0.update(context, keyed))
    }

    fn deal(
        &self,
        py: Python,
        sender: u64,
        reducers: NonZeroU32,
        plan: Vec<Vec<(usize, Vec<u8>)>>,
    ) -> PyResult<Outbox> {
        let decode =
            |(address, bytes): &(usize, Vec<u8>)| Ok((*address, Edges::from_bytes(bytes)?));
        let plan = plan.iter().map(|models| models.iter().map(decode).collect());
        let plan = plan.collect::<Result<Vec<_>, _>>().map_err(to_python)?;
        run(py, self.0.records(), |context| self.0.deal(context, sender, reducers, &plan))
            .map(Outbox)
    }

    fn whole<'py>(&mut self, py: Python<'py>) -> PyResult<OutcomeTuple<'py>> {
        results::outcome(py, run(py, self.cost(), |context| self.0.overall(context))?)
    }

    fn slices<'py>(
        &mut self,
        py: Python<'py>,
        start: usize,
        stop: usize,
    ) -> PyResult<Vec<OutcomeTuple<'py>>> {
        let slices = run(py, self.cost(), |context| self.0.slices(context, start..stop))?;
        // A summary is about as large as 20 tuples.
        results::require_memory(py, slices.iter().map(|slice| 20 * slice.models.len()).sum())?;
        slices.into_iter().map(|slice| results::outcome(py, slice)).collect()
    }
}

impl Study {
    /// A record here costs several times what it does in a plain sweep.
    fn cost(&self) -> usize {
        8 * self.0.records()
    }
}
