//! Exact metrics of binary classifiers, by a parallel sort-and-cumulate sweep.
//!
//! Rows are validated and scattered into ranges of scores (`partition`), each range is ordered
//! into runs of tied scores (`order`), and every metric is a fold over those runs (`metrics`).

mod context;
mod curve;
mod error;
mod input;
mod key;
mod metrics;
mod order;
mod partition;
mod ranges;
mod rare;
mod record;
mod rows;
mod runs;
mod scalar;
mod simd;
mod store;
mod study;
mod sum;
mod sweep;
mod zones;

pub use context::{Context, ROWS_PER_THREAD};
pub use curve::{Curve, CurveShape};
pub use error::{Error, Field, Problem, Result};
pub use input::{
    Batch, Column, Joined, Keys, Labels, Matrix, NumberType, Text, factorize, find_words, validate,
};
pub use key::{Scale, Score, ScoreType};
pub use metrics::{
    Bin, BinRule, Constraints, Evidence, Goal, Losses, Mark, Population, Summary, ThinnedCurve,
};
pub use rows::Table;
pub use scalar::{Metric, scalar, scalar_columns, summarize};
pub use simd::InstructionSet;
pub use store::{ReserveAllocator, Store, default_spill_dir, replace_file};
pub use study::cluster::{Cuts, Inbox, Outbox};
pub use study::{Clustering, Contrast, GroupAuc, ModelOutcome, Outcome, Study, group_auc};
pub use sum::Counts;
pub use sweep::{MAGIC, Sweep};
