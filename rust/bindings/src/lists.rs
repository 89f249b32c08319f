//! A list of plain numbers converts faster here than in NumPy, which must allow for anything.

use numpy::{Element, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList};

use crate::results::new_array;

#[pyfunction]
pub fn from_list<'py>(items: &Bound<'py, PyList>) -> PyResult<Option<Bound<'py, PyAny>>> {
    match items.iter().next() {
        Some(first) if first.is_instance_of::<PyFloat>() => {
            filled(items, |item| Some(item.cast::<PyFloat>().ok()?.value()))
        }
        Some(first) if first.is_instance_of::<PyBool>() => {
            filled(items, |item| Some(item.cast::<PyBool>().ok()?.is_true()))
        }
        _ => filled(items, |item| item.cast_exact::<PyInt>().ok()?.extract::<i64>().ok()),
    }
}

fn filled<'py, T: Element>(
    items: &Bound<'py, PyList>,
    read: impl Fn(&Bound<'py, PyAny>) -> Option<T>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let array = new_array::<T>(items.py(), items.len())?;
    let mut rest = items.iter();
    for slot in array.readwrite().as_slice_mut()? {
        match rest.next().and_then(|item| read(&item)) {
            Some(value) => *slot = value,
            None => return Ok(None),
        }
    }
    Ok(Some(array.into_any()))
}
