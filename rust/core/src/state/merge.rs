//! Several segments are swept as one, with each run as a weighted record.
//!
//! Their pages are in order already, so the key axis is taken in bands that fit in memory. Each
//! page is read about once, and nothing spills.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use crate::base::{
    Context, Counts, Result, RunningCounts, Scale, ScoreType, Totals, spans, with_word,
};
use crate::engine::{MOST_RUNS, Page, PageReader, Purpose, Runs, Segment, Sink, partition};
use crate::input::{BLOCK_RECORDS, Block, Joined, Source, TakeBlock};
use crate::simd::Word;

/// A run takes no more while it is merged: two records, and the memory to order them.
const BYTES_PER_RUN: usize = 64;

pub fn sweep_merged<S: Sink>(
    context: &Context,
    segments: &[Arc<Segment>],
    totals: Totals,
    mut sink: S,
) -> Result<S> {
    let score_type = totals.scale().score_type;
    let last_key =
        |segment: &Segment, page: &Page| segment.scale.convert(page.last_key, score_type);
    let mut ends: Vec<u64> = segments
        .iter()
        .flat_map(|segment| segment.pages.iter().map(move |page| last_key(segment, page)))
        .collect();
    ends.sort_unstable();
    let band_pages = (context.memory / BYTES_PER_RUN / MOST_RUNS).clamp(16, 2048 * context.threads);

    let (mut above, mut next_key) = (RunningCounts::default(), Some(0));
    for end in ends.chunks(band_pages).map(|band| band[band.len() - 1]) {
        let Some(start) = next_key.filter(|&start| start <= end) else { continue };
        let pages = segments.iter().flat_map(|segment| {
            let before = |key| segment.pages.partition_point(|page| last_key(segment, page) < key);
            let pages = &segment.pages[before(start)..segment.pages.len().min(before(end) + 1)];
            pages.iter().map(|page| (page, segment.scale))
        });
        let band = Band {
            pages: Joined::new(pages.collect(), |(page, _)| page.shape.runs),
            keys: start..=end,
            score_type,
        };
        let mut partition =
            partition(context, &band, Totals { repeats: true, ..totals }, Purpose::Summary)?;
        partition.above = above.get();
        sink = partition.sweep(context, sink)?;
        above += partition.totals.weight.get();
        next_key = end.checked_add(1);
    }
    Ok(sink)
}

/// A band has those runs of some pages whose keys lie between two bounds.
struct Band<'a> {
    pages: Joined<(&'a Page, Scale)>,
    keys: RangeInclusive<u64>,
    score_type: ScoreType,
}

impl Band<'_> {
    fn fill<K: Word>(&self, runs: &Runs, span: Range<usize>, scale: Scale, block: &mut Block) {
        block.resize(2 * span.len(), false, false);
        let (keys, positive, masses, norms) = block.weighed_columns::<K>();
        let mut len = 0;
        for index in span {
            let (run, key) = (runs.run(index), scale.convert(runs.keys[index], self.score_type));
            for (class, mass) in [run.positives(), run.negatives()].into_iter().enumerate() {
                (keys[len], positive[len]) = (K::from_low_bits(key), (class == 0).into());
                if let Some(out) = masses.get_mut(len) {
                    *out = mass;
                }
                if let Some(out) = norms.get_mut(len) {
                    // Without norms, every weight was 1.
                    *out = runs.norms.map_or_else(|| mass.sqrt(), |norms| norms[class][index]);
                }
                len += usize::from(mass > 0.0);
            }
        }
        block.resize(len, false, false);
    }
}

impl Source for Band<'_> {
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
            let first = runs
                .keys
                .partition_point(|&key| scale.convert(key, self.score_type) < *self.keys.start());
            let end = runs
                .keys
                .partition_point(|&key| scale.convert(key, self.score_type) <= *self.keys.end());
            for span in spans(inside.start.max(first)..inside.end.min(end), BLOCK_RECORDS / 2) {
                with_word!(self.score_type, K => self.fill::<K>(&runs, span, scale, block));
                take(block)?;
            }
        }
        Ok(())
    }
}
