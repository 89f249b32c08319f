//! A `Sweep` is the exact state of one model's scores. It grows, merges, and answers questions.
//!
//! New rows wait unordered, in chunks. They are swept into a segment of runs when a question
//! comes, or sooner if their scores are so tied that this saves memory.

mod distinct;
mod merge;
mod questions;
mod saved;

use std::sync::Arc;

use distinct::Distinct;
use merge::sweep_merged;

pub use saved::MAGIC;

use crate::base::{Context, Counts, Error, Result, Totals, spans};
use crate::engine::{Page, Purpose, Segment, SegmentWriter, Sink, partition, sweep};
use crate::input::{Batch, Joined};
use crate::rows::{Chunk, ChunkSource, KeyedBatch, Window, ingest};
use crate::store::{SlabCursor, Store};

/// This many rows of a batch are taken in before it is asked whether to order them.
const INTAKE_ROWS: usize = 1 << 22;
/// This many records may wait in any case, and `RECORDS_PER_SCORE` more for each distinct score.
const FREE_RECORDS: usize = 1 << 20;
const RECORDS_PER_SCORE: usize = 16;
/// Once memory is full, a smaller saving is worth the ordering.
const SPILLED_RECORDS_PER_SCORE: usize = 3;
/// Segments are merged when together they are this many times the largest.
const SEGMENT_GROWTH: usize = 8;
/// The bookkeeping of a chunk or a segment weighs as much as this many records.
const OVERHEAD_RECORDS: usize = 64;

/// A call that fails leaves the sweep as it was. A clone shares the stored rows.
#[derive(Clone)]
pub struct Sweep {
    store: Arc<Store>,
    totals: Totals,
    waiting: Vec<Arc<Chunk>>,
    waiting_records: usize,
    waiting_scores: Distinct,
    segments: Vec<Arc<Segment>>,
}

impl Sweep {
    pub fn new(store: Arc<Store>, lower_is_positive: bool) -> Self {
        Self {
            store,
            totals: Totals::empty(lower_is_positive),
            waiting: Vec::new(),
            waiting_records: 0,
            waiting_scores: Distinct::default(),
            segments: Vec::new(),
        }
    }

    /// The empty sweep shares this one's budget.
    pub fn empty_like(&self) -> Self {
        Self::new(Arc::clone(&self.store), self.totals.lower_is_positive)
    }

    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    /// A call may have to go through about this many records.
    pub fn size(&self) -> usize {
        self.waiting_records + self.segments.iter().map(|segment| segment.runs).sum::<usize>()
    }

    pub fn update(&mut self, context: &Context, batch: Batch) -> Result<()> {
        let keyed = KeyedBatch::of(batch.directed(self.totals.lower_is_positive));
        let mut staged = self.empty_like();
        for rows in spans(0..batch.rows(), INTAKE_ROWS) {
            let (chunks, totals, samples) =
                ingest(&self.store.context(context), &self.store, &keyed, rows, Distinct::of)?;
            let mut part = Self { totals: totals[0], ..self.empty_like() };
            samples.iter().for_each(|sample| part.waiting_scores.merge(sample));
            part.waiting_records =
                chunks.iter().map(|chunk| chunk.records + OVERHEAD_RECORDS).sum();
            part.waiting = chunks.into_iter().map(Arc::new).collect();
            staged.take(context, part)?;
        }
        self.take(context, staged)
    }

    fn take(&mut self, context: &Context, other: Self) -> Result<()> {
        if self.totals.rows > 0 {
            return self.absorb(context, &other);
        }
        *self = other;
        Ok(())
    }

    pub fn merge(&mut self, context: &Context, other: &Self) -> Result<()> {
        if other.totals.lower_is_positive != self.totals.lower_is_positive {
            return Err(Error::MixedDirections);
        }
        if Arc::ptr_eq(&self.store, &other.store) {
            return self.absorb(context, other);
        }
        let (chunks, pages) = (SlabCursor::default(), SlabCursor::default());
        let adopt = |cursor, blob| context.check().and_then(|()| self.store.adopt(cursor, blob));
        let mut adopted = other.clone();
        for (own, chunk) in adopted.waiting.iter_mut().zip(&other.waiting) {
            *own = Arc::new(Chunk { blob: adopt(&chunks, &chunk.blob)?, ..Chunk::clone(chunk) });
        }
        for (own, segment) in adopted.segments.iter_mut().zip(&other.segments) {
            let pages = segment
                .pages
                .iter()
                .map(|page| Ok(Page { blob: adopt(&pages, &page.blob)?, ..*page }));
            *own = Arc::new(Segment { pages: pages.collect::<Result<_>>()?, ..**segment });
        }
        self.absorb(context, &adopted)
    }

