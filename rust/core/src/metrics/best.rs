//! Branch and bound finds the best threshold for a goal.
//!
//! Both counts only rise along the runs, so one corner bounds what a whole stretch can reach,
//! and all but the stretches near the optimum are dismissed with a single comparison.

use std::cmp::Ordering;

use ethnum::I256;
use serde::{Deserialize, Serialize};

use crate::base::{Counts, Population, Score};
use crate::engine::{Fold, Runs};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    /// This maximizes TPR − FPR.
    Youden,
    /// This maximizes FPR − TPR.
    ReverseYouden,
    F1,
    TopLeft,
    Cost {
        false_positive: f64,
        false_negative: f64,
    },
    Precision,
    Recall,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Constraints {
    pub min_precision: Option<f64>,
    pub min_recall: Option<f64>,
    pub max_fpr: Option<f64>,
    /// This limit is a share of all the weight.
    pub max_flagged: Option<f64>,
}

/// A mark is a threshold with what it flags.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub threshold: Score,
    pub flagged: Counts,
    /// `None` flags nothing.
    pub(super) key: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Candidate {
    /// `None` flags nothing, and so comes before every key.
    key: Option<u64>,
    flagged: Counts,
    /// The merit is the goal's value, rounded. Higher is better.
    merit: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Best {
    population: Population,
    unit: Counts,
    goal: Goal,
    constraints: Option<Constraints>,
    best: Option<Candidate>,
}

impl Goal {
    /// Only the ratio of the costs matters. Scaling by a power of two keeps it, and keeps the
    /// total cost finite.
    pub fn cost(false_positive: f64, false_negative: f64) -> Self {
        let larger = false_positive.max(false_negative).max(f64::MIN_POSITIVE);
        let scale = f64::from_bits(larger.to_bits() & f64::INFINITY.to_bits());
        Self::Cost {
            false_positive: false_positive / scale,
            false_negative: false_negative / scale,
        }
    }
}

impl Best {
    pub fn new(population: Population, goal: Goal, constraints: Option<Constraints>) -> Self {
        let mut best = Self {
            population,
            unit: population.totals.reciprocals(),
            goal,
            constraints,
            best: None,
        };
        if goal != Goal::Precision {
            best.offer(None, Counts::default());
        }
        best
    }

    pub fn mark(&self) -> Option<Mark> {
        let scale = self.population.scale;
        self.best.map(|Candidate { key, flagged, .. }| Mark {
            threshold: key.map_or(scale.beyond_all(), |key| scale.score(key)),
            flagged: self.population.clamp(flagged),
            key,
        })
    }

    #[inline(always)]
    fn merit(&self, flagged: Counts) -> f64 {
        let Counts { positives: tp, negatives: fp } = flagged;
        let positives = self.population.totals.positives;
        let (tpr, fpr) = (tp * self.unit.positives, fp * self.unit.negatives);
        match self.goal {
            Goal::Youden => tpr - fpr,
            Goal::ReverseYouden => fpr - tpr,
            Goal::F1 if tp == 0.0 => 0.0,
            Goal::F1 => 2.0 * tp / (tp + fp + positives),
            Goal::TopLeft => -fpr.hypot(1.0 - tpr),
            Goal::Cost { false_positive, false_negative } => {
                -(false_positive * fp + false_negative * (positives - tp))
            }
            Goal::Precision => tp / (tp + fp),
            Goal::Recall => tpr,
        }
    }

    /// Merits closer than this may be equal but for rounding.
    #[inline(always)]
    fn slack(&self, merit: f64) -> f64 {
        let tolerance = self.population.tolerance();
        match self.goal {
            Goal::Cost { false_negative, .. } => {
                merit.abs() * (tolerance + 2.0 * f64::EPSILON)
                    + tolerance * false_negative * self.population.totals.positives
            }
            Goal::F1 | Goal::Precision => merit * (tolerance + 8.0 * f64::EPSILON),
            _ => tolerance + 8.0 * f64::EPSILON,
        }
    }

    /// The goal's value is this fraction of integers, up to a constant factor.
    fn exact_merit(&self, flagged: Counts) -> (I256, I256) {
        let totals = self.population.totals;
        let [tp, fp, p, n] =
            [flagged.positives, flagged.negatives, totals.positives, totals.negatives]
                .map(|count| I256::from(count as u64));
        match self.goal {
            Goal::Youden => (tp * n - fp * p, I256::ONE),
            Goal::ReverseYouden => (fp * p - tp * n, I256::ONE),
            Goal::F1 => (tp, (tp + fp + p).max(I256::ONE)),
            Goal::TopLeft => (-(fp * p).pow(2) - ((p - tp) * n).pow(2), I256::ONE),
            Goal::Precision => (tp, tp + fp),
            Goal::Recall => (tp, I256::ONE),
            // Costs such as 0.1 are themselves rounded, so near-equal totals count as equal.
            Goal::Cost { .. } => (I256::ZERO, I256::ONE),
        }
    }

    /// This tells whether a point with these counts, at a key from `first` to `last`, would win.
    #[inline(always)]
    fn improves(&self, flagged: Counts, first: Option<u64>, last: Option<u64>) -> bool {
        let Some(best) = self.best else { return true };
        let lead = self.merit(flagged) - best.merit;
        if lead.abs() > self.slack(best.merit) {
            lead > 0.0
        } else {
            self.wins_close_call(flagged, first, last, best)
        }
    }

    #[inline(never)]
    fn wins_close_call(
        &self,
        flagged: Counts,
        first: Option<u64>,
        last: Option<u64>,
        best: Candidate,
    ) -> bool {
        let order = if self.population.exact && flagged != best.flagged {
            let ((a, b), (c, d)) = (self.exact_merit(flagged), self.exact_merit(best.flagged));
            (a * d).cmp(&(c * b))
        } else {
            Ordering::Equal
        };
        match order {
            // Of equals, the one that flags less wins, except that precision takes more recall.
            Ordering::Equal if self.goal == Goal::Precision && flagged.positives > 0.0 => {
                last > best.key
            }
            Ordering::Equal => first < best.key,
            order => order.is_gt(),
        }
    }

    /// This tells whether any point from `least` to `most` flagged could meet the constraints.
    #[inline(always)]
    fn allows(&self, least: Counts, most: Counts) -> bool {
        let Some(limits) = &self.constraints else { return true };
        let (totals, tolerance) = (self.population.totals, self.population.tolerance());
        let at_least = |limit: Option<f64>, value: f64| {
            limit.is_none_or(|limit| value * (1.0 + tolerance) >= limit - rounding(limit))
        };
        let at_most = |limit: Option<f64>, value: f64| {
            limit.is_none_or(|limit| value * (1.0 - tolerance) <= limit + rounding(limit))
        };
        at_least(limits.min_precision, most.positives / (most.positives + least.negatives))
            && at_least(limits.min_recall, most.positives / totals.positives)
            && at_most(limits.max_fpr, least.negatives / totals.negatives)
            && at_most(limits.max_flagged, least.total() / totals.total())
    }

    fn offer(&mut self, key: Option<u64>, flagged: Counts) {
        if self.allows(flagged, flagged) && self.improves(flagged, key, key) {
            self.best = Some(Candidate { key, flagged, merit: self.merit(flagged) });
        }
    }

    fn search(&mut self, runs: &Runs, first: usize, last: usize) {
        let (least, most) = (runs.flagged(first), runs.flagged(last));
        let corner = match self.goal {
            Goal::ReverseYouden => Counts { positives: least.positives, negatives: most.negatives },
            _ => Counts { positives: most.positives, negatives: least.negatives },
        };
        if !self.allows(least, most)
            || !self.improves(corner, Some(runs.keys[first]), Some(runs.keys[last]))
        {
            return;
        }
        // Taking the far end first dismisses most of a rising stretch.
        self.offer(Some(runs.keys[last]), most);
        if first < last {
            let middle = first.midpoint(last - 1);
            if middle + 1 < last {
                self.search(runs, middle + 1, last - 1);
            }
            self.search(runs, first, middle);
        }
    }
}

/// A limit that was worked out, such as `1 - 0.9`, may lie this far from the one that was meant.
/// The limits 0 and 1 stay strict.
#[inline(always)]
fn rounding(limit: f64) -> f64 {
    (2.0 * f64::EPSILON).min(1e-3 * limit.min(1.0 - limit))
}

impl Fold for Best {
    fn fresh(&self) -> Self {
        self.clone()
    }

    fn add(&mut self, runs: &Runs) {
        self.search(runs, 0, runs.len() - 1);
    }

    fn append(&mut self, later: Self) {
        if let Some(candidate) = later.best {
            self.offer(candidate.key, candidate.flagged);
        }
    }
}

/// KS is the widest gap between TPR and FPR, whichever is higher.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ks([Best; 2]);

impl Ks {
    pub fn new(population: Population) -> Self {
        Self([Goal::Youden, Goal::ReverseYouden].map(|goal| Best::new(population, goal, None)))
    }

    /// The value is TPR − FPR at the widest gap, and the mark is where that lies.
    pub fn value(&self) -> (f64, Mark) {
        let population = self.0[0].population;
        let totals = population.totals;
        let [(ahead, forward), (behind, reverse)] = self.0.each_ref().map(|side| {
            let mark = side.mark().expect("flagging nothing is always a candidate");
            let gap = if population.exact {
                side.exact_merit(mark.flagged).0.as_i128() as f64
                    / (totals.positives as u128 * totals.negatives as u128) as f64
            } else {
                let (tpr, fpr) = (
                    mark.flagged.positives / totals.positives,
                    mark.flagged.negatives / totals.negatives,
                );
                (tpr - fpr).abs()
            };
            (gap, mark)
        });
        let tied = (ahead - behind).abs() <= population.tolerance();
        if tied && reverse.key < forward.key || !tied && behind > ahead {
            (-behind, reverse)
        } else {
            (ahead, forward)
        }
    }
}

impl Fold for Ks {
    fn fresh(&self) -> Self {
        self.clone()
    }

    fn add(&mut self, runs: &Runs) {
        self.0.iter_mut().for_each(|side| side.add(runs));
    }

    fn append(&mut self, later: Self) {
        self.0.iter_mut().zip(later.0).for_each(|(side, later)| side.append(later));
    }
}
