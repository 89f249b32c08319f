//! Where a range holds a handful of scores, however far apart, comparing each record with them all
//! replaces sorting. Rounded float64 scores, and those of shallow trees, give such ranges.

use bytemuck::cast_slice;

use super::{Cumulator, Extent, ReadRecords};
use crate::base::Result;
use crate::engine::Sink;
use crate::input::Payload;
use crate::simd::{Word, vectorized};

const MOST_KEYS: usize = 12;

pub fn may_suit<K: Word, P: Payload>(extent: &Extent<K>) -> bool {
    size_of::<P>() == 0 && extent.starts_tied && extent.len <= u32::MAX as usize
}

/// If there turn out to be more scores, the result is `false` and nothing is handed over.
pub fn count<K: Word, P: Payload>(
    top: K,
    read: ReadRecords<K, P>,
    out: &mut Cumulator,
    sink: &mut dyn Sink,
) -> Result<bool> {
    // Each key's count has its positives in the upper half, and its negatives in the lower.
    let mut counted: Vec<(K, u64)> = Vec::new();
    read(&mut |records, upcoming| {
        let words: &[K] = cast_slice(records);
        let (mut next, mut left) = (0, words.len());
        while left > 0 && counted.len() <= MOST_KEYS {
            if next == 0 {
                upcoming.prefetch_all(words.len());
            }
            if next == counted.len() {
                let mut keys = words.iter().map(|&word| word >> 1);
                let unknown = keys.find(|&key| counted.iter().all(|known| known.0 != key));
                counted.push((unknown.expect("some records are not counted yet"), 0));
            }
            let (negative, positive) = (counted[next].0 << 1, counted[next].0 << 1 | K::ONE);
            let (negatives, positives) =
                vectorized!(words.iter().fold((K::ZERO, K::ZERO), |sums, &word| {
                    (
                        sums.0 + K::from(u8::from(word == negative)),
                        sums.1 + K::from(u8::from(word == positive)),
                    )
                }));
            counted[next].1 += positives.to_u64() << 32 | negatives.to_u64();
            left -= (negatives + positives).to_u64() as usize;
            next += 1;
        }
        Ok(())
    })?;
    if counted.len() > MOST_KEYS {
        return Ok(false);
    }
    counted.sort_unstable();
    let mut sum = 0;
    let sums: Vec<u64> = counted
        .iter()
        .map(|entry| {
            sum += entry.1;
            sum
        })
        .collect();
    out.packed(&counted, |(key, _)| (top | key).to_u64(), &sums, sink)?;
    Ok(true)
}
