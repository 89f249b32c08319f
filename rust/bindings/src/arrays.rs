//! The core borrows NumPy's arrays and Python's numbers in these forms.

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyFloat;
use rocsweep_core::{Batch, Column, Labels, Matrix, NumberType, Score};

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// The values come with the positive class and the negative class.
pub type LabelArgument<'py> = (Array<'py>, Option<Number>, Option<Number>);

/// These are the weights, the trials and the counts.
pub type Amounts<'py> = (Option<Array<'py>>, Option<Array<'py>>, Option<Array<'py>>);

#[derive(Clone, Copy)]
pub struct Number(pub Score);

impl FromPyObject<'_, '_> for Number {
    type Error = PyErr;

    fn extract(number: Borrowed<PyAny>) -> PyResult<Self> {
        let integer = (!number.is_instance_of::<PyFloat>())
            .then(|| number.extract::<i64>().map(i128::from).or_else(|_| number.extract()));
        Ok(Self(match integer {
            Some(Ok(integer)) => Score::Integer(integer),
            _ => Score::Float(number.extract()?),
        }))
    }
}

pub fn first_byte(array: &Array) -> *const u8 {
    // SAFETY: the pointer is that of a live array object.
    unsafe { (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast() }
}

/// The column runs along the first of `dimensions` axes, at index 0 of any other.
fn first_column<'a>(array: &'a Array, dimensions: usize) -> PyResult<Column<'a>> {
    use NumberType::*;
    let dtype = array.dtype();
    let readable = array.ndim() == dimensions && dtype.is_native_byteorder() != Some(false);
    let number_type = match (readable, dtype.kind(), dtype.itemsize()) {
        (true, b'b', 1) => Bool,
        (true, b'i', 1) => I8,
        (true, b'i', 2) => I16,
        (true, b'i', 4) => I32,
        (true, b'i' | b'm' | b'M', 8) => I64,
        (true, b'u', 1) => U8,
        (true, b'u', 2) => U16,
        (true, b'u', 4) => U32,
        (true, b'u', 8) => U64,
        (true, b'f', 2) => F16,
        (true, b'f', 4) => F32,
        (true, b'f', 8) => F64,
        _ => {
            return Err(PyTypeError::new_err(format!(
                "expected numbers in {dimensions} dimensions, not {dtype} in {}",
                array.ndim()
            )));
        }
    };
    // SAFETY: NumPy guarantees a number of this type at each index, and the borrow keeps the
    // array alive. `matrix` reads no column of an array that has none.
    Ok(unsafe {
        Column::from_raw(first_byte(array), array.strides()[0], array.shape()[0], number_type)
    })
}

pub fn column<'a>(array: &'a Array) -> PyResult<Column<'a>> {
    first_column(array, 1)
}

pub fn optional_column<'a>(array: &'a Option<Array>) -> PyResult<Option<Column<'a>>> {
    array.as_ref().map(column).transpose()
}

pub fn matrix<'a>(array: &'a Array) -> PyResult<Matrix<'a>> {
    let first = first_column(array, 2)?;
    // SAFETY: these are the array's own stride and length.
    Ok(unsafe { Matrix::from_raw(first, array.strides()[1], array.shape()[1]) })
}

pub fn classes(labels: &LabelArgument) -> [Option<Score>; 2] {
    [labels.1, labels.2].map(|class| class.map(|Number(class)| class))
}

pub fn batch<'a>(
    labels: &'a LabelArgument,
    scores: &'a Array,
    (weights, trials, counts): &'a Amounts,
) -> PyResult<Batch<'a>> {
    let [positive, negative] = classes(labels);
    let labels = Labels { values: column(&labels.0)?, positive, negative };
    let amounts = [optional_column(weights)?, optional_column(trials)?, optional_column(counts)?];
    Batch::new(labels, column(scores)?, amounts).map_err(crate::errors::to_python)
}

pub fn batches<'a>(
    labels: &'a LabelArgument,
    scores: &'a [Array],
    amounts: &'a Amounts,
) -> PyResult<Vec<Batch<'a>>> {
    scores.iter().map(|scores| batch(labels, scores, amounts)).collect()
}
