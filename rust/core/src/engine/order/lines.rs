//! One pass sorts bare, evenly spread keys: each goes to a cache line that keeps itself in order.
//!
//! The lines are half full on average. What a full one gives up is sorted apart, and put back.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Extent, ReadRecords, Sorter};
use crate::base::Result;
use crate::input::{BLOCK_RECORDS, Payload, Record};
use crate::simd::{Aligned, InstructionSet, Line, Overflow, Word, vectorized};

/// With more records than this, the lines would leave the cache.
const MOST_BYTES: usize = 1 << 18;
const FEWEST_RECORDS: usize = 256;
/// After a range that was not evenly spread, this many are left to the other sort.
const PAUSE: u32 = 16;

#[derive(Default)]
pub struct LineSorter {
    /// All lines are empty between ranges, whose keys have one width.
    lines: Vec<Line>,
    paused: u32,
}

impl LineSorter {
    pub fn takes<K: Word, P: Payload>(&mut self, extent: &Extent<K>) -> bool {
        self.paused = self.paused.saturating_sub(1);
        size_of::<P>() == 0
            && self.paused == 0
            && InstructionSet::active() > InstructionSet::Scalar
            && (FEWEST_RECORDS..MOST_BYTES / size_of::<K>()).contains(&extent.len)
            && extent.max < !K::TOP
    }

    /// The records end up at the start of `out`, which is twice as long, and a line more.
    pub fn sort<K: Word, P: Payload>(
        &mut self,
        extent: &Extent<K>,
        read: ReadRecords<K, P>,
        sorter: &mut Sorter,
        out: &mut [Record<K, P>],
    ) -> Result<()> {
        let count = 2 * extent.len / Line::capacity::<K>();
        if self.lines.len() < count {
            self.lines.resize(count, Line::empty::<K>());
        }
        let lines = &mut self.lines[..count];
        // An offset of 16 bits, times a scale of 16, has its line in the upper half.
        let (min, span) = (extent.min, (extent.max - extent.min).to_u64());
        let shift = (u64::BITS - span.leading_zeros()).saturating_sub(16);
        let scale = (((count as u64) << 16) / ((span >> shift) + 1)) as u32;
        let line_of = move |word: K| ((((word >> 1) - min) >> shift).to_u64() as u32 * scale) >> 16;

        let (out, spare) =
            cast_slice_mut::<_, K>(out).split_at_mut(extent.len + Line::capacity::<K>());
        let (mut overflow, mut indices) =
            (Overflow { words: spare, len: 0 }, Aligned([0; BLOCK_RECORDS]));
        read(&mut |records, upcoming| {
            for words in cast_slice::<_, K>(records).chunks(BLOCK_RECORDS) {
                let pairs = indices.iter_mut().zip(words);
                vectorized!(pairs.for_each(|(index, &word)| *index = line_of(word)));
                Line::insert_all(lines, &indices[..], words, upcoming, &mut overflow);
            }
            Ok(())
        })?;
        if overflow.len > extent.len / 8 {
            self.paused = PAUSE;
        }
        let extra = &mut overflow.words[..overflow.len];
        let records = cast_slice_mut::<K, Record<K, P>>(extra);
        sorter.sort(records, cast_slice_mut(&mut out[..records.len()]), &Extent::of(records));

        let (mut len, mut next_line) = (0, 0);
        for &word in &*extra {
            let end = line_of(word) as usize + 1;
            if end > next_line {
                len += Line::empty_all(&mut lines[next_line..end], &mut out[len..]);
            }
            (out[len], len, next_line) = (word, len + 1, end);
        }
        Line::empty_all(&mut lines[next_line..], &mut out[len..]);
        Ok(())
    }
}
