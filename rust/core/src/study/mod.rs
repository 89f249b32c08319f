//! Rows kept whole, for what one model's runs cannot tell: groups, slices and paired differences.

mod assess;
mod by_id;

mod group_first;

mod paired;
mod placements;
mod reduction;
mod small_groups;
mod text_ids;

use std::convert::identity;
use std::ops::Range;

pub(crate) use assess::Assessment;
pub use assess::{Contrast, ModelOutcome, Outcome};
pub(crate) use placements::{Amount, Dealer, Identity, Placed, Route, with_placed};
pub(crate) use reduction::{Reduction, Sums};

use crate::base::{Context, Error, Result, Scale};
use crate::input::{Batch, Joined, Keys, Source};
use crate::metrics::{Detail, GroupAuc};
use crate::rows::{Census, Chunk, SpareIds, Table, Window, ingest};
use crate::store::{Blob, Store};

/// The columns that every batch must have.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Columns {
    pub models: usize,
    repeats: bool,
    /// Whether the keys are text.
    pub groups: Option<bool>,
    slices: bool,
}

pub struct Study {
    pub(crate) store: Store,
    /// One for each model.
    lower_is_positive: Vec<bool>,
    pub(crate) columns: Columns,
    census: Census,
    pub(crate) chunks: Vec<Chunk>,
    /// The ids of text keys and of ungrouped rows, once a question has needed them.
    ids: Option<(Vec<Blob>, SpareIds)>,
}

impl Study {
    pub fn new(store: Store, lower_is_positive: Vec<bool>) -> Self {
        Self {
            store,
            lower_is_positive,
            columns: Columns::default(),
            census: Census::new(0),
            chunks: Vec::new(),
            ids: None,
        }
    }

