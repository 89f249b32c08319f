//! This stable sort takes one or two counting passes on the leading bits in which the keys differ,
//! and then inserts the few records that those bits leave out of order.
//!
//! Keys in a range are spread about evenly, so a few more bits than it takes to number the
//! records settle nearly all of them, however wide the keys are.

use super::Extent;
use crate::base::{scatter, spans};
use crate::input::{Payload, Record};
use crate::simd::{GROUP, Word, nonzero, running_sums, unrolled, vectorized};

const MOST_DIGIT_BITS: u32 = 11;
/// Counting sorts this many bits beyond log₂ of the length.
const SPARE_BITS: u32 = 5;
/// Insertion moves no record further than this.
const REACH: usize = 24;
/// This many records are checked for their order at a time.
const SCAN: usize = 512;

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
        if extent.min == extent.max {
            return;
        }
        // Digits are read straight from the word. The leading one may wrap around, and then
        // its counts are cumulated from the smallest key's.
        let (min, max, lowest) =
            ((extent.min << 1).to_u64(), (extent.max << 1).to_u64(), extent.idle_bits() + 1);
        let end = lowest + u64::BITS - extent.span().leading_zeros();
        let wanted = records.len().ilog2() + SPARE_BITS;
        let bits = end - lowest;
        if bits <= MOST_DIGIT_BITS.min(wanted - 3) {
            let offsets = self.zeroed(1 << bits);
            count(records, [(offsets, lowest)]);
            cumulate(offsets, min >> lowest);
            deal(records, spare, offsets, lowest);
            return records.copy_from_slice(spare);
        }

        // Two bits more are cheaper than the insertion pass that they make needless.
        let counted = if bits <= wanted + 2 { bits } else { wanted };
        let digit_bits = counted.div_ceil(2).min(MOST_DIGIT_BITS);
        let mut shift = end.saturating_sub(2 * digit_bits).max(lowest);
        shift += u32::from(
            (max >> shift >> digit_bits) - (min >> shift >> digit_bits) >= 1 << digit_bits,
        );
        let (low, high) = self.zeroed(2 << digit_bits).split_at_mut(1 << digit_bits);
        count(records, [(low, shift), (high, shift + digit_bits)]);
        cumulate(low, 0);
        cumulate(high, min >> shift >> digit_bits);
        deal(records, spare, low, shift);
        deal(spare, records, high, shift + digit_bits);
        if shift > lowest {
            self.settle(records, spare, |record| record.word >> shift);
        }
    }

    fn zeroed(&mut self, len: usize) -> &mut [u32] {
        self.offsets.clear();
        self.offsets.resize(len, 0);
        &mut self.offsets
    }

    /// The records must be in order of `prefix`. A crowd with one prefix is sorted anew.
    #[inline(always)]
    fn settle<K: Word, P: Payload>(
        &mut self,
        records: &mut [Record<K, P>],
        spare: &mut [Record<K, P>],
        prefix: impl Fn(Record<K, P>) -> K,
    ) {
        // A record that is in order at first can fall out of order only just after one that moved.
        let mut next = 1;
        for span in spans(1..records.len(), SCAN) {
            let (mut descents, mut positions) = ([0u8; SCAN], [0; SCAN + GROUP]);
            let pairs = descents
                .iter_mut()
                .zip(records[span.start - 1..].iter().zip(&records[span.clone()]));
            vectorized!(for (descent, (before, record)) in pairs {
                *descent = (before.key() > record.key()).into();
            });
            let groups = descents[..span.len().next_multiple_of(GROUP)].as_chunks().0;
            let (_, found) = nonzero(groups, span.start as u32, &mut positions);
            for &position in &positions[..found] {
                next = next.max(position as usize);
                while records.get(next).is_some_and(|record| records[next - 1].key() > record.key())
                {
                    next = self.insert(records, spare, next, &prefix);
                }
            }
        }
    }

    /// `records[from]` moves in among those before. The result is where their order now ends.
    #[inline(always)]
    fn insert<K: Word, P: Payload>(
        &mut self,
        records: &mut [Record<K, P>],
        spare: &mut [Record<K, P>],
        from: usize,
        prefix: impl Fn(Record<K, P>) -> K,
    ) -> usize {
        let stray = records[from];
        if from >= REACH && prefix(records[from - REACH]) == prefix(stray) {
            let start = records[..from].partition_point(|&record| prefix(record) < prefix(stray));
            let next = from
                + records[from..]
                    .iter()
                    .take_while(|&&record| prefix(record) == prefix(stray))
                    .count();
            let crowd = &mut records[start..next];
            self.sort(crowd, &mut spare[start..next], &Extent::of(crowd));
            return next;
        }
        let mut to = from;
        while to > 0 && records[to - 1].key() > stray.key() {
            records[to] = records[to - 1];
            to -= 1;
        }
        records[to] = stray;
        from + 1
    }
}

/// `table` has a length that is a power of two, which sets the digit's width.
#[inline(always)]
fn entry<K: Word>(table: &mut [u32], word: K, shift: u32) -> &mut u32 {
    let mask = table.len() - 1;
    &mut table[(word >> shift).to_u64() as usize & mask]
}

fn count<K: Word, P: Payload, const DIGITS: usize>(
    records: &[Record<K, P>],
    digits: [(&mut [u32], u32); DIGITS],
) {
    vectorized!({
        let mut digits = digits;
        assert!(digits.iter().all(|(table, _)| !table.is_empty()));
        unrolled(
            records,
            #[inline(always)]
            |record| {
                for (table, shift) in &mut digits {
                    *entry(table, record.word, *shift) += 1;
                }
            },
        );
    });
}

/// The counts become starting offsets, going round from the digit of `first`.
fn cumulate(table: &mut [u32], first: u64) {
    let (first, last) = (first as usize % table.len(), table.len() - 1);
    let (wrapped, leading) = table.split_at_mut(first);
    running_sums(leading);
    let leading_total = leading[last - first];
    if let Some(entry) = wrapped.first_mut() {
        *entry += leading_total;
    }
    running_sums(wrapped);
    // Each digit starts where the one before it ends.
    table.copy_within(..last, 1);
    table[0] = leading_total;
    table[first] = 0;
}

fn deal<K: Word, P: Payload>(
    from: &[Record<K, P>],
    to: &mut [Record<K, P>],
    offsets: &mut [u32],
    shift: u32,
) {
    vectorized!({
        let (to, offsets, shift) = (to, offsets, shift);
        assert!(!offsets.is_empty());
        let mask = offsets.len() - 1;
        scatter(from, offsets, to, |record| {
            ((record.word >> shift).to_u64() as usize & mask, record)
        });
    });
}
