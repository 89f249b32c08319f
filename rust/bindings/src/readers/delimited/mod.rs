//! `simd-csv` splits delimited text into records, and only the wanted values are converted.

mod quotes;

use std::sync::Arc;

use arrow_array::builder::make_view;
use arrow_array::{ArrayRef, Float64Array, StringViewArray};
use pyo3::create_exception;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use simd_csv::{ZeroCopyByteRecord as Record, ZeroCopyReaderBuilder};

use super::{ArrowColumn, INEXACT};
pub use quotes::mark_quotes;
use quotes::{MARK, Syntax, trim};

create_exception!(rocsweep._core, BadText, PyValueError);

/// Where files were joined, each of their headers may start with this.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// `visit` gets each record that is not blank, with the offset at which the one before it ends.
#[inline]
fn each_record<E>(
    marked: &[u8],
    separator: u8,
    mut visit: impl FnMut(usize, &Record) -> Result<(), E>,
) -> Result<(), E> {
    let mut builder = ZeroCopyReaderBuilder::with_capacity(1 << 14);
    builder.delimiter(separator).quote(MARK).has_headers(false).flexible(true);
    let mut reader = builder.from_reader(marked);
    // A crash can leave zeros in place of a file's end, which must not pass for a blank line.
    let is_text = |&byte: &u8| (byte > b' ' || byte == 0) && byte != separator && byte != MARK;
    loop {
        let offset = reader.position() as usize;
        // Moving the record out of its result would stall the processor on every row.
        match reader.read_byte_record() {
            Ok(Some(ref record)) if record.as_slice().iter().any(is_text) => visit(offset, record)?,
            Ok(Some(_)) => {}
            Ok(None) => return Ok(()),
            Err(error) => unreachable!("ragged records are allowed, and memory is read: {error}"),
        }
    }
}

/// This counts the lines of `marked` above the record that follows `offset`.
#[pyfunction]
pub fn lines_above(marked: &[u8], offset: usize) -> usize {
    let blank = marked[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
    memchr::memchr_iter(b'\n', &marked[..offset + blank]).count()
}

/// Where runs of spaces align the fields, the empty ones between them do not count.
fn between_gaps<'a>(record: &'a Record) -> impl Iterator<Item = usize> + 'a {
    (0..record.len()).filter(|&at| !record[at].trim_ascii().is_empty())
}

type Row = (usize, Vec<String>);

#[pyfunction]
pub fn first_rows(marked: &[u8], syntax: Syntax, line: usize, most: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    let _ = each_record(marked, syntax.separator, |offset, record| {
        let value = |at| String::from_utf8_lossy(&syntax.text(&record[at])).into_owned();
        let values = match syntax.separator {
            b' ' => between_gaps(record).map(value).collect(),
            _ => (0..record.len()).map(value).collect(),
        };
        rows.push((line + lines_above(marked, offset), values));
        if rows.len() < most { Ok(()) } else { Err(()) }
    });
    rows
}

/// `Layout` in `_dialect.py` describes the fields.
#[derive(FromPyObject)]
pub struct Layout {
    syntax: Syntax,
    width: usize,
    named_width: usize,
    positions: Vec<usize>,
    titles: Vec<String>,
}

