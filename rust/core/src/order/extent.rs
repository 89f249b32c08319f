//! The bounds and totals of a range, gathered while its records are in the cache.

use crate::key::Word;
use crate::record::{Payload, Record};
use crate::simd::vectorized;
use crate::sum::{Counts, RunningCounts};

#[derive(Clone, Copy)]
pub struct Extent<K> {
    pub len: usize,
    pub counts: RunningCounts,
    /// Keys without their top bit.
    pub min: K,
    pub max: K,
    /// The bits that are set in any key, and in every key.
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
            any: K::ZERO,
            every: !K::ZERO,
        }
    }

    pub fn of<P: Payload>(records: &[Record<K, P>]) -> Self {
        let mut extent = Self::empty();
        records.chunks(1024).for_each(|records| extent.include(records));
        extent
    }

    /// For stretches short enough that a plain sum is accurate.
    pub fn include<P: Payload>(&mut self, records: &[Record<K, P>]) {
        self.len += records.len();
        let Self { mut min, mut max, mut any, mut every, .. } = *self;
        let counts = vectorized!({
            let mut positives = K::ZERO;
            for record in records {
                let key = record.key();
                (min, max, any, every) = (min.min(key), max.max(key), any | key, every & key);
                positives = positives + (record.word & K::ONE);
            }
            if P::WANTED.masses {
                records.iter().fold(Counts::default(), |sum, record| sum + record.counts())
            } else {
                let positives = positives.widen() as f64;
                Counts { positives, negatives: records.len() as f64 - positives }
            }
        });
        self.counts += counts;
        (self.min, self.max, self.any, self.every) = (min, max, any, every);
    }

    pub fn merge(&mut self, other: &Self) {
        self.len += other.len;
        self.counts += other.counts.get();
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        (self.any, self.every) = (self.any | other.any, self.every & other.every);
    }

    /// Low bits that all keys share, as those of float16 scores and whole floats do.
    pub fn idle_bits(&self) -> u32 {
        (self.any ^ self.every).widen().trailing_zeros() % 64
    }

    /// The largest key, less the smallest, without the idle bits.
    pub fn span(&self) -> u64 {
        (self.max - self.min).widen() >> self.idle_bits()
    }
}
