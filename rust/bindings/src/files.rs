//! The files that Python writes follow the core's rules for files.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::errors::about_file;

#[pyfunction]
pub fn replace_file(py: Python, path: PathBuf, content: &[u8]) -> PyResult<()> {
    py.detach(|| rocsweep_core::replace_file(&path, |out| Ok(out.write_all(content)?)))
        .map_err(|error| about_file(error, Some(&path)))
}

#[pyfunction]
pub fn default_spill_dir() -> PathBuf {
    rocsweep_core::default_spill_dir()
}
