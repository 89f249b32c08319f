//! All models on one set of records: the whole study, or one slice of it.

use super::paired;
use super::placements::{Amount, Dealer, Placed, Route, with_placed};
use super::reduction::{Reduction, Role, Sums, reduce_groups};
use crate::base::{Context, Counts, Population, Result, RunningCounts, Scale, Share};
use crate::engine::{Both, Fold, Load, partition, sweep};
use crate::input::{Block, Joined, Source, Wanted};
use crate::metrics::{Clustering, Detail, GroupAuc, Summary, SummaryFold};
use crate::oneshot::summarize_source;
use crate::rows::{ChunkSource, Ids, SpareIds, Window};
use crate::simd::Word;
use crate::store::{Buckets, Store};

#[derive(Clone, Debug)]
pub struct ModelOutcome {
    pub summary: Summary,
    pub groups: Option<(GroupAuc, Clustering)>,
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
    /// Adds the next model, given the sums over all its placements. `ungrouped` are those of the
    /// `observations` that have no group.
    pub(crate) fn push(
        &mut self,
        summary: Summary,
        observations: Counts,
        ungrouped: Counts,
        sums: &Sums,
    ) {
        if !self.models.is_empty() {
            self.contrasts.push(match &sums.groups {
                Some([_, difference]) => Contrast::new(
                    difference.clustering(ungrouped).auc_variance,
                    difference.group_auc_variance(),
                ),
                None => Contrast::new(paired::variance(sums.squares.get(), observations), f64::NAN),
            });
        }
        let groups =
            sums.groups.as_ref().map(|[own, _]| (own.group_auc(), own.clustering(ungrouped)));
        self.models.push(ModelOutcome { summary, groups });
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
    pub spare: SpareIds,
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
        let mut reduction = Reduction::new(self.store, self.scales.len(), self.spare);
        let ungrouped = self.ungrouped(context)?;
        for (model, scale) in self.scales.iter().enumerate() {
            with_placed!(scale.score_type, self.has_amounts(), K, A => self.assess::<K, A>(context, model, ungrouped, &mut reduction, &mut outcome))?;
        }
        Ok(outcome)
    }

    /// The first model's group AUC, and nothing else.
    pub fn group_auc(&self, context: &Context) -> Result<GroupAuc> {
        let route = self.route(context);
        with_placed!(self.scales[0].score_type, self.has_amounts(), K, A => {
            let swept = self.place::<K, A, _>(context, 0, route, |_| ())?;
            let reduced = reduce_groups(context, &swept.placed, route.buckets(), swept.population, self.spare, 0.0, &Role::Alone)?;
            Ok(reduced.own.group_auc())
        })
    }

    /// How many observations of each class have no group.
    pub(crate) fn ungrouped(&self, context: &Context) -> Result<Counts> {
        if self.spare == SpareIds::default() {
            return Ok(Counts::default());
        }
        let parts = context.map(context.stripes(self.windows.rows()), |records| {
            let mut block = Block::new(Wanted { ids: true, ..Wanted::default() });
            let mut found = Counts::default();
            self.source(0).read(records, &mut block, &mut |block| {
                for (record, (&id, &class)) in block.ids.iter().zip(&*block.positive).enumerate() {
                    let repeats = block.repeats.get(record).copied().unwrap_or(1.0);
                    found = found
                        + Counts::of(class == 1, repeats * f64::from(self.spare.contains(id)));
                }
                context.check()
            })?;
            Ok(found)
        })?;
        Ok(RunningCounts::total(parts))
    }

    pub(crate) fn has_amounts(&self) -> bool {
        self.weighted || self.repeats
    }

    pub(crate) fn source(&self, model: usize) -> ChunkSource<'_> {
        let ids = if self.grouped { Ids::Group(self.spare) } else { Ids::Position };
        ChunkSource {
            windows: &self.windows,
            model,
            score_type: self.scales[model].score_type,
            ids,
        }
    }

    fn route(&self, context: &Context) -> Route {
        if self.grouped {
            Route::hashed(context, self.windows.rows())
        } else {
            Route::consecutive(context, self.windows.rows())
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
        let half = &context.share(Share::BY_SCORE);
        let (source, scale) = (self.source(model), self.scales[model]);
        let partition =
            partition(half, &source, scale.score_type, Load::for_placements(self.has_amounts()))?;
        let population = Population { scale, totals: partition.totals, exact: !self.weighted };
        let sinks = Both(
            fold(population),
            Dealer::new(
                context.share(Share::BY_ID),
                source.rows(),
                partition.totals,
                route,
                self.spare,
            ),
        );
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
        ungrouped: Counts,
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
        outcome.push(summary, observations, ungrouped, &sums);
        Ok(())
    }
}
