//! The area under the ROC curve is the share of positive-negative pairs in the right order.

use serde::{Deserialize, Serialize};

use crate::base::{Counts, Population, Sum};
use crate::engine::{Fold, Runs};

#[derive(Clone, Serialize, Deserialize)]
pub struct Auc {
    population: Population,
    /// Without weights, pairs in the right order count 2, and tied pairs 1.
    doubled_pairs: u128,
    /// With weights, these are the shares of pairs in the right and the wrong order. Their ratio
    /// makes a perfect ranking exactly 1.
    right: Sum,
    wrong: Sum,
}

impl Auc {
    pub fn new(population: Population) -> Self {
        Self { population, doubled_pairs: 0, right: Sum::default(), wrong: Sum::default() }
    }

    pub fn of_pairs(doubled_pairs: u128, totals: Counts) -> f64 {
        doubled_pairs as f64 / (2 * totals.positives as u128 * totals.negatives as u128) as f64
    }

    pub fn value(&self) -> f64 {
        if self.population.exact {
            Self::of_pairs(self.doubled_pairs, self.population.totals)
        } else {
            self.right.get() / (self.right.get() + self.wrong.get())
        }
    }
}

impl Fold for Auc {
    fn fresh(&self) -> Self {
        Self::new(self.population)
    }

    fn add(&mut self, runs: &Runs) {
        let (above, here) = (runs.above, runs.totals());
        if !self.population.exact {
            let unit = self.population.totals.reciprocals();
            let (p, n) = (unit.positives, unit.negatives);
            let [right, wrong] = runs.sums(
                [],
                #[inline(always)]
                move |run, []| {
                    let ahead = above + run.middle();
                    [
                        (run.negatives() * n) * (ahead.positives * p),
                        (run.positives() * p) * (ahead.negatives * n),
                    ]
                },
            );
            self.right += right;
            self.wrong += wrong;
            return;
        }
        let integer = |count: f64| u128::from(count as u64);
        self.doubled_pairs += 2 * integer(above.positives) * integer(here.negatives);
        self.doubled_pairs += if here.positives * here.negatives < (1u64 << 51) as f64 {
            // Every partial sum is a whole number that a float holds.
            integer(runs.sum(|run| run.negatives() * (run.start.positives + run.end.positives)))
        } else {
            let pairs = |index| {
                let run = runs.run(index);
                integer(run.negatives())
                    * (integer(run.start.positives) + integer(run.end.positives))
            };
            (0..runs.len()).map(pairs).sum()
        };
    }

    fn append(&mut self, later: Self) {
        self.doubled_pairs += later.doubled_pairs;
        self.right += later.right;
        self.wrong += later.wrong;
    }
}
