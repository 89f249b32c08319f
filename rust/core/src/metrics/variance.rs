//! DeLong's variance of the AUC comes from the spread of each class's placements.

use serde::{Deserialize, Serialize};

use crate::base::{Counts, Spread, unbias};
use crate::engine::{Fold, Run, Runs};

/// Each class tells this much of the AUC, where the rows are independent.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// DeLong's variance is the sum of these two terms. A class of one observation has NaN.
    pub variances: Counts,
    /// This is Kish's effective number of observations, (Σ weight)² / Σ weight².
    pub effective_rows: Counts,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AucVariance {
    totals: Counts,
    /// A positive's value is the share of negatives ahead of it, and its weight a squared share.
    positives: Spread,
    /// A negative's value is the share of positives ahead of it.
    negatives: Spread,
}

impl AucVariance {
    pub fn new(totals: Counts) -> Self {
        Self { totals, positives: Spread::default(), negatives: Spread::default() }
    }

    pub fn value(&self, auc: f64, observations: Counts, exact: bool) -> Evidence {
        // With the classes apart, all placements are equal, and only rounding would be left.
        let spread = |spread: Spread, centre| {
            if auc == 0.0 || auc == 1.0 { 0.0 } else { spread.about(centre) }
        };
        let squares = Counts { positives: self.positives.weight, negatives: self.negatives.weight };
        Evidence {
            variances: Counts {
                positives: unbias(observations.positives) * spread(self.positives, 1.0 - auc),
                negatives: unbias(observations.negatives) * spread(self.negatives, auc),
            },
            // Without weights the two are equal, and only the observations are free of rounding.
            effective_rows: if exact { observations } else { squares.reciprocals() },
        }
    }
}

/// Each class gets Σ weight, Σ weight · offset and Σ weight · offset². An offset is from the middle
/// of these runs, which is near enough that the squares lose nothing to cancellation.
#[inline(always)]
fn moments<const COLUMNS: usize>(
    runs: &Runs,
    unit: Counts,
    columns: [&[f64]; COLUMNS],
    weights: impl Fn(Run, [f64; COLUMNS]) -> [f64; 2] + Copy,
) -> [f64; 6] {
    let here = runs.totals();
    runs.sums(
        columns,
        #[inline(always)]
        move |run, values| {
            let [p, n] = weights(run, values);
            let x = (run.middle().negatives - 0.5 * here.negatives) * unit.negatives;
            let y = (run.middle().positives - 0.5 * here.positives) * unit.positives;
            [p, p * x, p * x * x, n, n * y, n * y * y]
        },
    )
}

impl Fold for AucVariance {
    fn fresh(&self) -> Self {
        Self::new(self.totals)
    }

    fn add(&mut self, runs: &Runs) {
        let unit = self.totals.reciprocals();
        let (p, n) = (unit.positives, unit.negatives);
        let sums = match runs.norms {
            Some(norms) => moments(runs, unit, norms, move |_, [positives, negatives]| {
                [(positives * p) * (positives * p), (negatives * n) * (negatives * n)]
            }),
            None => moments(runs, unit, [], move |run, []| {
                [run.positives() * (p * p), run.negatives() * (n * n)]
            }),
        };
        let spread = |sums: &[f64], centre: f64| {
            let offset = sums[1] / sums[0];
            Spread {
                weight: sums[0],
                mean: centre + offset,
                squares: (sums[2] - offset * sums[1]).max(0.0),
            }
        };
        let middle = runs.above + Run { start: Counts::default(), end: runs.totals() }.middle();
        self.positives.merge(spread(&sums[..3], middle.negatives * n));
        self.negatives.merge(spread(&sums[3..], middle.positives * p));
    }

    fn append(&mut self, later: Self) {
        self.positives.merge(later.positives);
        self.negatives.merge(later.negatives);
    }
}
