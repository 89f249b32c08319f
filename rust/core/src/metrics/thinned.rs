//! A curve for drawing has a few thousand points, within a known distance of the true one.
//!
//! A point is kept when it enters a new box of a grid that is even in both rates and geometric in
//! the flagged weight. The last keeps precision accurate where very little is flagged.

use serde::{Deserialize, Serialize};

use super::{Mark, prefix_end};
use crate::base::{Counts, Population};
use crate::engine::{Fold, Runs};

/// Shares of the weight under this fall in one box, which bounds the number of points.
const SMALLEST_SHARE: f64 = f64::EPSILON / 2.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Detail {
    rate_steps: u32,
    /// Each doubling of the flagged weight has 2^this steps.
    flagged_bits: u32,
}

impl Detail {
    pub const FINE: Self = Self { rate_steps: 1000, flagged_bits: 7 };
    pub const COARSE: Self = Self { rate_steps: 100, flagged_bits: 4 };
}

#[derive(Clone, Debug)]
pub struct ThinnedCurve {
    pub thresholds: Vec<f64>,
    pub tp: Vec<f64>,
    pub fp: Vec<f64>,
    /// No dropped point's TPR or FPR differs by more from that of the kept point before it.
    pub rate_error: f64,
    pub precision_error: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Thinning {
    population: Population,
    pub detail: Detail,
    points: Vec<(u64, Counts)>,
    last_key: Option<u64>,
    runs: u64,
}

impl Thinning {
    pub fn new(population: Population, detail: Detail) -> Self {
        Self { population, detail, points: Vec::new(), last_key: None, runs: 0 }
    }

    /// The curve goes from flagging nothing to flagging all, through the `marks`.
    pub fn finish(mut self, marks: &[Mark]) -> ThinnedCurve {
        let (scale, totals) = (self.population.scale, self.population.totals);
        let marked = marks.iter().filter_map(|mark| Some((mark.key?, mark.flagged)));
        for (key, flagged) in marked.chain(self.last_key.map(|key| (key, totals))) {
            match self.points.binary_search_by_key(&key, |point| point.0) {
                Ok(index) => self.points[index].1 = flagged,
                Err(index) => self.points.insert(index, (key, flagged)),
            }
        }
        let column = |first: f64, value: &dyn Fn(f64, &(u64, Counts)) -> f64| {
            let mut column = Vec::with_capacity(self.points.len() + 1);
            column.push(first);
            self.points
                .iter()
                .for_each(|point| column.push(value(column[column.len() - 1], point)));
            column
        };
        let thinned = if self.points.len() as u64 == self.runs { 0.0 } else { 1.0 };
        ThinnedCurve {
            thresholds: column(scale.beyond_all().to_f64(), &|_, point| scale.float(point.0)),
            // Rounded weights must not make a count fall, or pass its total.
            tp: column(0.0, &|before, point| self.population.clamp(point.1).positives.max(before)),
            fp: column(0.0, &|before, point| self.population.clamp(point.1).negatives.max(before)),
            rate_error: thinned / f64::from(self.detail.rate_steps),
            precision_error: thinned / f64::from(1 << self.detail.flagged_bits),
        }
    }
}

impl Fold for Thinning {
    fn fresh(&self) -> Self {
        Self::new(self.population, self.detail)
    }

    fn add(&mut self, runs: &Runs) {
        let totals = self.population.totals;
        // A share of 1 starts a box, however its weights were rounded.
        let slack = 1.0 + self.population.tolerance();
        let (unit, total_unit) = (totals.reciprocals(), slack / totals.total());
        let steps = slack * f64::from(self.detail.rate_steps);
        // The index never falls, and it stays the same only while all three coordinates do.
        let grid_index = |flagged: Counts| {
            let share = flagged.total() * total_unit;
            let level = if share > 0.0 {
                share.max(SMALLEST_SHARE).to_bits() >> (52 - self.detail.flagged_bits)
            } else {
                0
            };
            level as i64
                + (flagged.positives * unit.positives * steps) as i64
                + (flagged.negatives * unit.negatives * steps) as i64
        };
        let (mut current, mut next) = (grid_index(runs.above), 0);
        loop {
            let index =
                prefix_end(next..runs.len(), |index| grid_index(runs.flagged(index)) == current);
            if index == runs.len() {
                break;
            }
            self.points.push((runs.keys[index], runs.flagged(index)));
            (current, next) = (grid_index(runs.flagged(index)), index + 1);
        }
        self.last_key = runs.keys.last().copied();
        self.runs += runs.len() as u64;
    }

    fn append(&mut self, later: Self) {
        self.points.extend(later.points);
        self.last_key = later.last_key.or(self.last_key);
        self.runs += later.runs;
    }
}
