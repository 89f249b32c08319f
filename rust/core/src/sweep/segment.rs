//! Runs kept in order, so that later questions need no sort.

use std::ops::Range;
use std::sync::Arc;

use super::page::{Page, PageReader};
use crate::context::{Context, spans};
use crate::error::Result;
use crate::input::{BLOCK_RECORDS, Block, Joined, Source, TakeBlock};
use crate::key::{Scale, ScoreType, Word, with_word};
use crate::metrics::Population;
use crate::ranges::Ranges;
use crate::runs::{Runs, Sink};
use crate::store::{Shelf, Store};
use crate::sum::{Counts, RunningCounts};

pub struct Segment {
    pub scale: Scale,
    pub pages: Vec<Page>,
    pub runs: usize,
}

impl Ranges for Segment {
    fn count(&self) -> usize {
        self.pages.len()
    }

    fn size(&self, page: usize) -> (usize, Counts) {
        (self.pages[page].shape.runs, self.pages[page].totals)
    }

    fn visit(
        &self,
        context: &Context,
        pages: Range<usize>,
        above: Counts,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let (mut reader, mut above) = (PageReader::new(), RunningCounts::from(above));
        for page in &self.pages[pages] {
            context.check()?;
            sink.runs(&reader.read(page, above.get())?)?;
            above += page.totals;
        }
        Ok(())
    }
}

pub struct SegmentWriter<'a> {
    store: &'a Store,
    shelf: Arc<Shelf>,
    exact: bool,
    pub segment: Segment,
}

impl<'a> SegmentWriter<'a> {
    pub fn new(store: &'a Store, scale: Scale, exact: bool) -> Self {
        Self {
            store,
            shelf: Arc::default(),
            exact,
            segment: Segment { scale, pages: Vec::new(), runs: 0 },
        }
    }

    pub fn of(store: &'a Store, population: Population) -> Self {
        Self::new(store, population.scale, population.exact)
    }
}

impl Sink for SegmentWriter<'_> {
    fn fork(&self, _: usize) -> Result<Self> {
        Ok(Self {
            shelf: Arc::clone(&self.shelf),
            ..Self::new(self.store, self.segment.scale, self.exact)
        })
    }

    fn runs(&mut self, runs: &Runs) -> Result<()> {
        self.segment.pages.push(Page::write(
            self.store,
            &self.shelf,
            runs,
            self.segment.scale.score_type,
            self.exact,
        )?);
        self.segment.runs += runs.len();
        Ok(())
    }

    fn join(&mut self, later: Self) -> Result<()> {
        self.segment.pages.extend(later.segment.pages);
        self.segment.runs += later.segment.runs;
        Ok(())
    }
}

/// Several segments' runs as records, so that merging them is one more sweep.
pub struct SegmentSource<'a> {
    pages: Joined<(&'a Page, Scale)>,
    score_type: ScoreType,
}

impl<'a> SegmentSource<'a> {
    pub fn new(segments: impl Iterator<Item = &'a Segment>, score_type: ScoreType) -> Self {
        let pages =
            segments.flat_map(|segment| segment.pages.iter().map(|page| (page, segment.scale)));
        Self { pages: Joined::new(pages.collect(), |(page, _)| page.shape.runs), score_type }
    }

    fn fill<K: Word>(&self, runs: &Runs, span: Range<usize>, scale: Scale, block: &mut Block) {
        block.resize(2 * span.len(), false, false);
        let mut len = 0;
        for index in span {
            let (run, key) =
                (runs.run(index), K::truncate(scale.convert(runs.keys[index], self.score_type)));
            for (class, mass) in [run.positives(), run.negatives()].into_iter().enumerate() {
                (block.keys_mut()[len], block.positive[len]) = (key, (class == 0).into());
                if let Some(out) = block.masses.get_mut(len) {
                    *out = mass;
                }
                if let Some(out) = block.norms.get_mut(len) {
                    // Without norms, every weight was 1.
                    *out = runs.norms.map_or_else(|| mass.sqrt(), |norms| norms[class][index]);
                }
                len += usize::from(mass > 0.0);
            }
        }
        block.resize(len, false, false);
    }
}

impl Source for SegmentSource<'_> {
    fn rows(&self) -> usize {
        self.pages.rows()
    }

    fn records_per_row(&self) -> usize {
        2
    }

    fn read(&self, rows: Range<usize>, block: &mut Block, take: TakeBlock) -> Result<()> {
        let mut reader = PageReader::new();
        for (&(page, scale), inside, _) in self.pages.within(rows) {
            let runs = reader.read(page, Counts::default())?;
            for span in spans(inside, BLOCK_RECORDS / 2) {
                with_word!(self.score_type, K => self.fill::<K>(&runs, span, scale, block));
                take(block)?;
            }
        }
        Ok(())
    }
}
