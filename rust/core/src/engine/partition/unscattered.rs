//! A small source is sorted in one piece, with no scatter.

use std::ops::Range;

use bytemuck::Zeroable;

use crate::base::{Context, Counts, Result};
use crate::engine::{Extent, Orderer, Ranges, Sink};
use crate::input::{BLOCK_RECORDS, Block, Payload, Record, Source};
use crate::simd::{Upcoming, Word, vectorized};

/// There are two ranges: the keys without their top bit, and those with it.
pub struct Unscattered<K, P> {
    /// The lower range fills this from the front, and the upper from the back.
    records: Vec<Record<K, P>>,
    extents: [Extent<K>; 2],
}

impl<K: Word, P: Payload> Unscattered<K, P> {
    pub fn read(source: &dyn Source) -> Result<(Self, Counts)> {
        let most = source.rows() * source.records_per_row();
        let mut records: Vec<Record<K, P>> = bytemuck::zeroed_vec(most);
        let (mut front, mut back, mut observations) = (0, most, Counts::default());
        source.read(0..source.rows(), &mut Block::new(P::WANTED), &mut |block| {
            let (keys, len) = (block.keys::<K>(), block.len());
            if P::WANTED.norms {
                observations = observations + block.observations();
            }
            let upper = vectorized!(
                keys.iter().fold(K::ZERO, |count, &key| count + (key >> (K::BITS - 1)))
            )
            .to_u64() as usize;
            if upper == 0 {
                Record::pack(block, &mut records[front..front + len]);
                front += len;
            } else if upper == len {
                Record::pack(block, &mut records[back - len..back]);
                back -= len;
            } else {
                let mut spare = [Record::zeroed(); BLOCK_RECORDS];
                Record::pack(block, &mut spare[..len]);
                let (mut lower_end, mut upper_start) = (front, back);
                for (&record, &key) in spare.iter().zip(keys) {
                    (records[lower_end], records[upper_start - 1]) = (record, record);
                    lower_end += usize::from(key < K::TOP);
                    upper_start -= usize::from(key >= K::TOP);
                }
                (front, back) = (lower_end, upper_start);
            }
            Ok(())
        })?;
        let extents = [Extent::of(&records[..front]), Extent::of(&records[back..])];
        Ok((Self { records, extents }, observations))
    }
}

impl<K: Word, P: Payload> Ranges for Unscattered<K, P> {
    fn count(&self) -> usize {
        2
    }

    fn size(&self, range: usize) -> (usize, Counts) {
        (self.extents[range].len, self.extents[range].counts.get())
    }

    fn visit(
        &self,
        _: &Context,
        ranges: Range<usize>,
        above: Counts,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        Orderer::lend(above, |orderer| {
            for range in ranges.filter(|&range| self.extents[range].len > 0) {
                let extent = &self.extents[range];
                let (records, top) = match range {
                    0 => (&self.records[..extent.len], K::ZERO),
                    _ => (&self.records[self.records.len() - extent.len..], K::TOP),
                };
                orderer.order(
                    extent,
                    top,
                    false,
                    &|take| take(records, Upcoming::default()),
                    sink,
                )?;
            }
            Ok(())
        })
    }
}
