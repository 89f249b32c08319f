//! Pieces of delimited text to Arrow columns.

use arrow_array::ArrayRef;
use arrow_array::ffi::to_ffi;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyCapsule;
use rocsweep_delimited::{Format, Kind};

use crate::threads::run;

#[pyclass(frozen)]
pub struct ArrowColumn(ArrayRef);

#[pymethods]
impl ArrowColumn {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        drop(requested_schema); // the protocol lets a producer keep to its own type
        let (array, schema) =
            to_ffi(&self.0.to_data()).map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok((
            PyCapsule::new_with_value(py, schema, c"arrow_schema")?,
            PyCapsule::new_with_value(py, array, c"arrow_array")?,
        ))
    }
}

#[pyfunction]
pub fn read_delimited(
    py: Python,
    spans: Vec<PyBackedBytes>,
    separator: u8,
    width: usize,
    quoted: bool,
    wanted: Vec<(usize, PyBackedStr)>,
) -> PyResult<Option<Vec<ArrowColumn>>> {
    let kind = |name: &str| match name {
        "Int8" => Ok(Kind::Int8),
        "Float64" => Ok(Kind::Float64),
        "String" => Ok(Kind::Text),
        _ => Err(PyValueError::new_err(format!("text cannot be read as {name}"))),
    };
    let wanted: Vec<_> =
        wanted.iter().map(|(at, name)| Ok((*at, kind(name)?))).collect::<PyResult<_>>()?;
    if width == 0 || !separator.is_ascii() {
        return Err(PyValueError::new_err("records need a field, and an ASCII separator"));
    }
    let spans: Vec<&[u8]> = spans.iter().map(|span| &**span).collect();
    let format = Format { separator, width, quoted };
    // The caller's threads each take a piece, so the pool has no part in this.
    let columns = run(py, 0, |_| Ok(rocsweep_delimited::read_columns(&spans, format, &wanted)))?;
    Ok(columns.map(|columns| columns.into_iter().map(ArrowColumn).collect()))
}
