//! Keys come as numbers, NumPy's fixed-width text, Arrow text, or Python objects.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayAccessor, ArrayRef, make_array};
use arrow_schema::DataType;
use numpy::{PyArray1, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use rocsweep_core::{Joined, Keys, Text};

use crate::arrays::{column, first_byte};
use crate::results::new_array;
use crate::threads::run;

type TakeKey<'a> = &'a mut dyn FnMut(Option<&[u8]>);

pub enum KeyColumn<'a> {
    Numbers(rocsweep_core::Column<'a>),
    Text(Box<dyn Text + 'a>),
}

impl<'a> KeyColumn<'a> {
    pub fn borrow(keys: &'a Bound<PyAny>) -> PyResult<Self> {
        let Ok(array) = keys.cast::<PyUntypedArray>() else {
            return Ok(Self::Text(Box::new(ArrowText::import(keys)?)));
        };
        match (array.dtype().kind(), array.shape()) {
            (kind @ (b'S' | b'U'), &[rows]) => {
                let (stride, width) = (array.strides()[0], array.dtype().itemsize());
                Ok(Self::Text(Box::new(FixedText {
                    first: first_byte(array),
                    stride,
                    width,
                    rows,
                    wide: kind == b'U',
                })))
            }
            _ => column(array).map(Self::Numbers),
        }
    }

    pub fn keys(&self) -> Keys<'_> {
        match self {
            Self::Numbers(column) => Keys::Numbers(*column),
            Self::Text(text) => Keys::Text(&**text),
        }
    }
}

/// NumPy pads its `S` and `U` types with zeros.
struct FixedText {
    first: *const u8,
    stride: isize,
    width: usize,
    rows: usize,
    /// A wide character takes four bytes.
    wide: bool,
}

// SAFETY: it only reads an array that its `KeyColumn` borrows.
unsafe impl Sync for FixedText {}

impl Text for FixedText {
    fn rows(&self) -> usize {
        self.rows
    }

    fn visit(&self, rows: Range<usize>, take: TakeKey) {
        assert!(rows.end <= self.rows);
        let (mut item, mut narrow) =
            (vec![0u32; self.width.div_ceil(4)], vec![0u8; self.width.div_ceil(4)]);
        for row in rows {
            // SAFETY: the row is in the array, and `item` has room for its `width` bytes.
            unsafe {
                self.first
                    .offset(row as isize * self.stride)
                    .copy_to_nonoverlapping(item.as_mut_ptr().cast(), self.width)
            };
            // Latin-1 text takes a byte a character. Other text keeps all four, and so ends in
            // a zero byte, as no trimmed key does.
            if self.wide && item.iter().any(|&character| character > 0xff) {
                let len =
                    item.iter().rposition(|&character| character != 0).map_or(0, |last| last + 1);
                take(Some(&bytemuck::cast_slice(&item)[..4 * len]));
                continue;
            }
            let bytes: &[u8] = if self.wide {
                narrow.iter_mut().zip(&item).for_each(|(byte, &character)| *byte = character as u8);
                &narrow
            } else {
                bytemuck::cast_slice(&item)
            };
            take(Some(
                &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)],
            ));
        }
    }
}

struct ArrowText(Joined<ArrayRef>);

impl ArrowText {
    fn import(keys: &Bound<PyAny>) -> PyResult<Self> {
        let failed = |error: &dyn std::fmt::Display| {
            PyValueError::new_err(format!("could not read the Arrow column: {error}"))
        };
        let check = |status: i32| {
            if status == 0 {
                Ok(())
            } else {
                Err(failed(&std::io::Error::from_raw_os_error(status)))
            }
        };
        // Early versions of polars give the requested schema no default.
        let capsule = keys.call_method1("__arrow_c_stream__", (keys.py().None(),))?;
        let capsule = capsule.cast_into::<PyCapsule>()?;
        let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule of this name holds a stream, which its consumer moves out.
        let mut stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
        let (get_schema, get_next) = stream
            .get_schema()
            .zip(stream.get_next())
            .ok_or_else(|| failed(&"it was read already"))?;
        let mut schema = FFI_ArrowSchema::empty();
        // SAFETY: the stream is live, and this is its own callback.
        check(unsafe { get_schema(&mut stream, &mut schema) })?;
        let data_type = DataType::try_from(&schema).map_err(|error| failed(&error))?;
        use DataType::*;
        if !matches!(data_type, Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView) {
            return Err(PyTypeError::new_err(format!(
                "expected an Arrow column of text, not {data_type}"
            )));
        }
        let mut chunks = Vec::new();
        loop {
            let mut chunk = FFI_ArrowArray::empty();
            // SAFETY: as above.
            check(unsafe { get_next(&mut stream, &mut chunk) })?;
            if chunk.is_released() {
                return Ok(Self(Joined::new(chunks, |chunk: &ArrayRef| chunk.len())));
            }
            // SAFETY: a stream's arrays have the stream's type.
            chunks.push(make_array(
                unsafe { from_ffi_and_data_type(chunk, data_type.clone()) }
                    .map_err(|error| failed(&error))?,
            ));
        }
    }
}