    /// A quick [`Self::merge`] has nothing to copy or order.
    pub fn merge_is_quick(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.store, &other.store)
            && !self.should_order_with(other)
            && !self.should_merge_segments_with(other)
    }

    fn should_order_with(&self, other: &Self) -> bool {
        let scores = self.waiting_scores.estimate().max(other.waiting_scores.estimate());
        let spilled = other.waiting.last().is_some_and(|chunk| chunk.blob.is_on_disk());
        let per_score = if spilled { SPILLED_RECORDS_PER_SCORE } else { RECORDS_PER_SCORE };
        self.waiting_records + other.waiting_records > FREE_RECORDS + per_score * scores
    }

    /// Merging only after such growth keeps the total work linear.
    fn should_merge_segments_with(&self, other: &Self) -> bool {
        let runs = self
            .segments
            .iter()
            .chain(&other.segments)
            .map(|segment| segment.runs + OVERHEAD_RECORDS);
        runs.clone().sum::<usize>()
            > SEGMENT_GROWTH * runs.max().unwrap_or(0) + FREE_RECORDS / RECORDS_PER_SCORE
    }

    /// The rows of `other` must already be under this budget.
    fn absorb(&mut self, context: &Context, other: &Self) -> Result<()> {
        let totals = self.totals.join(other.totals)?;
        let (order_waiting, merge_segments) =
            (self.should_order_with(other), self.should_merge_segments_with(other));
        let before = (order_waiting || merge_segments).then(|| self.clone());
        self.totals = totals;
        self.waiting.extend_from_slice(&other.waiting);
        self.waiting_records += other.waiting_records;
        self.waiting_scores.merge(&other.waiting_scores);
        self.segments.extend_from_slice(&other.segments);
        let Some(before) = before else { return Ok(()) };
        let ordered = if order_waiting { self.order_waiting(context) } else { Ok(()) };
        ordered
            .and_then(|()| if merge_segments { self.merge_segments(context) } else { Ok(()) })
            .inspect_err(|_| *self = before)
    }

    fn sweep_waiting<S: Sink>(&self, context: &Context, sink: S) -> Result<S> {
        let context = &self.store.context(context);
        let windows = self.waiting.iter().map(|chunk| Window::of(chunk)).collect();
        let windows = &Joined::new(windows, |window| window.records.len());
        let repeats = self.waiting.iter().any(|chunk| chunk.layout.repeats.is_some());
        let known = Totals { repeats, ..self.totals };
        let source =
            ChunkSource { windows, model: 0, score_type: known.scale().score_type, spare: None };
        partition(context, &source, known, Purpose::Summary)?.sweep(context, sink)
    }

    fn sweep_segments<S: Sink>(&self, context: &Context, sink: S) -> Result<S> {
        let context = &self.store.context(context);
        match self.only_segment() {
            Some(segment) => sweep(context, &**segment, Counts::default(), sink),
            None => sweep_merged(context, &self.segments, self.totals, sink),
        }
    }

    fn writer(&self) -> SegmentWriter<'_> {
        SegmentWriter::new(&self.store, self.totals.population())
    }

    fn order_waiting(&mut self, context: &Context) -> Result<()> {
        if !self.waiting.is_empty() {
            let segment = self.sweep_waiting(context, self.writer())?.segment;
            self.segments.push(Arc::new(segment));
            self.forget_waiting();
        }
        Ok(())
    }

    fn forget_waiting(&mut self) {
        (self.waiting, self.waiting_records, self.waiting_scores) = Default::default();
    }

    fn merge_segments(&mut self, context: &Context) -> Result<()> {
        if self.only_segment().is_none() {
            let segment = self.sweep_segments(context, self.writer())?.segment;
            self.segments = vec![Arc::new(segment)];
        }
        Ok(())
    }

    fn only_segment(&self) -> Option<&Arc<Segment>> {
        self.segments
            .first()
            .filter(|only| self.segments.len() == 1 && only.scale == self.totals.scale())
    }

    /// One segment then holds all the runs, in order.
    fn ordered(&mut self, context: &Context) -> Result<Arc<Segment>> {
        self.order_waiting(context)?;
        self.merge_segments(context)?;
        Ok(Arc::clone(&self.segments[0]))
    }
}
