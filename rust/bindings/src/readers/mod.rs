//! These readers turn text formats into Arrow columns, which polars takes over.

mod arrow_column;
mod delimited;
mod json_lines;

pub use arrow_column::ArrowColumn;
pub use delimited::{BadText, first_rows, lines_above, mark_quotes, read_delimited};
pub use json_lines::read_json_lines;

/// From here on, a double cannot tell one integer from the next.
const INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
