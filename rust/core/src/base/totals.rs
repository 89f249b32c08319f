//! This much is known of some rows without ordering them.

use serde::{Deserialize, Serialize};

use super::{Counts, Error, Result, RunningCounts, Scale, ScoreType};

/// Weighted figures that differ by less than this share count as equal, so that rounding, which
/// depends on how the rows were batched, does not decide between them.
pub(crate) const WEIGHTED_TOLERANCE: f64 = 1e-13;

/// One model's rows add up to this. The default stands for no rows.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Totals {
    pub lower_is_positive: bool,
    /// This type holds all the scores. There is none before the first batch.
    pub score_type: Option<ScoreType>,
    /// Some score is an integer that float64 would round.
    pub exceeds_f64: bool,
    pub weighted: bool,
    /// A record may stand for several observations, by trials or counts.
    pub repeats: bool,
    pub rows: u64,
    pub weight: RunningCounts,
    /// Each class has this many observations, whatever their weights.
    pub observations: Counts,
    /// This many of the observations have no group.
    pub ungrouped: Counts,
}

impl Totals {
    pub fn empty(lower_is_positive: bool) -> Self {
        Self { lower_is_positive, ..Self::default() }
    }

    pub fn scale(&self) -> Scale {
        let score_type = self.score_type.unwrap_or(ScoreType::F64);
        Scale { score_type, lower_is_positive: self.lower_is_positive }
    }

    pub fn population(&self) -> Population {
        Population { scale: self.scale(), totals: self.weight.get(), exact: !self.weighted }
    }

    /// Where records differ in mass, each must carry its own.
    pub fn has_amounts(&self) -> bool {
        self.weighted || self.repeats
    }

    /// A pass over the rows fills in their weight. Without weights, that counts the observations.
    pub fn weighed(self, weight: Counts, observations: Counts) -> Result<Self> {
        let observations = if self.weighted { observations } else { weight };
        Self { weight: weight.into(), observations, ..self }.checked()
    }

    /// Joining fails where the two sets of rows cannot be swept together.
    pub fn join(mut self, other: Self) -> Result<Self> {
        let types = [self.score_type, other.score_type];
        self.score_type = types.into_iter().flatten().reduce(ScoreType::join);
        self.exceeds_f64 |= other.exceeds_f64;
        self.weighted |= other.weighted;
        self.repeats |= other.repeats;
        self.rows = self.rows.saturating_add(other.rows);
        self.weight += other.weight.get();
        self.observations = self.observations + other.observations;
        self.ungrouped = self.ungrouped + other.ungrouped;
        self.checked()
    }

    /// Within these bounds, floats hold every count exactly, and sums of weights stay finite.
    fn checked(self) -> Result<Self> {
        if !(..(1u64 << 53) as f64).contains(&self.observations.total()) {
            Err(Error::TooManyTrials)
        } else if !(..=1e307).contains(&self.weight.get().total()) {
            Err(Error::WeightRange)
        } else if self.score_type == Some(ScoreType::F64) && self.exceeds_f64 {
            Err(Error::MixedScores)
        } else {
            Ok(self)
        }
    }
}

/// Every fold may know this part of the totals before it sees a run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Population {
    pub scale: Scale,
    pub totals: Counts,
    /// There are no sampling weights, so all counts are whole numbers.
    pub exact: bool,
}

impl Population {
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