impl Text for ArrowText {
    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn visit(&self, rows: Range<usize>, take: TakeKey) {
        fn each(chunk: impl ArrayAccessor<Item: AsRef<[u8]>>, rows: Range<usize>, take: TakeKey) {
            rows.for_each(|row| {
                take(chunk.is_valid(row).then(|| chunk.value(row)).as_ref().map(AsRef::as_ref))
            });
        }
        for (chunk, rows, _) in self.0.within(rows) {
            match chunk.data_type() {
                DataType::Utf8 => each(chunk.as_string::<i32>(), rows, take),
                DataType::LargeUtf8 => each(chunk.as_string::<i64>(), rows, take),
                DataType::Utf8View => each(chunk.as_string_view(), rows, take),
                DataType::Binary => each(chunk.as_binary::<i32>(), rows, take),
                DataType::LargeBinary => each(chunk.as_binary::<i64>(), rows, take),
                _ => each(chunk.as_binary_view(), rows, take),
            }
        }
    }
}

#[pyfunction]
pub fn find_words<'py>(
    keys: &Bound<'py, PyAny>,
    words: Vec<String>,
) -> PyResult<Option<Bound<'py, PyArray1<bool>>>> {
    let KeyColumn::Text(text) = KeyColumn::borrow(keys)? else { return Ok(None) };
    let marks = new_array::<bool>(keys.py(), text.rows())?;
    let mut writable = marks.readwrite();
    let (out, text) = (writable.as_slice_mut()?, &*text);
    let any =
        run(keys.py(), out.len(), |context| rocsweep_core::find_words(context, text, &words, out))?;
    Ok(any.then_some(marks))
}

type Factors<'py> = Option<(Bound<'py, PyArray1<u32>>, Vec<usize>)>;

#[pyfunction]
pub fn factorize<'py>(keys: &Bound<'py, PyAny>, limit: usize) -> PyResult<Factors<'py>> {
    let py = keys.py();
    if let Ok(objects) = keys.cast::<PyArray1<Py<PyAny>>>() {
        return factorize_objects(objects, limit);
    }
    let column = KeyColumn::borrow(keys)?;
    let keys = column.keys();
    let codes = new_array::<u32>(py, keys.rows())?;
    let mut writable = codes.readwrite();
    let out = writable.as_slice_mut()?;
    let first_rows =
        run(py, out.len(), |context| rocsweep_core::factorize(context, keys, limit, out))?;
    Ok(first_rows.map(|first_rows| (codes, first_rows)))
}

fn factorize_objects<'py>(
    objects: &Bound<'py, PyArray1<Py<PyAny>>>,
    limit: usize,
) -> PyResult<Factors<'py>> {
    const RECENT: usize = 1 << 10;
    let py = objects.py();
    let codes = new_array::<u32>(py, objects.len())?;
    let (known, mut first_rows) = (PyDict::new(py), Vec::new());
    // Columns mostly repeat the very same objects, whose address then saves a look-up.
    let mut recent: Vec<Option<(Bound<PyAny>, u32)>> = vec![None; RECENT];
    let none = py.None().into_bound(py);
    let (first, stride) = (first_byte(objects.as_untyped()), objects.strides()[0]);
    for (row, code) in codes.readwrite().as_slice_mut()?.iter_mut().enumerate() {
        // SAFETY: the row is in the array, whose items each hold an object or null. A field of a
        // packed record is not aligned, and its stride is no multiple of a pointer's size.
        let object = unsafe {
            let item = first.offset(row as isize * stride).cast::<*mut pyo3::ffi::PyObject>();
            Borrowed::from_ptr_or_opt(py, item.read_unaligned())
        };
        // NumPy reads a null as None.
        let object = object.unwrap_or_else(|| none.as_borrowed());
        let slot = &mut recent[(object.as_ptr() as usize >> 4) % RECENT];
        *code = match slot {
            Some((seen, code)) if seen.is(object) => *code,
            _ => {
                let object = object.to_owned();
                let code = match known.get_item(&object)? {
                    Some(code) => code.extract()?,
                    None if first_rows.len() == limit => return Ok(None),
                    None => {
                        known.set_item(&object, first_rows.len())?;
                        first_rows.push(row);
                        first_rows.len() as u32 - 1
                    }
                };
                slot.insert((object, code)).1
            }
        };
        if row % (1 << 16) == 0 {
            py.check_signals()?;
        }
    }
    Ok(Some((codes, first_rows)))
}
