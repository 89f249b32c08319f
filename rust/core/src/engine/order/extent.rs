//! A range's bounds and totals are gathered while its records are in the cache.

use crate::base::{Counts, RunningCounts};
use crate::input::{Payload, Record};
use crate::simd::{Word, vectorized};

#[derive(Clone, Copy)]
pub struct Extent<K> {
    pub len: usize,
    pub counts: RunningCounts,
    /// These keys lack their top bit.
    pub min: K,
    pub max: K,
    /// The first key soon comes again, which hints that there are few.
    pub starts_tied: bool,
    /// These bits are set in any key, and in every key.
    any: K,
    every: K,
}

impl<K: Word> Extent<K> {
    pub fn empty() -> Self {
        Self {
            len: 0,
            counts: Default::default(),
            min: !K::ZERO,
            max: K::ZERO,
            starts_tied: false,
            any: K::ZERO,
            every: !K::ZERO,
        }
    }

    pub fn of<P: Payload>(records: &[Record<K, P>]) -> Self {
        let mut extent = Self::empty();
        records
            .chunks(if P::WANTED.masses { 128 } else { 1024 })
            .for_each(|records| extent.include(records));
        extent
    }

    /// There must be so few records that a plain sum is accurate.
    pub fn include<P: Payload>(&mut self, records: &[Record<K, P>]) {
        if let (0, [first, rest @ ..]) = (self.len, records) {
            self.starts_tied = rest.iter().take(32).any(|record| record.key() == first.key());
        }
        self.len += records.len();
        let Self { min, max, any, every, .. } = *self;
        let positives;
        (self.min, self.max, self.any, self.every, positives) = vectorized!({
            let start = (min, max, any, every, K::ZERO);
            records.iter().fold(start, |(min, max, any, every, positives), record| {
                let (key, class) = (record.key(), record.word & K::ONE);
                (min.min(key), max.max(key), any | key, every & key, positives + class)
            })
        });
        self.counts += if P::WANTED.masses {
            // Four sums at once hide the latency of each.
            let mut sums = [Counts::default(); 4];
            let (fours, rest) = records.as_chunks::<4>();
            let mut add = |records: &[Record<K, P>]| {
                sums.iter_mut().zip(records).for_each(|(sum, record)| *sum = *sum + record.counts())
            };
            fours.iter().for_each(|four| add(four));
            add(rest);
            (sums[0] + sums[1]) + (sums[2] + sums[3])
        } else {
            let positives = positives.to_u64() as f64;
            Counts { positives, negatives: records.len() as f64 - positives }
        };
    }

    pub fn merge(&mut self, other: &Self) {
        self.len += other.len;
        self.starts_tied |= other.starts_tied;
        self.counts += other.counts.get();
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        (self.any, self.every) = (self.any | other.any, self.every & other.every);
    }

    /// All keys share this many low bits, as those of float16 scores and of whole floats do.
    pub fn idle_bits(&self) -> u32 {
        (self.any ^ self.every).to_u64().trailing_zeros() % 64
    }

    /// The span is the largest key less the smallest, without the idle bits.
    pub fn span(&self) -> u64 {
        (self.max - self.min).to_u64() >> self.idle_bits()
    }
}
