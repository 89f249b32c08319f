//! What is known of some rows without ordering them.

use serde::{Deserialize, Serialize};

use super::{Counts, Error, Result, Scale};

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

    pub(crate) fn tolerance(&self) -> f64 {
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

/// Within this bound, the metrics' sums of weights are finite.
pub fn check_weights(totals: Counts) -> Result<()> {
    if totals.total() <= 1e307 { Ok(()) } else { Err(Error::WeightRange) }
}
