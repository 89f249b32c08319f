//! What is known of some rows without ordering them.

use crate::base::{Counts, Error, Result, RunningCounts, ScoreType, check_trials, check_weights};

/// The one type that holds the scores of several batches.
#[derive(Clone, Copy)]
pub struct ScoreMix {
    /// `None` before the first batch.
    pub score_type: Option<ScoreType>,
    pub fits_f64: bool,
}

impl ScoreMix {
    pub const EMPTY: Self = Self { score_type: None, fits_f64: true };

    pub fn or_default(self) -> ScoreType {
        self.score_type.unwrap_or(ScoreType::F64)
    }

    fn join(self, other: Self) -> Result<Self> {
        let types = [self.score_type, other.score_type].into_iter().flatten();
        let joined = Self {
            score_type: types.reduce(ScoreType::join),
            fits_f64: self.fits_f64 && other.fits_f64,
        };
        if joined.score_type == Some(ScoreType::F64) && !joined.fits_f64 {
            Err(Error::MixedScores)
        } else {
            Ok(joined)
        }
    }
}

#[derive(Clone)]
pub struct Census {
    pub rows: u64,
    pub totals: RunningCounts,
    /// How many observations each class has, whatever their weights.
    pub observations: Counts,
    pub weighted: bool,
    /// One for each model.
    pub scores: Vec<ScoreMix>,
}

impl Census {
    pub fn new(models: usize) -> Self {
        let scores = vec![ScoreMix::EMPTY; models];
        Self {
            rows: 0,
            totals: RunningCounts::default(),
            observations: Counts::default(),
            weighted: false,
            scores,
        }
    }

    /// The census of both, if their rows can be swept together.
    pub fn join(&self, other: &Self) -> Result<Self> {
        let mut totals = self.totals;
        totals += other.totals.get();
        let observations = self.observations + other.observations;
        check_trials(observations)?;
        check_weights(totals.get())?;
        Ok(Self {
            rows: self.rows.saturating_add(other.rows),
            totals,
            observations,
            weighted: self.weighted || other.weighted,
            scores: self
                .scores
                .iter()
                .zip(&other.scores)
                .map(|(own, &other)| own.join(other))
                .collect::<Result<_>>()?,
        })
    }
}
