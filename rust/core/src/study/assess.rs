//! All models on one set of records: the whole study, or one slice of it.

use super::groups::{self, GroupAuc, GroupSums, Role};
use super::paired;
use super::placements::{Amount, Dealer, Placed, Route, with_placed};
use super::reduction::{Reduction, Sums};
use crate::context::Context;
use crate::error::Result;
use crate::input::{Joined, Source};
use crate::key::{Scale, Word};
use crate::metrics::{Detail, Population, Summary, SummaryFold};
use crate::partition::{Load, partition};
use crate::ranges::sweep;
use crate::rows::{ChunkSource, Ids, Window};
use crate::runs::{Both, Fold};
use crate::scalar::summarize_source;
use crate::store::{Buckets, Store};
use crate::sum::Counts;

#[derive(Clone, Debug)]
pub struct ModelOutcome {
    /// Its variance is clustered where there are groups.
    pub summary: Summary,
    pub groups: Option<GroupAuc>,
}

/// The variances of a later model's differences from the first.
#[derive(Clone, Copy, Debug)]
pub struct Contrast {
    pub auc_variance: f64,
    /// NaN without groups.
    pub group_auc_variance: f64,
}

impl Contrast {
    pub(crate) fn new(auc_variance: f64, group_auc_variance: f64) -> Self {
        // Models that order the rows alike differ only in how their weights were rounded.
        let denoised = |variance: f64| if variance < 1e-28 { 0.0 } else { variance };
        Self {
            auc_variance: denoised(auc_variance),
            group_auc_variance: denoised(group_auc_variance),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub models: Vec<ModelOutcome>,
    pub contrasts: Vec<Contrast>,
}

impl Outcome {
    /// Adds the next model, given the sums over all its placements.
    pub(super) fn push(&mut self, mut summary: Summary, observations: Counts, sums: &Sums) {
        if !self.models.is_empty() {
            self.contrasts.push(match &sums.groups {
                Some([_, difference]) => {
                    Contrast::new(difference.clustered_variance(), difference.group_auc_variance())
                }
                None => Contrast::new(paired::variance(sums.squares.get(), observations), f64::NAN),
            });
        }
        let own = sums.groups.as_ref().map(|[own, _]| own);
        summary.auc_variance = own.map_or(summary.auc_variance, GroupSums::clustered_variance);
        self.models.push(ModelOutcome { summary, groups: own.map(GroupSums::group_auc) });
    }
}

pub struct Assessment<'a> {
    pub store: &'a Store,
    pub windows: Joined<Window<'a>>,
    pub rows: u64,
    pub scales: &'a [Scale],
    pub weighted: bool,
    pub repeats: bool,
    pub grouped: bool,
    pub detail: Detail,
}

struct Swept<K, A, F> {
    fold: F,
    placed: Buckets<Placed<K, A>>,
    population: Population,
    observations: Counts,
}

impl Assessment<'_> {
    pub fn outcome(&self, context: &Context) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        if let ([scale], false) = (self.scales, self.grouped) {
            let load = Load::for_summary(self.weighted, self.repeats);
            let summary =
                summarize_source(context, &self.source(0), *scale, load, self.rows, self.detail)?;
            outcome.models.push(ModelOutcome { summary, groups: None });
            return Ok(outcome);
        }
        let mut reduction = Reduction::new(self.store, self.scales.len());
        for (model, scale) in self.scales.iter().enumerate() {
            with_placed!(scale.score_type, self.has_amounts(), K, A => self.assess::<K, A>(context, model, &mut reduction, &mut outcome))?;
        }
        Ok(outcome)
    }

    /// The first model's group AUC, and nothing else.
    pub fn group_auc(&self, context: &Context) -> Result<GroupAuc> {
        let route = self.route(context);
        with_placed!(self.scales[0].score_type, self.has_amounts(), K, A => {
            let swept = self.place::<K, A, _>(context, 0, route, |_| ())?;
            let reduced = groups::reduce(context, &swept.placed, route.buckets(), swept.population, 0.0, &Role::Alone)?;
            Ok(reduced.own.group_auc())
        })
    }

    pub(super) fn has_amounts(&self) -> bool {
        self.weighted || self.repeats
    }

    pub(super) fn source(&self, model: usize) -> ChunkSource<'_> {
        let ids = if self.grouped { Ids::Group } else { Ids::Position };
        ChunkSource {
            windows: &self.windows,
            model,
            score_type: self.scales[model].score_type,
            ids,
        }
    }

    fn route(&self, context: &Context) -> Route {
        let half = &context.with_room(context.room / 2);
        if self.grouped {
            Route::hashed(half, self.windows.rows())
        } else {
            Route::consecutive(half, self.windows.rows())
        }
    }

    /// Half of the room is for the records by score, and half for them by id.
    fn place<K: Word, A: Amount, F: Fold>(
        &self,
        context: &Context,
        model: usize,
        route: Route,
        fold: impl FnOnce(Population) -> F,
    ) -> Result<Swept<K, A, F>> {
        let half = &context.with_room(context.room / 2);
        let (source, scale) = (self.source(model), self.scales[model]);
        let partition =
            partition(half, &source, scale.score_type, Load::for_placements(self.has_amounts()))?;
        let population = Population { scale, totals: partition.totals, exact: !self.weighted };
        let sinks =
            Both(fold(population), Dealer::new(*half, source.rows(), partition.totals, route));
        let Both(fold, dealer) = sweep(half, &*partition.ranges, Counts::default(), sinks)?;
        Ok(Swept {
            fold,
            placed: dealer.finish()?,
            population,
            observations: partition.observations.unwrap_or(partition.totals),
        })
    }

    fn assess<K: Word, A: Amount>(
        &self,
        context: &Context,
        model: usize,
        reduction: &mut Reduction,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let route = self.route(context);
        let Swept { fold, placed, population, observations } =
            self.place::<K, A, _>(context, model, route, |population| {
                SummaryFold::new(population, self.detail)
            })?;
        let summary = fold.finish(self.rows, observations);
        let sums = reduction.reduce(
            context,
            &placed,
            route,
            self.windows.rows(),
            population,
            summary.auc,
        )?;
        outcome.push(summary, observations, &sums);
        Ok(())
    }
}
