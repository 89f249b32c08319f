//! The area under the ROC curve between two false positive rates.

use crate::runs::{Fold, Runs};
use crate::sum::{Counts, Sum};

pub struct PartialAuc {
    totals: Counts,
    min_fpr: f64,
    max_fpr: f64,
    area: Sum,
}

impl PartialAuc {
    pub fn new(totals: Counts, min_fpr: f64, max_fpr: f64) -> Self {
        Self { totals, min_fpr, max_fpr, area: Sum::default() }
    }

    pub fn value(&self) -> f64 {
        if self.totals.has_both() {
            self.area.get().min(self.max_fpr - self.min_fpr)
        } else {
            f64::NAN
        }
    }
}

impl Fold for PartialAuc {
    fn fresh(&self) -> Self {
        Self::new(self.totals, self.min_fpr, self.max_fpr)
    }

    fn add(&mut self, runs: &Runs) {
        // The bounds as counts of negatives within these runs.
        let [low, high] = [self.min_fpr, self.max_fpr]
            .map(|fpr| fpr * self.totals.negatives - runs.above.negatives);
        if high <= 0.0 || low >= runs.totals().negatives {
            return;
        }
        let (unit, above) = (self.totals.reciprocals(), runs.above.positives);
        self.area += runs.sum(
            #[inline(always)]
            |run| {
                let (left, right) = (run.start.negatives.max(low), run.end.negatives.min(high));
                let along = (0.5 * (left + right) - run.start.negatives) / run.negatives();
                let height =
                    (above + run.start.positives + along * run.positives()) * unit.positives;
                if right > left { (right - left) * unit.negatives * height } else { 0.0 }
            },
        );
    }

    fn append(&mut self, later: Self) {
        self.area += later.area;
    }
}
