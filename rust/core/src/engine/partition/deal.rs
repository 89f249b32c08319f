//! One thread passes over some rows, and deals their records into buckets.

use std::ops::Range;

use bytemuck::Zeroable;

use crate::base::{Context, Result};
use crate::input::{BLOCK_RECORDS, Block, Payload, Record, Source};
use crate::simd::{Aligned, Word};
use crate::store::{BucketWriter, Buckets};

/// `route` gives each of a block's records one of `count` buckets. `closed` sees every record
/// once, with its bucket.
pub fn deal<K: Word, P: Payload>(
    context: Context,
    source: &dyn Source,
    rows: Range<usize>,
    count: usize,
    mut route: impl FnMut(&Block, &mut [u32]),
    mut closed: impl FnMut(usize, &[Record<K, P>]),
) -> Result<Buckets<Record<K, P>>> {
    let mut writer = BucketWriter::new(context, count, rows.len() * source.records_per_row())?;
    let mut buckets = Aligned([0; BLOCK_RECORDS]);
    let mut records = Aligned([Record::zeroed(); BLOCK_RECORDS]);
    source.read(rows, &mut Block::new(P::WANTED), &mut |block| {
        context.check()?;
        let (buckets, records) = (&mut buckets[..block.len()], &mut records[..block.len()]);
        route(block, buckets);
        Record::pack(block, records);
        writer.extend_watched(buckets, records, block.upcoming, &mut closed)
    })?;
    writer.finish(&mut closed)
}
