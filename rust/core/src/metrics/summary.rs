//! One pass over the runs gives every figure of a report.

use serde::{Deserialize, Serialize};

use super::condensed::{MOST_JOINED, condensed};
use super::losses::LossSums;
use super::precision::PrecisionRecall;
use super::thinned::Thinning;
use super::variance::AucVariance;
use super::{
    Auc, Best, Bin, BinRule, Bins, Detail, Evidence, Goal, Ks, Losses, Mark, ThinnedCurve,
};
use crate::base::{Population, Totals};
use crate::engine::{Fold, MOST_RUNS, Runs};
use crate::simd::Aligned;

/// A figure that is undefined is NaN.
#[derive(Clone, Debug)]
pub struct Summary {
    pub rows: u64,
    pub population: Population,
    pub auc: f64,
    pub evidence: Evidence,
    pub average_precision: f64,
    pub pr_auc: f64,
    pub break_even: f64,
    /// KS is negative where the widest gap has FPR above TPR.
    pub ks: f64,
    pub ks_mark: Mark,
    pub f1_mark: Mark,
    pub losses: Option<Losses>,
    /// The scores outside [0, 1] weigh this much, where higher is positive.
    pub improbable: f64,
    pub deciles: Vec<Bin>,
    pub curve: ThinnedCurve,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SummaryFold {
    population: Population,
    auc: Auc,
    variance: AucVariance,
    precision: PrecisionRecall,
    ks: Ks,
    f1: Best,
    losses: LossSums,
    deciles: Bins,
    curve: Thinning,
}

impl SummaryFold {
    pub fn new(population: Population, detail: Detail) -> Self {
        let totals = population.totals;
        Self {
            population,
            auc: Auc::new(population),
            variance: AucVariance::new(totals),
            precision: PrecisionRecall::new(totals.positives),
            ks: Ks::new(population),
            f1: Best::new(population, Goal::F1, None),
            losses: LossSums::new(totals, population.scale.lower_is_positive),
            deciles: Bins::new(population, BinRule::Equal(10)),
            curve: Thinning::new(population, detail),
        }
    }

    pub fn auc(&self) -> &Auc {
        &self.auc
    }

    pub fn finish(self, totals: &Totals) -> Summary {
        let auc = self.auc.value();
        let (ks, ks_mark) = self.ks.value();
        let f1_mark = self.f1.mark().expect("flagging nothing is always a candidate");
        Summary {
            rows: totals.rows,
            population: self.population,
            auc,
            evidence: self.variance.value(auc, totals.observations, self.population.exact),
            average_precision: self.precision.average.value(),
            pr_auc: self.precision.trapezoid_area(),
            break_even: self.precision.break_even(),
            ks,
            ks_mark,
            f1_mark,
            losses: self.losses.value(),
            improbable: self.losses.improbable.get(),
            deciles: self.deciles.bins,
            curve: self.curve.finish(&[ks_mark, f1_mark]),
        }
    }
}

impl Fold for SummaryFold {
    fn fresh(&self) -> Self {
        Self::new(self.population, self.curve.detail)
    }

    fn add(&mut self, runs: &Runs) {
        let (scale, scores) = (self.population.scale, &mut Aligned([0.0; MOST_RUNS])[..runs.len()]);
        scale.floats(runs.keys, scores);
        condensed(runs, |joined| {
            self.auc.add(joined);
            self.variance.add(if runs.norms.is_some() { runs } else { joined });
            self.precision.add(joined);
            if joined.len() == runs.len() {
                return self.losses.add((runs, scores), (runs, scores));
            }
            let joined_scores = &mut [0.0; MOST_JOINED][..joined.len()];
            scale.floats(joined.keys, joined_scores);
            self.losses.add((runs, scores), (joined, joined_scores));
        });
        self.ks.add(runs);
        self.f1.add(runs);
        self.curve.add(runs);
        self.deciles.add_scored(runs, scores);
    }

    fn append(&mut self, later: Self) {
        self.auc.append(later.auc);
        self.variance.append(later.variance);
        self.precision.append(later.precision);
        self.ks.append(later.ks);
        self.f1.append(later.f1);
        self.curve.append(later.curve);
        self.losses.append(later.losses);
        self.deciles.append(later.deciles);
    }
}
