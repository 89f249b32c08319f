//! All models on one set of records: the whole study, or one slice of it.

use super::groups::{self, GroupAuc, Role};
use super::placements::{Amount, Dealer, Placed, Route};
use super::{group_first, paired};
use crate::context::Context;
use crate::error::Result;
use crate::input::{Joined, Source};
use crate::key::{Scale, Word, with_word};
use crate::metrics::{Detail, Population, Summary, SummaryFold};
use crate::partition::{Load, partition};
use crate::ranges::sweep;
use crate::record::Tagged;
use crate::rows::{ChunkSource, Ids, Window};
use crate::runs::{Both, Fold};
use crate::scalar::summarize_source;
use crate::store::{Blob, Buckets, Store};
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

/// What is kept of the first model for the later ones.
#[derive(Default)]
struct Baseline {
    groups: groups::Baseline,
    records: Vec<Blob>,
}

struct Swept<K, A, F> {
    fold: F,
    placed: Buckets<Placed<K, A>>,
    population: Population,
    observations: Counts,
}

/// Evaluates the expression with the key and amount types of a model's placed records.
macro_rules! with_placed {
    ($assessment:expr, $model:expr, $word:ident, $amount:ident => $body:expr) => {
        with_word!($assessment.scales[$model].score_type, $word => if $assessment.weighted || $assessment.repeats {
            type $amount = f64;
            $body
        } else {
            type $amount = ();
            $body
        })
    };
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
        let mut baseline = Baseline::default();
        for model in 0..self.scales.len() {
            with_placed!(self, model, K, A => self.assess::<K, A>(context, model, &mut baseline, &mut outcome))?;
        }
        Ok(outcome)
    }

    /// The first model's group AUC, and nothing else.
    pub fn group_auc(&self, context: &Context, totals: Counts) -> Result<GroupAuc> {
        let population = Population { scale: self.scales[0], totals, exact: !self.weighted };
        let quick = with_placed!(self, 0, K, A => group_first::group_auc::<K, Tagged<A>>(context, &self.source(0), population))?;
        if let Some(group_auc) = quick {
            return Ok(group_auc);
        }
        let route = self.route(context);
        with_placed!(self, 0, K, A => {
            let swept = self.place::<K, A, _>(context, 0, route, |_| ())?;
            let reduced = groups::reduce(context, &swept.placed, route.buckets(), swept.population, 0.0, &Role::Alone)?;
            Ok(reduced.own.group_auc())
        })
    }

    fn source(&self, model: usize) -> ChunkSource<'_> {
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
        let partition = partition(
            half,
            &source,
            scale.score_type,
            if size_of::<A>() == 0 { Load::Id } else { Load::Everything },
        )?;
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
        baseline: &mut Baseline,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let route = self.route(context);
        let Swept { fold, placed, population, observations } =
            self.place::<K, A, _>(context, model, route, |population| {
                SummaryFold::new(population, self.detail)
            })?;
        let (mut summary, mut group_auc) = (fold.finish(self.rows, observations), None);
        let context = &context.with_room(context.room.saturating_sub(placed.bytes_in_memory()));
        match route {
            Route::Hashed { buckets } => {
                let role = match model {
                    0 if self.scales.len() == 1 => Role::Alone,
                    0 => Role::Baseline(self.store),
                    _ => Role::Challenger(&baseline.groups),
                };
                let reduced =
                    groups::reduce(context, &placed, buckets, population, summary.auc, &role)?;
                (summary.auc_variance, group_auc) =
                    (reduced.own.clustered_variance(), Some(reduced.own.group_auc()));
                if model == 0 {
                    baseline.groups = reduced.outcomes;
                } else {
                    outcome.contrasts.push(Contrast::new(
                        reduced.difference.clustered_variance(),
                        reduced.difference.group_auc_variance(),
                    ));
                }
            }
            Route::Consecutive { bits, .. } if model == 0 => {
                baseline.records = paired::keep_baseline(
                    context,
                    self.store,
                    &placed,
                    self.windows.rows(),
                    bits,
                    summary.auc,
                )?;
            }
            Route::Consecutive { bits, .. } => {
                let squares = paired::squared_differences(
                    context,
                    &baseline.records,
                    &placed,
                    bits,
                    summary.auc,
                    population.totals,
                )?;
                outcome
                    .contrasts
                    .push(Contrast::new(paired::variance(squares, observations), f64::NAN));
            }
        }
        outcome.models.push(ModelOutcome { summary, groups: group_auc });
        Ok(())
    }
}
