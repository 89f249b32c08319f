//! DeLong's variance of the AUC, from the spread of each class's placements.

use serde::{Deserialize, Serialize};

use crate::runs::{Fold, Run, Runs};
use crate::sum::{Counts, Spread, unbias};

#[derive(Clone, Serialize, Deserialize)]
pub struct AucVariance {
    totals: Counts,
    /// Of the share of negatives ahead of each positive, weighted by squared shares of weight.
    positives: Spread,
    /// Of the share of positives ahead of each negative.
    negatives: Spread,
}

impl AucVariance {
    pub fn new(totals: Counts) -> Self {
        Self { totals, positives: Spread::default(), negatives: Spread::default() }
    }

    pub fn value(&self, auc: f64, observations: Counts) -> f64 {
        // With the classes apart, all placements are equal, and only rounding would be left.
        let spread = |spread: Spread, centre| {
            if auc == 0.0 || auc == 1.0 { 0.0 } else { spread.about(centre) }
        };
        unbias(observations.positives) * spread(self.positives, 1.0 - auc)
            + unbias(observations.negatives) * spread(self.negatives, auc)
    }
}

/// `own` and `other` pick a class's count; `unit` holds the reciprocals of the totals.
#[inline(always)]
fn placements(
    runs: &Runs,
    norms: Option<&[f64]>,
    unit: Counts,
    own: impl Fn(Counts) -> f64,
    other: impl Fn(Counts) -> f64,
) -> Spread {
    #[inline(always)]
    fn spread(
        runs: &Runs,
        values: &[f64],
        total: Option<f64>,
        weight: impl Fn(Run, f64) -> f64,
        place: impl Fn(Run) -> f64,
    ) -> Spread {
        let total = total.unwrap_or_else(|| runs.sum_with(values, &weight));
        let mean = runs.sum_with(values, |run, value| weight(run, value) * place(run)) / total;
        let squares = runs.sum_with(values, |run, value| {
            weight(run, value) * (place(run) - mean) * (place(run) - mean)
        });
        Spread { weight: total, mean, squares }
    }

    let (own_unit, other_unit) = (own(unit), other(unit));
    let place = |run: Run| other(run.middle()) * other_unit;
    let local = match norms {
        Some(norms) => {
            spread(runs, norms, None, |_, norm| (norm * own_unit) * (norm * own_unit), place)
        }
        None => {
            let square = own_unit * own_unit;
            spread(
                runs,
                runs.tp,
                Some(own(runs.totals()) * square),
                |run, _| (own(run.end) - own(run.start)) * square,
                place,
            )
        }
    };
    Spread { mean: local.mean + other(runs.above) * other_unit, ..local }
}

impl Fold for AucVariance {
    fn fresh(&self) -> Self {
        Self::new(self.totals)
    }

    fn add(&mut self, runs: &Runs) {
        let unit = self.totals.reciprocals();
        let (positives, negatives) =
            (|counts: Counts| counts.positives, |counts: Counts| counts.negatives);
        self.positives.merge(placements(
            runs,
            runs.norms.map(|norms| norms[0]),
            unit,
            positives,
            negatives,
        ));
        self.negatives.merge(placements(
            runs,
            runs.norms.map(|norms| norms[1]),
            unit,
            negatives,
            positives,
        ));
    }

    fn append(&mut self, later: Self) {
        self.positives.merge(later.positives);
        self.negatives.merge(later.negatives);
    }
}
