//! An assessment runs all models on one set of records: all of a study's, or one slice's.

use super::paired;
use super::placements::{Amount, Placements, place, with_placed};
use super::reduction::{Reduction, Sums};
use super::route::Route;
use crate::base::{Context, Counts, Population, Result, RunningCounts, Totals};
use crate::engine::Fold;
use crate::input::{Block, Joined, Source, Wanted};
use crate::metrics::{Clustering, Detail, GroupAuc, Summary, SummaryFold};
use crate::oneshot::summarize_source;
use crate::rows::{ChunkSource, SpareIds, Window};
use crate::simd::Word;
use crate::store::Store;

#[derive(Clone, Debug)]
pub struct ModelOutcome {
    pub summary: Summary,
    pub groups: Option<(GroupAuc, Clustering)>,
}

/// A later model's differences from the first have these variances.
#[derive(Clone, Copy, Debug)]
pub struct Contrast {
    pub auc_variance: f64,
    /// This is NaN without groups.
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
    /// This adds the next model, given the sums over all its placements.
    pub(crate) fn push(&mut self, summary: Summary, totals: &Totals, sums: &Sums) {
        let Totals { observations, ungrouped, .. } = *totals;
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
    /// Each model has its totals, whose weight is not yet that of these records.
    pub models: Vec<Totals>,
    pub grouped: bool,
    pub spare: SpareIds,
    pub detail: Detail,
}

impl Assessment<'_> {
    pub fn outcome(&self, context: &Context) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        if let (&[known], false) = (&self.models[..], self.grouped) {
            let summary = summarize_source(context, &self.source(0), known, self.detail)?;
            outcome.push(summary, &known, &Sums::default());
            return Ok(outcome);
        }
        let mut reduction = Reduction::new(self.store, self.models.len());
        let ungrouped = self.ungrouped(context)?;
        let fold = |population| SummaryFold::new(population, self.detail);
        for (model, known) in self.models.iter().enumerate() {
            with_placed!(known, K, A => {
                let (fold, placed) = self.place::<K, A, _>(context, model, fold)?;
                let summary = fold.finish(&placed.totals);
                let sums = reduction.reduce(context, &placed, summary.auc)?;
                outcome.push(summary, &Totals { ungrouped, ..placed.totals }, &sums);
            });
        }
        Ok(outcome)
    }

    /// Only the first model's group AUC is computed.
    pub fn group_auc(&self, context: &Context) -> Result<GroupAuc> {
        let sums = with_placed!(self.models[0], K, A => {
            let ((), placed) = self.place::<K, A, _>(context, 0, |_| ())?;
            Reduction::new(self.store, 1).reduce(context, &placed, 0.0)?
        });
        Ok(sums.groups.expect("the records have groups")[0].group_auc())
    }

    /// This many observations of each class have no group.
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

    pub(crate) fn source(&self, model: usize) -> ChunkSource<'_> {
        let spare = self.grouped.then_some(self.spare);
        let score_type = self.models[model].scale().score_type;
        ChunkSource { windows: &self.windows, model, score_type, spare }
    }

    fn place<K: Word, A: Amount, F: Fold>(
        &self,
        context: &Context,
        model: usize,
        fold: impl FnOnce(Population) -> F,
    ) -> Result<(F, Placements<K, A>)> {
        let route = Route::local(context, self.windows.rows(), self.grouped);
        place(context, &self.source(model), self.models[model], None, route, self.spare, fold)
    }
}
