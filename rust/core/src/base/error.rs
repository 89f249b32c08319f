//! Errors carry their positions, and the bindings map them to exceptions.

use std::io;
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Label,
    Score { model: usize },
    Weight,
    Trials,
    Counts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    Missing,
    Infinite,
    Negative,
    Fractional,
    /// The label is of neither class.
    Unknown,
    /// The row has more positives than trials.
    Excess,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("row {row}: {field:?} is {problem:?}")]
    BadRow { field: Field, row: usize, problem: Problem },
    #[error("the columns differ in length")]
    Lengths,
    #[error("every batch must have the same columns, with group keys of one kind")]
    Columns,
    #[error("another thread wrote to an input array while it was being read")]
    Changed,
    #[error(
        "the scores mix types, and some are integers that float64 cannot hold exactly; \
         give all batches one score type"
    )]
    MixedScores,
    #[error("these sweeps run in opposite directions: lower_is_positive must be the same in both")]
    MixedDirections,
    #[error(
        "the rows stand for 2^53 (about 9e15) observations or more, past which counts are not exact"
    )]
    TooManyTrials,
    #[error("the weights add up to more than 1e307; rescale the weights")]
    WeightRange,
    #[error("could not allocate {0} bytes")]
    OutOfMemory(usize),
    #[error("could not spill to {}: {source}; free some space, or choose another spill directory", dir.display())]
    Spill { dir: PathBuf, source: io::Error },
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("this is not a saved sweep")]
    NotSaved,
    #[error("the saved sweep is damaged: {0}")]
    Damaged(&'static str),
    #[error("the sweep was saved in format version {0}, by a newer rocsweep; upgrade to open it")]
    NewerVersion(u32),
    #[error("a message between tasks is unreadable; the executors must all have the same rocsweep")]
    Garbled,
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Of several models' results, the one with the earliest bad row is the error to report.
    pub(crate) fn earliest<T>(mut results: Vec<Result<T>>) -> Result<Vec<T>> {
        results.sort_by_key(|result| match result {
            Err(Self::BadRow { row, .. }) => *row,
            _ => usize::MAX,
        });
        results.into_iter().collect()
    }
}
