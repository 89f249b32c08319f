//! A stable sort by key: one or two counting passes on the leading bits in which the keys
//! differ, then insertion for the few records that those bits leave out of order.
//!
//! Keys in a range are spread about evenly, so a few more bits than it takes to number the
//! records settle nearly all of them, however wide the keys are.

use super::Extent;
use crate::key::Word;
use crate::record::{Payload, Record};

const MOST_DIGIT_BITS: u32 = 11;
/// Bits sorted by counting, beyond log₂ of the length.
const SPARE_BITS: u32 = 5;
/// The furthest that insertion moves a record.
const REACH: usize = 24;

#[derive(Default)]
pub struct Sorter {
    offsets: Vec<u32>,
}

impl Sorter {
    /// `spare` is as long as `records`, which number under 2^32.
    pub fn sort<K: Word, P: Payload>(
        &mut self,
        records: &mut [Record<K, P>],
        spare: &mut [Record<K, P>],
        extent: &Extent<K>,
    ) {
        if records.len() <= REACH {
            return self.settle(records, spare, |_| K::ZERO);
        }
        let (min, idle) = (extent.min, extent.idle_bits());
        let bits = u64::BITS - extent.span().leading_zeros();
        let wanted = records.len().ilog2() + SPARE_BITS;
        if bits == 0 {
            return;
        }
        if bits <= MOST_DIGIT_BITS.min(wanted - 3) {
            let digit = |record: Record<K, P>| ((record.key() - min) >> idle).widen() as usize;
            let offsets = self.zeroed(1 << bits);
            records.iter().for_each(|&record| offsets[digit(record)] += 1);
            cumulate(offsets);
            deal(records, spare, offsets, digit);
            return records.copy_from_slice(spare);
        }

        // Two bits more are cheaper than the insertion pass that they make needless.
        let counted = if bits <= wanted + 2 { bits } else { wanted };
        let digit_bits = counted.div_ceil(2).min(MOST_DIGIT_BITS);
        let unsorted_bits = bits.saturating_sub(2 * digit_bits);
        let shift = idle + unsorted_bits;
        let prefix = |record: Record<K, P>| (record.key() - min) >> shift;
        let (low, high) = self.zeroed(2 << digit_bits).split_at_mut(1 << digit_bits);
        let (low_mask, high_mask) = (low.len() - 1, high.len() - 1);
        let low_digit = |record| prefix(record).widen() as usize & low_mask;
        let high_digit = |record| (prefix(record) >> digit_bits).widen() as usize & high_mask;
        for &record in records.iter() {
            low[low_digit(record)] += 1;
            high[high_digit(record)] += 1;
        }
        cumulate(low);
        cumulate(high);
        deal(records, spare, low, low_digit);
        deal(spare, records, high, high_digit);
        if unsorted_bits > 0 {
            self.settle(records, spare, prefix);
        }
    }

    fn zeroed(&mut self, len: usize) -> &mut [u32] {
        self.offsets.clear();
        self.offsets.resize(len, 0);
        &mut self.offsets
    }

    /// Finishes records that are in order of `prefix`. A crowd with one prefix is sorted anew.
    #[inline(always)]
    fn settle<K: Word, P: Payload>(
        &mut self,
        records: &mut [Record<K, P>],
        spare: &mut [Record<K, P>],
        prefix: impl Fn(Record<K, P>) -> K,
    ) {
        let mut next = 1;
        while let Some(found) = records
            .get(next - 1..)
            .and_then(|rest| rest.windows(2).position(|pair| pair[0].key() > pair[1].key()))
        {
            let from = next + found;
            let stray = records[from];
            if from >= REACH && prefix(records[from - REACH]) == prefix(stray) {
                let start =
                    records[..from].partition_point(|&record| prefix(record) < prefix(stray));
                next = from
                    + records[from..]
                        .iter()
                        .take_while(|&&record| prefix(record) == prefix(stray))
                        .count();
                let crowd = &mut records[start..next];
                self.sort(crowd, &mut spare[start..next], &Extent::of(crowd));
                continue;
            }
            let mut to = from;
            while to > 0 && records[to - 1].key() > stray.key() {
                records[to] = records[to - 1];
                to -= 1;
            }
            records[to] = stray;
            next = from + 1;
        }
    }
}

/// Counts into starting offsets.
fn cumulate(offsets: &mut [u32]) {
    let mut total = 0;
    for offset in offsets {
        total += std::mem::replace(offset, total);
    }
}

#[inline(always)]
fn deal<T: Copy>(from: &[T], to: &mut [T], offsets: &mut [u32], digit: impl Fn(T) -> usize) {
    for &item in from {
        let offset = &mut offsets[digit(item)];
        let at = *offset;
        *offset = at + 1;
        to[at as usize] = item;
    }
}
