//! These calls read one batch in place, give a figure or a curve, and keep nothing.

mod curve;
mod rare;
mod scalar;
mod small_batch;
mod validate;

pub use curve::{Curve, CurveShape};
pub(crate) use scalar::summarize_source;
pub use scalar::{Metric, scalar, scalar_columns, summarize};
pub use validate::validate;