    pub fn records(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.records).sum()
    }

    /// A call that fails leaves the study as it was.
    pub fn update(&mut self, context: &Context, mut table: Table) -> Result<()> {
        let first = *table.models.first().ok_or(Error::Columns)?;
        let columns = Columns {
            models: table.models.len(),
            repeats: first.has_repeats(),
            groups: table.groups.map(|keys| matches!(keys, Keys::Text(_))),
            slices: table.slices.is_some(),
        };
        let is_first = self.columns == Columns::default();
        if columns.models != self.lower_is_positive.len() || !is_first && self.columns != columns {
            return Err(Error::Columns);
        }
        for (model, batch) in table.models.iter_mut().enumerate() {
            *batch = Batch { model, ..batch.directed(self.lower_is_positive[model]) };
        }
        let (chunks, census) =
            ingest(&self.store.context(context), &self.store, &table, 0..first.rows(), |_| Ok(()))?;
        self.census = if is_first { census } else { self.census.join(&census)? };
        self.columns = columns;
        self.chunks.extend(chunks);
        self.ids = None;
        Ok(())
    }

    fn ids(&mut self, context: &Context) -> Result<(Vec<Blob>, SpareIds)> {
        if let Some(ids) = &self.ids {
            return Ok(ids.clone());
        }
        let context = &self.store.context(context);
        let text_ids = self.text_ids(context, identity)?;
        let spare = SpareIds::among(context, &self.windows(&text_ids).collect::<Vec<_>>())?;
        Ok(self.ids.insert((text_ids, spare)).clone())
    }

    /// The outcome of all rows.
    pub fn whole(&mut self, context: &Context) -> Result<Outcome> {
        let (text_ids, spare) = self.ids(context)?;
        self.assessment(&self.scales(), &text_ids, spare, None)
            .outcome(&self.store.context(context))
    }

    /// The outcomes of these slice numbers. Asking for a few at a time bounds their memory.
    pub fn slices(&mut self, context: &Context, numbers: Range<usize>) -> Result<Vec<Outcome>> {
        let ((text_ids, spare), scales) = (self.ids(context)?, self.scales());
        let context = &self.store.context(context);
        // Threads share a large slice, and take the others one each.
        let records = |slice| {
            self.chunks
                .iter()
                .filter_map(|chunk| chunk.slice(slice))
                .map(|(records, _)| records.len())
                .sum::<usize>()
        };
        let share = self.records() / (4 * context.threads);
        let is_large = |&slice: &usize| records(slice) > share;
        let (large, small): (Vec<_>, Vec<_>) = numbers.partition(is_large);
        let assess = |context: &Context, slice| {
            Ok((slice, self.assessment(&scales, &text_ids, spare, Some(slice)).outcome(context)?))
        };
        let mut slices = context.map(small, |slice| assess(&context.one_thread(), slice))?;
        for slice in large {
            slices.push(assess(context, slice)?);
        }
        slices.sort_by_key(|&(slice, _)| slice);
        Ok(slices.into_iter().map(|(_, outcome)| outcome).collect())
    }

    pub(crate) fn scales(&self) -> Vec<Scale> {
        let models = self.census.scores.iter().zip(&self.lower_is_positive);
        models
            .map(|(mix, &lower_is_positive)| Scale {
                score_type: mix.or_default(),
                lower_is_positive,
            })
            .collect()
    }

    /// One blob for each chunk, or none if the keys are not text.
    pub(crate) fn text_ids(
        &self,
        context: &Context,
        narrow: impl Fn(u64) -> u64 + Sync,
    ) -> Result<Vec<Blob>> {
        let texts: Vec<_> = self.chunks.iter().filter_map(|chunk| chunk.text.as_ref()).collect();
        text_ids::text_ids(context, &self.store, &texts, narrow)
    }

    fn windows<'a>(&'a self, text_ids: &'a [Blob]) -> impl Iterator<Item = Window<'a>> {
        let whole =
            |(index, chunk)| Window { text_ids: text_ids.get(index), ..Window::whole(chunk) };
        self.chunks.iter().enumerate().map(whole)
    }

    pub(crate) fn assessment<'a>(
        &'a self,
        scales: &'a [Scale],
        text_ids: &'a [Blob],
        spare: SpareIds,
        slice: Option<usize>,
    ) -> Assessment<'a> {
        let mut rows = if slice.is_some() { 0 } else { self.census.rows };
        let windows = self.windows(text_ids).filter_map(|mut window| {
            if let Some(slice) = slice {
                let (records, slice_rows) = window.chunk.slice(slice)?;
                window.records = records;
                rows = rows.saturating_add(slice_rows);
            }
            (!window.records.is_empty()).then_some(window)
        });
        Assessment {
            store: &self.store,
            windows: Joined::new(windows.collect(), |window| window.records.len()),
            rows,
            scales,
            weighted: self.census.weighted,
            repeats: self.columns.repeats,
            spare,
            grouped: self.columns.groups.is_some(),
            detail: detail(slice),
        }
    }
}

pub(crate) fn detail(slice: Option<usize>) -> Detail {
    if slice.is_some() { Detail::COARSE } else { Detail::FINE }
}

pub fn group_auc(context: &Context, batch: Batch, groups: Keys) -> Result<GroupAuc> {
    let (scale, weighted, repeats) = (batch.scale, batch.weights.is_some(), batch.has_repeats());
    let by_group =
        |source: &dyn Source| group_first::group_auc(context, source, scale, weighted, repeats);
    if let Keys::Numbers(column) = groups
        && column.rows() == batch.rows()
        && let Some(figures) = by_group(&Batch { groups: Some(column), ..batch })?
    {
        return Ok(figures);
    }
    let mut study = Study::new(Store::unbounded(), vec![scale.lower_is_positive]);
    study.update(context, Table { groups: Some(groups), ..Table::of(batch) })?;
    let (scales, text_ids) = (study.scales(), study.text_ids(context, identity)?);
    let assessment = study.assessment(&scales, &text_ids, SpareIds::default(), None);
    if matches!(groups, Keys::Text(_))
        && let Some(figures) = by_group(&assessment.source(0))?
    {
        return Ok(figures);
    }
    assessment.group_auc(context)
}
