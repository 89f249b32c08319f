//! This crate computes exact metrics of binary classifiers, by a parallel sweep over the scores.
//!
//! The `engine` scatters rows into ranges of scores, and orders each range into runs of tied
//! scores. Each of the `metrics` is a fold over those runs. `tests/layers.rs` lists the packages in
//! order, and each may use only those before it.

mod base;
mod cluster;
mod engine;
mod input;
mod metrics;
mod oneshot;
mod rows;
mod simd;
mod state;
mod store;
mod study;

pub use base::{
    Context, Counts, Error, Field, Population, Problem, ROWS_PER_THREAD, ReserveAllocator, Result,
    Scale, Score, ScoreType,
};
pub use cluster::{Edges, Inbox, Outbox};
pub use input::{
    Batch, Column, Joined, Keys, Labels, Matrix, NumberType, Text, factorize, find_words,
};
pub use metrics::{
    Bin, BinRule, Clustering, Constraints, Evidence, Goal, GroupAuc, Losses, Mark, Summary,
    ThinnedCurve,
};
pub use oneshot::{Curve, CurveShape, Metric, scalar, scalar_columns, summarize, validate};
pub use rows::KeyedBatch;
pub use simd::InstructionSet;
pub use state::{MAGIC, Sweep};
pub use store::{Store, default_spill_dir, replace_file};
pub use study::{Contrast, ModelOutcome, Outcome, Study, group_auc};
