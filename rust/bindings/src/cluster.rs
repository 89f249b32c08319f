//! Python carries the parcels that a cluster's tasks exchange.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use rocsweep_core::{Edges, Store};

use crate::arrays::{Array, column};
use crate::errors::to_python;
use crate::results::{self, OutcomeTuple};
use crate::threads::run;

#[pyfunction]
pub fn cut_scores(
    sample: Array,
    lower_is_positive: bool,
    ranges: usize,
    placements: bool,
) -> PyResult<(Vec<u8>, usize)> {
    let edges = Edges::new(column(&sample)?, lower_is_positive, ranges, placements);
    Ok((edges.to_bytes().map_err(to_python)?, edges.ranges()))
}

#[pyclass(module = "rocsweep._core")]
pub struct Outbox(pub rocsweep_core::Outbox);

#[pymethods]
impl Outbox {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(
        &mut self,
        py: Python<'py>,
    ) -> PyResult<Option<(Option<usize>, Bound<'py, PyBytes>)>> {
        let next = self.0.take().map_err(to_python)?;
        Ok(next.map(|(address, parcel)| (address, PyBytes::new(py, &parcel))))
    }
}

#[pyclass(module = "rocsweep._core")]
pub struct Inbox(rocsweep_core::Inbox);

#[pymethods]
impl Inbox {
    #[new]
    fn new(memory: usize, spill_dir: Option<PathBuf>) -> Self {
        Self(rocsweep_core::Inbox::new(Store::new(memory, spill_dir)))
    }

    fn receive(&mut self, parcel: &[u8]) -> PyResult<()> {
        self.0.receive(parcel).map_err(to_python)
    }

    fn sweep(&self, py: Python) -> PyResult<Outbox> {
        run(py, self.0.records(), |context| self.0.sweep(context)).map(Outbox)
    }

    fn reduce(&self, py: Python) -> PyResult<Outbox> {
        run(py, self.0.records(), |context| self.0.reduce(context)).map(Outbox)
    }

    fn outcomes<'py>(&self, py: Python<'py>) -> PyResult<BTreeMap<usize, OutcomeTuple<'py>>> {
        let outcomes = self.0.outcomes().map_err(to_python)?;
        outcomes
            .into_iter()
            .map(|(subset, outcome)| Ok((subset, results::outcome(py, outcome)?)))
            .collect()
    }
}
