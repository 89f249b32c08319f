//! Every later package builds on these: errors, keys, sums, and what one call may use.

mod budget;
mod context;
mod counting_sort;
mod error;
mod key;
pub(crate) mod reserve;
mod sum;
mod totals;

pub(crate) use budget::Share;
pub(crate) use context::spans;
pub use context::{Context, ROWS_PER_THREAD};
pub(crate) use counting_sort::{bin_sizes, scatter, sort_by_bin};
pub use error::{Error, Field, Problem, Result};
pub use key::{Scale, Score, ScoreType};
pub(crate) use key::{order_float, with_word};
pub use reserve::ReserveAllocator;
pub use sum::Counts;
pub(crate) use sum::{RunningCounts, Spread, Sum, lane_sums, unbias};
pub(crate) use totals::WEIGHTED_TOLERANCE;
pub use totals::{Population, Totals};
