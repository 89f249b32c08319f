//! Gains and calibration tables need totals by bin of the score axis.

use serde::{Deserialize, Serialize};

use super::prefix_end;
use crate::base::{Counts, Population, Score, Sum};
use crate::engine::{Fold, MOST_RUNS, Runs};

#[derive(Clone, Serialize, Deserialize)]
pub enum BinRule {
    /// The bins have equal weight. A tie stays whole, in the bin where it starts, unless it is
    /// heavier than a bin: then it has one of its own.
    Equal(usize),
    /// Thresholds run from the most positive, and the first that flags a run gives its bin.
    Edges(std::sync::Arc<[Score]>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bin {
    /// The index rises from bin to bin. Under [`BinRule::Edges`], it counts the earlier edges.
    pub index: usize,
    /// These are the most and the least positive score.
    pub first: Score,
    pub last: Score,
    /// These are the weight of positives, that of negatives, and Σ weight · score.
    sums: [Sum; 3],
}

impl Bin {
    pub fn counts(&self) -> Counts {
        Counts { positives: self.sums[0].get(), negatives: self.sums[1].get() }
    }

    pub fn score_sum(&self) -> f64 {
        self.sums[2].get()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Bins {
    population: Population,
    rule: BinRule,
    /// Only the bins that hold anything are here, in order.
    pub bins: Vec<Bin>,
}

impl Bins {
    pub fn new(population: Population, rule: BinRule) -> Self {
        Self { population, rule, bins: Vec::new() }
    }

    fn bin_of(&self, runs: &Runs, index: usize) -> usize {
        match &self.rule {
            BinRule::Edges(edges) => {
                edges.partition_point(|&edge| !self.population.scale.flags(edge, runs.keys[index]))
            }
            &BinRule::Equal(count) => {
                let (run, total) = (runs.run(index), self.population.totals.total());
                let (before, own) =
                    ((runs.above + run.start).total(), run.positives() + run.negatives());
                let (start, is_heavy) = if self.population.exact {
                    let scaled = |weight: f64| u128::from(weight as u64) * count as u128;
                    let total = u128::from(total as u64);
                    ((scaled(before) / total) as usize, scaled(own) > total)
                } else {
                    let (tolerance, bins) = (self.population.tolerance(), count as f64);
                    let start = ((before / total + tolerance) * bins) as usize;
                    (start.min(count - 1), (own / total - 2.0 * tolerance) * bins > 1.0)
                };
                // A heavy tie ends in a later bin than it starts in, so this never falls.
                2 * start + usize::from(is_heavy)
            }
        }
    }

    fn push(&mut self, bin: Bin) {
        match self.bins.last_mut() {
            Some(last) if last.index >= bin.index => {
                last.last = bin.last;
                last.sums.iter_mut().zip(bin.sums).for_each(|(sum, more)| *sum += more);
            }
            _ => self.bins.push(bin),
        }
    }

    /// `scores` are the runs' scores as floats.
    pub fn add_scored(&mut self, runs: &Runs, scores: &[f64]) {
        let mut start = 0;
        while start < runs.len() {
            let index = self.bin_of(runs, start);
            let end = prefix_end(start + 1..runs.len(), |run| self.bin_of(runs, run) == index);
            let [score_sum] = runs.part(start..end).sums(
                [&scores[start..end]],
                #[inline(always)]
                |run, [score]| [(run.positives() + run.negatives()) * score],
            );
            let sums = [runs.tp[end] - runs.tp[start], runs.fp[end] - runs.fp[start], score_sum]
                .map(Sum::from);
            let score = |run: usize| self.population.scale.score(runs.keys[run]);
            self.push(Bin { index, first: score(start), last: score(end - 1), sums });
            start = end;
        }
    }
}

impl Fold for Bins {
    fn fresh(&self) -> Self {
        Self::new(self.population, self.rule.clone())
    }

    fn add(&mut self, runs: &Runs) {
        let scores = &mut [0.0; MOST_RUNS][..runs.len()];
        self.population.scale.floats(runs.keys, scores);
        self.add_scored(runs, scores);
    }

    fn append(&mut self, later: Self) {
        later.bins.into_iter().for_each(|bin| self.push(bin));
    }
}