#[pyfunction]
pub fn read_delimited(
    py: Python,
    pieces: Vec<PyBackedBytes>,
    layout: Layout,
    as_text: Vec<bool>,
    words: Vec<(String, f64)>,
    stop_at_row: Option<usize>,
) -> PyResult<Vec<(ArrowColumn, Option<usize>)>> {
    let Layout { syntax, width, named_width, positions, titles } = layout;
    // This estimate saves the columns from growing.
    let lines = pieces.len() * lines_above(&pieces[0], pieces[0].len()) * 9 / 8;
    let mut columns: Vec<_> = as_text.iter().map(|&is_text| Column::new(is_text, lines)).collect();
    let (mut rows, mut aligned) = (0, Vec::new());
    // Most rows differ from the header in the length of a value, which is quick to see.
    let shortest = titles.first().map_or(usize::MAX, String::len);
    let read = |(number, piece): (usize, &PyBackedBytes)| {
        each_record(piece, syntax.separator, |offset, record| {
            let stop = |kind: &'static str, count: usize| {
                let (line, is_quoted) =
                    (lines_above(piece, offset), record.as_slice().contains(&MARK));
                Err(BadText::new_err((kind, number, line, count, is_quoted)))
            };
            if syntax.separator == b' ' {
                aligned.splice(.., between_gaps(record));
            }
            let is_aligned = aligned.len() == width;
            let field = |at| record.get(if is_aligned { aligned[at] } else { at }).unwrap_or(&[]);
            let is_title = |(&at, title): (&usize, &String)| {
                let cell = field(at);
                trim(cell.strip_prefix(BYTE_ORDER_MARK).unwrap_or(cell)) == title.as_bytes()
            };
            if field(positions[0]).len() >= shortest && positions.iter().zip(&titles).all(is_title)
            {
                return Ok(());
            }
            let has_surplus = (named_width..width).any(|at| !trim(field(at)).is_empty());
            if has_surplus || (!is_aligned && record.len() != width) {
                return stop(
                    "ragged",
                    if aligned.is_empty() { record.len() } else { aligned.len() },
                );
            }
            if stop_at_row == Some(rows) {
                return stop("row", 0);
            }
            for (index, (column, &at)) in columns.iter_mut().zip(&positions).enumerate() {
                if column.push(field(at), syntax, &words).is_none() {
                    return stop("text", index);
                }
            }
            rows += 1;
            Ok(())
        })
    };
    py.detach(|| pieces.iter().enumerate().try_for_each(read))?;
    Ok(columns.into_iter().map(Column::finish).collect())
}

#[derive(Default)]
struct Column {
    is_text: bool,
    numbers: Vec<f64>,
    /// Arrow's views hold short texts themselves, and point into `long_texts` for the others.
    views: Vec<u128>,
    long_texts: Vec<u8>,
    /// This is the first row with the like of `1.500`, whose point may separate thousands.
    doubtful: Option<usize>,
}

impl Column {
    fn new(is_text: bool, rows: usize) -> Self {
        let mut column = Self { is_text, ..Self::default() };
        if is_text {
            column.views.reserve(rows)
        } else {
            column.numbers.reserve(rows)
        }
        column
    }

    /// The result is `None` where a column of numbers meets a value that only text can carry.
    #[inline(always)]
    fn push(&mut self, field: &[u8], syntax: Syntax, words: &[(String, f64)]) -> Option<()> {
        if self.is_text {
            let value = syntax.text(field);
            self.views.push(make_view(&value, 0, self.long_texts.len() as u32));
            if value.len() > 12 {
                self.long_texts.extend_from_slice(&value);
            }
            return Some(());
        }
        let is_bare = matches!(field, [b'0'..=b'9'] | [b'0'..=b'9', .., b'0'..=b'9']);
        let value = if is_bare { field } else { trim(field) };
        let number = match value {
            &[digit @ b'0'..=b'9'] => f64::from(digit - b'0'),
            _ => match fast_float2::parse::<f64, _>(value) {
                Ok(number) if number.abs() < INEXACT => number,
                _ => words.iter().find(|word| value.eq_ignore_ascii_case(word.0.as_bytes()))?.1,
            },
        };
        if matches!(value, [.., b'.', _, b'0'..=b'9', _]) && (1.0..1000.0).contains(&number.abs()) {
            self.doubtful.get_or_insert(self.numbers.len());
        }
        self.numbers.push(number);
        Some(())
    }

    fn finish(self) -> (ArrowColumn, Option<usize>) {
        let array: ArrayRef = if self.is_text {
            let (views, buffers) = (self.views.into(), [self.long_texts.into()].into());
            // SAFETY: `make_view` made each view of its place in the one buffer, which a block of
            // text keeps far under 4 GiB. `mark_quotes` checked that the text is UTF-8, and cells
            // are cut only at ASCII bytes and at marks, none of which they keep.
            Arc::new(unsafe { StringViewArray::new_unchecked(views, buffers, None) })
        } else {
            Arc::new(Float64Array::from(self.numbers))
        };
        (ArrowColumn(array), self.doubtful)
    }
}
