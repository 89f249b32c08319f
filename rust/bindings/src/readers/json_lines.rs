//! One pass turns some keys of JSON Lines into columns, and converts no other value.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::{Float64Builder, StringViewBuilder};
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::{ArrowColumn, INEXACT};

enum Builder {
    Numbers(Float64Builder),
    Text(StringViewBuilder),
}

enum Stop {
    /// This column holds a value that only text can carry.
    NeedsText(usize),
    /// The text is the rest of a sentence about the line.
    Fault(String),
}

impl From<JiterError> for Stop {
    fn from(error: JiterError) -> Self {
        Self::Fault(match error.error_type {
            JiterErrorType::JsonError(JsonErrorType::InvalidUnicodeCodePoint) => {
                "holds bytes that are not UTF-8. Name the file's encoding with encoding=.".into()
            }
            reason => format!(
                "is not a whole JSON object ({reason}). JSON Lines has one object on each line."
            ),
        })
    }
}

#[pyfunction]
pub fn read_json_lines(
    py: Python,
    data: &[u8],
    mut wanted: Vec<(String, bool)>,
) -> PyResult<(Vec<ArrowColumn>, Vec<String>)> {
    py.detach(|| {
        loop {
            let mut reader = Reader::new(&wanted);
            match reader.read(data) {
                Ok(()) => return Ok(reader.finish()),
                Err((_, Stop::NeedsText(column))) => wanted[column].1 = true,
                Err((line, Stop::Fault(problem))) => {
                    return Err(PyValueError::new_err((line, problem)));
                }
            }
        }
    })
}

struct Reader<'a> {
    wanted: &'a [(String, bool)],
    columns: Vec<Builder>,
    /// A column is filled once the current line has given it a value.
    filled: Vec<bool>,
    /// Every key so far stands here with its column, in the order of its first appearance.
    keys: Vec<(String, Option<usize>)>,
    key_numbers: HashMap<String, usize>,
    spelling: String,
}

impl<'a> Reader<'a> {
    fn new(wanted: &'a [(String, bool)]) -> Self {
        let builder = |(_, is_text): &(String, bool)| match is_text {
            true => Builder::Text(StringViewBuilder::new()),
            false => Builder::Numbers(Float64Builder::new()),
        };
        Self {
            wanted,
            columns: wanted.iter().map(builder).collect(),
            filled: vec![false; wanted.len()],
            keys: Vec::new(),
            key_numbers: HashMap::new(),
            spelling: String::new(),
        }
    }

    /// A stop comes with its line, counted from 0.
    fn read(&mut self, data: &[u8]) -> Result<(), (usize, Stop)> {
        let mut start = 0;
        for (number, end) in memchr::memchr_iter(b'\n', data).chain([data.len()]).enumerate() {
            let line = data[start..end].trim_ascii();
            if !line.is_empty() {
                self.read_line(line).map_err(|stop| (number, stop))?;
            }
            start = end + 1;
        }
        Ok(())
    }

    fn read_line(&mut self, line: &[u8]) -> Result<(), Stop> {
        // Python's json module writes NaN and Infinity.
        let mut json = Jiter::new(line).with_allow_inf_nan();
        let (mut next, mut expected) = (json.next_object()?, 0);
        while let Some(key) = next {
            let number = self.number_of(key, expected);
            match self.keys[number].1 {
                Some(column) => self.read_value(&mut json, column)?,
                None => json.next_skip()?,
            }
            (next, expected) = (json.next_key()?, number + 1);
        }
        json.finish()?;
        for (column, filled) in self.columns.iter_mut().zip(&mut self.filled) {
            if !std::mem::take(filled) {
                column.append_null();
            }
        }
        Ok(())
    }

    /// Lines mostly list their keys in one order, which saves the look-up.
    fn number_of(&mut self, key: &str, expected: usize) -> usize {
        if self.keys.get(expected).is_some_and(|(known, _)| known == key) {
            return expected;
        }
        if let Some(&number) = self.key_numbers.get(key) {
            return number;
        }
        self.key_numbers.insert(key.into(), self.keys.len());
        self.keys.push((key.into(), self.wanted.iter().position(|(wanted, _)| wanted == key)));
        self.keys.len() - 1
    }

    fn read_value(&mut self, json: &mut Jiter, column: usize) -> Result<(), Stop> {
        let key = &self.wanted[column].0;
        if std::mem::replace(&mut self.filled[column], true) {
            return Err(Stop::Fault(format!("has the key {key:?} twice. Remove one of the two.")));
        }
        match (json.peek()?, &mut self.columns[column]) {
            (Peek::Array | Peek::Object, _) => {
                return Err(Stop::Fault(format!(
                    "has a list or an object under the key {key:?}, where a single value is \
                     needed. Give that value a key of its own."
                )));
            }
            (Peek::Null, builder) => {
                json.known_null()?;
                builder.append_null();
            }
            (peek @ (Peek::True | Peek::False), Builder::Numbers(numbers)) => {
                numbers.append_value(json.known_bool(peek)?.into());
            }
            (peek @ (Peek::True | Peek::False), Builder::Text(text)) => {
                text.append_value(if json.known_bool(peek)? { "true" } else { "false" });
            }
            (Peek::String, Builder::Numbers(_)) => return Err(Stop::NeedsText(column)),
            (Peek::String, Builder::Text(text)) => {
                text.append_value(json.known_str()?.trim_matches(' '));
            }
            (peek, Builder::Numbers(numbers)) => match json.known_float(peek)? {
                number if number.abs() >= INEXACT => return Err(Stop::NeedsText(column)),
                number => numbers.append_option((!number.is_nan()).then_some(number)),
            },
            (peek, Builder::Text(text)) => {
                let written = String::from_utf8_lossy(json.known_number_bytes(peek)?);
                text.append_option(one_spelling(&written, &mut self.spelling));
            }
        }
        Ok(())
    }

    fn finish(self) -> (Vec<ArrowColumn>, Vec<String>) {
        let columns = self.columns.into_iter().map(|column| ArrowColumn(column.finish()));
        (columns.collect(), self.keys.into_iter().map(|(key, _)| key).collect())
    }
}

/// As numbers, 7.0 is 7 and 1.10 is 1.1, and so they are as keys. Large numbers keep every digit.
fn one_spelling<'a>(written: &'a str, spelling: &'a mut String) -> Option<&'a str> {
    if written == "NaN" {
        return None;
    }
    let has_spare_zero = written.ends_with('0') && written.contains('.');
    if (has_spare_zero || written.bytes().any(|byte| matches!(byte, b'e' | b'E')))
        && let Ok(number) = written.parse::<f64>()
        && number.abs() < INEXACT
    {
        spelling.clear();
        // Adding zero drops the sign of -0.0.
        write!(spelling, "{}", number + 0.0).ok()?;
        return Some(spelling);
    }
    Some(written)
}

impl Builder {
    fn append_null(&mut self) {
        match self {
            Self::Numbers(numbers) => numbers.append_null(),
            Self::Text(text) => text.append_null(),
        }
    }

    fn finish(self) -> ArrayRef {
        match self {
            Self::Numbers(mut numbers) => Arc::new(numbers.finish()),
            Self::Text(mut text) => Arc::new(text.finish()),
        }
    }
}
