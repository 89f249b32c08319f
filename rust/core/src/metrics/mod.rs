//! One fold a file.

mod auc;
mod best;
mod bins;
mod condensed;
mod losses;
mod partial_auc;
mod precision;
mod summary;
mod thinned;
mod variance;

pub(crate) use auc::Auc;
pub(crate) use best::{Best, Ks};
pub use best::{Constraints, Goal, Mark};
pub(crate) use bins::Bins;
pub use bins::{Bin, BinRule};
pub use losses::Losses;
pub(crate) use partial_auc::PartialAuc;
pub(crate) use precision::AveragePrecision;
use serde::{Deserialize, Serialize};
pub use summary::Summary;
pub(crate) use summary::SummaryFold;
pub(crate) use thinned::Detail;
pub use thinned::ThinnedCurve;
pub use variance::Evidence;

use crate::error::{Error, Result};
use crate::key::Scale;
use crate::sum::Counts;

/// Weighted figures that differ by less than this share count as equal, so that rounding, which
/// depends on how the rows were batched, does not decide between them.
pub(crate) const WEIGHTED_TOLERANCE: f64 = 1e-13;

/// What every fold may know before it sees a run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Population {
    pub scale: Scale,
    pub totals: Counts,
    /// There are no sampling weights, so all counts are whole numbers.
    pub exact: bool,
}

impl Population {
    pub(crate) fn new(scale: Scale, totals: Counts, exact: bool) -> Result<Self> {
        if exact {
            check_trials(totals)?;
        }
        Ok(Self { scale, totals, exact })
    }

    fn tolerance(&self) -> f64 {
        if self.exact { 0.0 } else { WEIGHTED_TOLERANCE }
    }

    /// Weighted counts can pass their totals by a rounding error.
    pub(crate) fn clamp(&self, counts: Counts) -> Counts {
        let snap = |count: f64, total: f64| {
            if count >= total * (1.0 - self.tolerance()) { total } else { count }
        };
        Counts {
            positives: snap(counts.positives, self.totals.positives),
            negatives: snap(counts.negatives, self.totals.negatives),
        }
    }
}

/// Under 2^53, floats hold every count exactly.
pub(crate) fn check_trials(observations: Counts) -> Result<()> {
    if observations.total() < (1u64 << 53) as f64 { Ok(()) } else { Err(Error::TooManyTrials) }
}

/// The first index in `span` at which `holds`, true for a prefix of it, is false.
#[inline(always)]
fn prefix_end(span: std::ops::Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    if span.is_empty() || holds(span.end - 1) {
        return span.end;
    }
    // Most prefixes are short, and steady steps mispredict less than halving does.
    const STRIDE: usize = 16;
    let mut end = span.start;
    while end + STRIDE < span.end && holds(end + STRIDE) {
        end += STRIDE;
    }
    (end..span.end).find(|&index| !holds(index)).unwrap_or(span.end)
}
