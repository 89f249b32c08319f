//! The partial AUC is the area under the ROC curve between two false positive rates.

use crate::base::{Counts, Sum};
use crate::engine::{Fold, Run, Runs};

pub struct PartialAuc {
    totals: Counts,
    min_fpr: f64,
    max_fpr: f64,
    /// The ratio of the areas under and over the curve makes a perfect ranking fill the strip.
    under: Sum,
    over: Sum,
}

impl PartialAuc {
    pub fn new(totals: Counts, min_fpr: f64, max_fpr: f64) -> Self {
        Self { totals, min_fpr, max_fpr, under: Sum::default(), over: Sum::default() }
    }

    pub fn value(&self) -> f64 {
        let (under, strip) = (self.under.get(), self.under.get() + self.over.get());
        match self.totals.has_both() {
            true if strip > 0.0 => (self.max_fpr - self.min_fpr) * (under / strip),
            true => 0.0,
            false => f64::NAN,
        }
    }
}

impl Fold for PartialAuc {
    fn fresh(&self) -> Self {
        Self::new(self.totals, self.min_fpr, self.max_fpr)
    }

    fn add(&mut self, runs: &Runs) {
        // The bounds become counts of negatives within these runs.
        let [low, high] = [self.min_fpr, self.max_fpr]
            .map(|fpr| fpr * self.totals.negatives - runs.above.negatives);
        if low >= runs.totals().negatives && low > 0.0 {
            return;
        }
        let (unit, above) = (self.totals.reciprocals(), runs.above.positives);
        let width = (self.max_fpr - self.min_fpr) * self.totals.negatives;
        // This gives a run's negatives inside the strip, and how far along the run their middle is.
        let inside = move |run: Run| {
            let (left, right) = (run.start.negatives.max(low), run.end.negatives.min(high));
            let along = (0.5 * (left + right) - run.start.negatives) / run.negatives();
            if right > left { (right - left, along) } else { (0.0, 0.0) }
        };
        self.under += runs.sum(
            #[inline(always)]
            |run| {
                let (negatives, along) = inside(run);
                (negatives * unit.negatives)
                    * ((above + run.start.positives + along * run.positives()) * unit.positives)
            },
        );
        // The area over the curve counts the strip's negatives that are ahead of each positive.
        self.over += runs.sum(
            #[inline(always)]
            |run| {
                let (negatives, along) = inside(run);
                let ahead =
                    (run.start.negatives - low).max(0.0).min(width) + negatives * (1.0 - along);
                (run.positives() * unit.positives) * (ahead * unit.negatives)
            },
        );
    }

    fn append(&mut self, later: Self) {
        self.under += later.under;
        self.over += later.over;
    }
}
