//! A segment keeps runs in order, so that later questions need no sort.

use std::ops::Range;
use std::sync::Arc;

use super::page::{Page, PageReader};
use super::{Ranges, Runs, Sink};
use crate::base::{Context, Counts, Population, Result, RunningCounts, Scale};
use crate::store::{SlabCursor, Store};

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
    cursor: Arc<SlabCursor>,
    population: Population,
    pub segment: Segment,
}

impl<'a> SegmentWriter<'a> {
    pub fn new(store: &'a Store, population: Population) -> Self {
        let segment = Segment { scale: population.scale, pages: Vec::new(), runs: 0 };
        Self { store, cursor: Arc::default(), population, segment }
    }
}

impl Sink for SegmentWriter<'_> {
    fn fork(&self, _: usize) -> Result<Self> {
        Ok(Self { cursor: Arc::clone(&self.cursor), ..Self::new(self.store, self.population) })
    }

    fn runs(&mut self, runs: &Runs) -> Result<()> {
        self.segment.pages.push(Page::write(self.store, &self.cursor, runs, self.population)?);
        self.segment.runs += runs.len();
        Ok(())
    }

    fn join(&mut self, later: Self) -> Result<()> {
        self.segment.pages.extend(later.segment.pages);
        self.segment.runs += later.segment.runs;
        Ok(())
    }
}
