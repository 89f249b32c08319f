//! The core's errors become Python's here, and nowhere else.

use std::path::Path;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError};
use pyo3::{PyErr, create_exception};
use rocsweep_core::{Error, Field, Problem};

create_exception!(rocsweep._core, BadRow, PyValueError);

pub fn to_python(error: Error) -> PyErr {
    about_file(error, None)
}

/// `path` is the file that was being read or written.
pub fn about_file(error: Error, path: Option<&Path>) -> PyErr {
    let message = error.to_string();
    match (error, path) {
        (Error::BadRow { field, row, problem }, _) => {
            let (column, model) = match field {
                Field::Label => ("label", 0),
                Field::Score { model } => ("score", model),
                Field::Weight => ("weight", 0),
                Field::Trials => ("trials", 0),
                Field::Counts => ("counts", 0),
            };
            let problem = match problem {
                Problem::Missing => "missing",
                Problem::Infinite => "infinite",
                Problem::Negative => "negative",
                Problem::Fractional => "fractional",
                Problem::Unknown => "unknown",
                Problem::Excess => "excess",
            };
            BadRow::new_err((column, model, row, problem))
        }
        (Error::OutOfMemory(_), _) => PyMemoryError::new_err(message),
        (Error::Interrupted, _) => PyKeyboardInterrupt::new_err(()),
        (Error::Spill { source, .. }, _) => os_error(&source, message),
        (Error::Io(source), Some(path)) => {
            os_error(&source, format!("{}: {message}", path.display()))
        }
        (Error::Io(source), None) => source.into(),
        (_, Some(path)) => PyValueError::new_err(format!("{}: {message}", path.display())),
        (_, None) => PyValueError::new_err(message),
    }
}

/// Given an `errno`, Python picks the fitting subclass of `OSError`.
fn os_error(source: &std::io::Error, message: String) -> PyErr {
    match source.raw_os_error() {
        Some(errno) if cfg!(unix) => {
            PyOSError::new_err((errno, message.replace(&format!(" (os error {errno})"), "")))
        }
        _ => std::io::Error::new(source.kind(), message).into(),
    }
}
