//! A study keeps its rows, since runs cannot tell of groups, slices or paired differences.

mod assess;
mod by_id;
mod group_first;
mod paired;
mod placements;
mod reduction;
mod route;
mod small_groups;
mod text_ids;

use std::convert::identity;
use std::ops::Range;

pub(crate) use assess::Assessment;
pub use assess::{Contrast, ModelOutcome, Outcome};
pub(crate) use placements::{Amount, Placed, Placements, place, with_placed};
pub(crate) use reduction::{Reduction, Sums};
pub(crate) use route::{IdKind, Route};

use crate::base::{Context, Error, Result, Totals};
use crate::input::{Batch, Joined, Keys, Source};
use crate::metrics::{Detail, GroupAuc};
use crate::rows::{Chunk, KeyedBatch, SpareIds, Window, ingest};
use crate::store::{Blob, Store};

/// Every batch must have the same columns.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Columns {
    repeats: bool,
    /// The flag tells whether the keys are text.
    groups: Option<bool>,
    slices: bool,
}

pub struct Study {
    pub(crate) store: Store,
    /// Each model has its direction.
    lower_is_positive: Vec<bool>,
    columns: Columns,
    /// Each model has its totals, once there has been a batch.
    models: Vec<Totals>,
    pub(crate) chunks: Vec<Chunk>,
    /// Text keys and ungrouped rows keep their ids here, once a question has needed them.
    ids: Option<(Vec<Blob>, SpareIds)>,
}

impl Study {
    pub fn new(store: Store, lower_is_positive: Vec<bool>) -> Self {
        Self {
            store,
            lower_is_positive,
            columns: Columns::default(),
            models: Vec::new(),
            chunks: Vec::new(),
            ids: None,
        }
    }

    pub fn records(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.records).sum()
    }

    /// A call that fails leaves the study as it was.
    pub fn update(&mut self, context: &Context, mut keyed: KeyedBatch) -> Result<()> {
        let first = *keyed.models.first().ok_or(Error::Columns)?;
        let columns = Columns {
            repeats: first.has_repeats(),
            groups: keyed.groups.map(|keys| matches!(keys, Keys::Text(_))),
            slices: keyed.slices.is_some(),
        };
        let same_columns = self.models.is_empty() || self.columns == columns;
        if !same_columns || keyed.models.len() != self.lower_is_positive.len() {
            return Err(Error::Columns);
        }
        for (model, batch) in keyed.models.iter_mut().enumerate() {
            *batch = Batch { model, ..batch.directed(self.lower_is_positive[model]) };
        }
        let (chunks, mut models, _) =
            ingest(&self.store.context(context), &self.store, &keyed, 0..first.rows(), |_| Ok(()))?;
        for (added, earlier) in models.iter_mut().zip(&self.models) {
            *added = earlier.join(*added)?;
        }
        (self.models, self.columns) = (models, columns);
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

    pub fn overall(&mut self, context: &Context) -> Result<Outcome> {
        let (text_ids, spare) = self.ids(context)?;
        self.assessment(&text_ids, spare, None).outcome(&self.store.context(context))
    }

    /// Asking for a few slice numbers at a time bounds the memory of their outcomes.
    pub fn slices(&mut self, context: &Context, numbers: Range<usize>) -> Result<Vec<Outcome>> {
        let (text_ids, spare) = self.ids(context)?;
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
            Ok((slice, self.assessment(&text_ids, spare, Some(slice)).outcome(context)?))
        };
        let mut slices = context.map(small, |slice| assess(&context.one_thread(), slice))?;
        for slice in large {
            slices.push(assess(context, slice)?);
        }
        slices.sort_by_key(|&(slice, _)| slice);
        Ok(slices.into_iter().map(|(_, outcome)| outcome).collect())
    }

    /// One model without groups needs no ids, since it needs no placements.
    pub(crate) fn id_kind(&self) -> Option<IdKind> {
        match self.columns.groups {
            Some(true) => Some(IdKind::TextGroup),
            Some(false) => Some(IdKind::NumberGroup),
            None => (self.models.len() > 1).then_some(IdKind::Row),
        }
    }

    /// With text keys, each chunk gets a blob. `narrow` maps a hash into the ids that may be used.
    pub(crate) fn text_ids(
        &self,
        context: &Context,
        narrow: impl Fn(u64) -> u64 + Sync,
    ) -> Result<Vec<Blob>> {
        let texts: Vec<_> = self.chunks.iter().filter_map(|chunk| chunk.text.as_ref()).collect();
        text_ids::text_ids(context, &self.store, &texts, |seed, key| {
            narrow(text_ids::hash(seed, key))
        })
    }

    fn windows<'a>(&'a self, text_ids: &'a [Blob]) -> impl Iterator<Item = Window<'a>> {
        let window = |(index, chunk)| Window { text_ids: text_ids.get(index), ..Window::of(chunk) };
        self.chunks.iter().enumerate().map(window)
    }

    pub(crate) fn assessment<'a>(
        &'a self,
        text_ids: &'a [Blob],
        spare: SpareIds,
        slice: Option<usize>,
    ) -> Assessment<'a> {
        let mut rows = 0u64;
        let windows = self.windows(text_ids).filter_map(|mut window| {
            if let Some(slice) = slice {
                let (records, slice_rows) = window.chunk.slice(slice)?;
                window.records = records;
                rows = rows.saturating_add(slice_rows);
            }
            (!window.records.is_empty()).then_some(window)
        });
        let windows = Joined::new(windows.collect(), |window| window.records.len());
        let of_slice = |&all: &Totals| if slice.is_some() { Totals { rows, ..all } } else { all };
        Assessment {
            store: &self.store,
            windows,
            models: self.models.iter().map(of_slice).collect(),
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
    let known = batch.totals(0..batch.rows());
    let by_group = |source: &dyn Source| group_first::group_auc(context, source, known);
    if let Keys::Numbers(column) = groups
        && column.rows() == batch.rows()
        && let Some(figures) = by_group(&Batch { groups: Some(column), ..batch })?
    {
        return Ok(figures);
    }
    let mut study = Study::new(Store::unbounded(), vec![known.lower_is_positive]);
    study.update(context, KeyedBatch { groups: Some(groups), ..KeyedBatch::of(batch) })?;
    let text_ids = study.text_ids(context, identity)?;
    let assessment = study.assessment(&text_ids, SpareIds::default(), None);
    if matches!(groups, Keys::Text(_))
        && let Some(figures) = by_group(&assessment.source(0))?
    {
        return Ok(figures);
    }
    assessment.group_auc(context)
}
