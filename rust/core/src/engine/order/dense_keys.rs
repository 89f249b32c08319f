//! Where a range spans few possible keys, counting each key replaces sorting.

use std::ops::AddAssign;

use bytemuck::cast_slice_mut;

use super::{Cumulator, Extent};
use crate::base::Result;
use crate::engine::{MOST_RUNS, Sink};
use crate::input::{BLOCK_RECORDS, Payload, Record, TakeRecords};
use crate::simd::{Aligned, GROUP, Upcoming, Word, nonzero, unrolled_fetching, vectorized};
use crate::store::Buffer;

/// A larger table would leave the cache.
const MOST_SLOTS: u64 = 1 << 17;
/// Beyond this, scanning the empty slots costs more than a sort.
const MOST_SLOTS_PER_RECORD: u64 = 16;

/// Each key has a slot, with its positives in the upper half and its negatives in the lower.
#[derive(Default)]
pub struct DenseCounter {
    /// All slots are zero between ranges.
    slots: Buffer,
}

impl DenseCounter {
    pub fn suits<K: Word, P: Payload>(extent: &Extent<K>) -> bool {
        let plain = size_of::<P>() == 0;
        let len = extent.len as u64;
        plain
            && len <= u32::MAX.into()
            && extent.span() < MOST_SLOTS.min(len * MOST_SLOTS_PER_RECORD)
    }

    /// `read` hands over the range's records.
    pub fn count<K: Word, P: Payload>(
        &mut self,
        extent: &Extent<K>,
        top: K,
        read: impl FnOnce(TakeRecords<K, P>) -> Result<()>,
        out: &mut Cumulator,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let len = (extent.span() as usize + 1).next_multiple_of(GROUP);
        let first_key = (top | extent.min).to_u64();
        let mut indices = Aligned([0; BLOCK_RECORDS]);
        if extent.len <= u16::MAX.into() {
            let slots = self.slots.at_least::<u32>(len)?;
            read(&mut |records, upcoming| {
                fill::<u16, K, P>(cast_slice_mut(slots), records, upcoming, &mut indices, extent)
            })?;
            drain(slots, first_key, extent.idle_bits(), out, sink)
        } else {
            let slots = self.slots.at_least::<u64>(len)?;
            read(&mut |records, upcoming| {
                fill::<u32, K, P>(cast_slice_mut(slots), records, upcoming, &mut indices, extent)
            })?;
            drain(slots, first_key, extent.idle_bits(), out, sink)
        }
    }
}

/// `halves` are the slots' halves, the lower first.
fn fill<H: AddAssign + From<u8>, K: Word, P: Payload>(
    halves: &mut [H],
    records: &[Record<K, P>],
    upcoming: Upcoming,
    slots: &mut [u32; BLOCK_RECORDS],
    extent: &Extent<K>,
) -> Result<()> {
    let (lowest, idle) = (extent.min << 1, extent.idle_bits());
    for records in records.chunks(BLOCK_RECORDS) {
        let pairs = slots.iter_mut().zip(records);
        vectorized!(for (slot, record) in pairs {
            *slot = ((record.word - lowest) >> idle | record.word & K::ONE).to_u64() as u32;
        });
        let slots = &slots[..records.len()];
        unrolled_fetching(slots.len(), upcoming, |row| halves[slots[row] as usize] += H::from(1));
    }
    Ok(())
}

fn drain<S: Word>(
    slots: &mut [S],
    first_key: u64,
    idle: u32,
    out: &mut Cumulator,
    sink: &mut dyn Sink,
) -> Result<()> {
    let (mut positions, mut sums) = (Aligned([0; MOST_RUNS]), Aligned([S::ZERO; MOST_RUNS]));
    let mut next = 0;
    while next < slots.len() {
        let (groups, found) = nonzero(slots[next..].as_chunks().0, next as u32, &mut positions[..]);
        next += groups * GROUP;
        // The range is small enough that neither half of the sum overflows.
        let mut sum = S::ZERO;
        for (out, &position) in sums.iter_mut().zip(&positions[..found]) {
            sum = sum + std::mem::replace(&mut slots[position as usize], S::ZERO);
            *out = sum;
        }
        out.packed(
            &positions[..found],
            move |position| first_key + (u64::from(position) << idle),
            &sums[..found],
            sink,
        )?;
    }
    Ok(())
}
