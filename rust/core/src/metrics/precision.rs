//! These figures come from the precision-recall curve.

use serde::{Deserialize, Serialize};

use super::condensed::condensed;
use super::prefix_end;
use crate::base::{Counts, Sum};
use crate::engine::{Fold, Runs};

/// Flagging nothing counts as precision 1, where the curve starts.
#[inline(always)]
fn precision(flagged: Counts) -> f64 {
    if flagged.total() > 0.0 { flagged.positives / flagged.total() } else { 1.0 }
}

/// Each gain in recall counts at the precision where its run ends.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AveragePrecision {
    steps: Sum,
    /// The positives are summed as the steps are, so that a perfect ranking gives exactly 1.
    positives: Sum,
}

impl AveragePrecision {
    pub fn value(&self) -> f64 {
        (self.steps.get() / self.positives.get()).clamp(0.0, 1.0)
    }

    fn add_steps(&mut self, runs: &Runs) {
        let above = runs.above;
        let [steps, positives] = runs.sums(
            [],
            #[inline(always)]
            move |run, []| [run.positives() * precision(above + run.end), run.positives()],
        );
        self.steps += steps;
        self.positives += positives;
    }
}

impl Fold for AveragePrecision {
    fn fresh(&self) -> Self {
        Self::default()
    }

    fn add(&mut self, runs: &Runs) {
        condensed(runs, |runs| self.add_steps(runs));
    }

    fn append(&mut self, later: Self) {
        self.steps += later.steps;
        self.positives += later.positives;
    }
}

/// One fold gives average precision, the trapezoid area and the break-even point.
#[derive(Clone, Serialize, Deserialize)]
pub struct PrecisionRecall {
    positives: f64,
    pub average: AveragePrecision,
    /// Here each gain in recall counts at the precision where its run starts.
    early_steps: Sum,
    break_even: Option<f64>,
}

impl PrecisionRecall {
    pub fn new(positives: f64) -> Self {
        Self {
            positives,
            average: AveragePrecision::default(),
            early_steps: Sum::default(),
            break_even: None,
        }
    }

    pub fn trapezoid_area(&self) -> f64 {
        self.average
            .value()
            .midpoint(self.early_steps.get() / self.average.positives.get())
            .clamp(0.0, 1.0)
    }

    pub fn break_even(&self) -> f64 {
        // Only rounding can keep the flagged weight from reaching that of the positives.
        if self.positives > 0.0 { self.break_even.unwrap_or(1.0) } else { f64::NAN }
    }
}

impl Fold for PrecisionRecall {
    fn fresh(&self) -> Self {
        Self::new(self.positives)
    }

    fn add(&mut self, runs: &Runs) {
        let above = runs.above;
        // The summary has joined these runs already, if that pays.
        self.average.add_steps(runs);
        self.early_steps += runs.sum(|run| run.positives() * precision(above + run.start));
        if self.break_even.is_none() {
            // Precision equals recall where as much is flagged as is positive.
            let index =
                prefix_end(0..runs.len(), |index| runs.flagged(index).total() < self.positives);
            self.break_even = (index < runs.len()).then(|| {
                let run = runs.run(index);
                let before = above + run.start;
                let along = ((self.positives - before.total())
                    / (run.positives() + run.negatives()))
                .clamp(0.0, 1.0);
                ((before.positives + along * run.positives()) / self.positives).min(1.0)
            });
        }
    }

    fn append(&mut self, later: Self) {
        self.average.append(later.average);
        self.early_steps += later.early_steps;
        self.break_even = self.break_even.or(later.break_even);
    }
}
