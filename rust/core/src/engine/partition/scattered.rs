//! All threads at once deal a source into ranges. An oversized range is dealt again.

use std::ops::Range;

use super::deal;
use super::zone_cuts::ZoneCuts;
use crate::base::{Context, Counts, Result, Share};
use crate::engine::{Extent, Orderer, Ranges, Sink};
use crate::input::{
    BLOCK_RECORDS, Block, Joined, Payload, Record, Source, TakeBlock, TakeRecords, sample,
};
use crate::simd::Word;
use crate::store::{BucketWriter, Buckets, Piece};

/// A range of this size is sorted within the cache.
const RANGE_BYTES: usize = 1 << 15;
/// With more ranges than this, the scatter itself misses the cache.
const MOST_RANGES: usize = 768;
/// A larger range is dealt again before it is sorted.
const SORT_BYTES: usize = 2 << 20;

const DISCARDED_TOGETHER: usize = 16;

/// Each range can be visited once.
pub struct Scattered<K, P> {
    buckets: Buckets<Record<K, P>>,
    extents: Vec<Extent<K>>,
    first_upper: usize,
}

impl<K: Word, P: Payload> Scattered<K, P> {
    /// The counts are each class's observations, if the payload has norms.
    pub fn read(context: &Context, source: &dyn Source) -> Result<(Self, Counts)> {
        let stripes = context.stripes(source.rows());
        let writing = context.share(Share::SCATTER).divided(stripes.len());
        let wanted =
            (source.rows() * size_of::<Record<K, P>>() / RANGE_BYTES).clamp(8, MOST_RANGES);
        let wanted = wanted.min(BucketWriter::<Record<K, P>>::most_buckets(writing));
        let cuts = ZoneCuts::<K>::new(&sample(source, wanted.max(32)).0, wanted);

        let parts = context.map(stripes, |rows| {
            let (mut extents, mut observations) =
                (vec![Extent::empty(); cuts.count()], Counts::default());
            let route = |block: &Block, ranges: &mut [u32]| {
                if P::WANTED.norms {
                    observations = observations + block.observations();
                }
                cuts.ranges(block.keys(), ranges);
            };
            let buckets = deal(writing, source, rows, cuts.count(), route, |range, records| {
                extents[range].include(records)
            })?;
            Ok((buckets, extents, observations))
        })?;

        let mut all = Self {
            buckets: Buckets::default(),
            extents: vec![Extent::empty(); cuts.count()],
            first_upper: cuts.first_upper(),
        };
        let mut all_observations = Counts::default();
        for (buckets, extents, observations) in parts {
            all.buckets.append(buckets);
            all.extents.iter_mut().zip(&extents).for_each(|(all, part)| all.merge(part));
            all_observations = all_observations + observations;
        }
        Ok((all, all_observations))
    }

    fn top(&self, range: usize) -> K {
        if range < self.first_upper { K::ZERO } else { K::TOP }
    }
}

impl<K: Word, P: Payload> Ranges for Scattered<K, P> {
    fn count(&self) -> usize {
        self.extents.len()
    }

    fn size(&self, range: usize) -> (usize, Counts) {
        (self.extents[range].len, self.extents[range].counts.get())
    }

    fn bytes_in_memory(&self) -> usize {
        self.buckets.bytes_in_memory()
    }

    fn split(&self, context: &Context, range: usize) -> Result<Option<Box<dyn Ranges>>> {
        let extent = &self.extents[range];
        let sortable = extent.len * size_of::<Record<K, P>>()
            <= Share::SORTED_RANGE.of(context.memory).clamp(SORT_BYTES / 16, SORT_BYTES);
        if sortable || Orderer::counts::<K, P>(extent) {
            return Ok(None);
        }
        let source = OneRange {
            pieces: Joined::new(self.buckets.pieces(range), Piece::len),
            top: self.top(range),
        };
        Ok(Some(Box::new(Self::read(context, &source)?.0)))
    }

    fn visit(
        &self,
        context: &Context,
        ranges: Range<usize>,
        above: Counts,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        Orderer::lend(above, |orderer| {
            let mut kept = ranges.start;
            for range in ranges.filter(|&range| self.extents[range].len > 0) {
                // The sink may be filling the disk with these records' placements.
                if range - kept >= DISCARDED_TOGETHER {
                    self.buckets.discard(std::mem::replace(&mut kept, range)..range);
                }
                let extent = &self.extents[range];
                if let Some(finer) = self.split(context, range)? {
                    let rest = context.less(finer.bytes_in_memory());
                    finer.visit(&rest, 0..finer.count(), orderer.out.above(), sink)?;
                    orderer.out.skip(extent.counts.get());
                } else {
                    let read =
                        |take: TakeRecords<K, P>| self.buckets.read_ahead(context, range, take);
                    orderer.order(extent, self.top(range), true, &read, sink)?;
                }
            }
            Ok(())
        })
    }
}

struct OneRange<'a, K, P> {
    pieces: Joined<Piece<'a, Record<K, P>>>,
    top: K,
}

impl<K: Word, P: Payload> Source for OneRange<'_, K, P> {
    fn rows(&self) -> usize {
        self.pieces.rows()
    }

    fn read(&self, rows: Range<usize>, block: &mut Block, take: TakeBlock) -> Result<()> {
        let mut scratch = Vec::new();
        self.pieces.within(rows).try_for_each(|(piece, inside, _)| {
            piece.slice(inside).stream(&mut scratch, |records| {
                records.chunks(BLOCK_RECORDS).try_for_each(|records| {
                    Record::unpack(records, self.top, block);
                    take(block)
                })
            })
        })
    }
}
