//! Zones make a rising step function of keys, which follows their density and costs one look-up.
//!
//! Real scores crowd into a few exponents, so leading bits alone don't serve. They pick a zone,
//! and each zone is divided evenly into as many steps as it needs.

use crate::input::BLOCK_RECORDS;
use crate::simd::{Aligned, Word, look_up, vectorized};

const MOST_BITS: u32 = 12;
const SHIFT_BITS: u32 = 6;

/// A zone's first step is a multiple of 2^`UNIT_BITS`.
pub struct Zones<K, const UNIT_BITS: u32> {
    /// Keys are clamped to these bounds. `low` is a multiple of a zone's width.
    low: K,
    high: K,
    width_bits: u32,
    /// Each zone has its first step, and in the low bits the log₂ of its steps' width.
    table: Vec<u32>,
}

impl<K: Word, const UNIT_BITS: u32> Zones<K, UNIT_BITS> {
    /// About 2^`bits` zones reach from `min` to `max`, and one on each side takes the keys beyond.
    pub fn around(min: K, max: K, bits: u32) -> Self {
        let width_bits =
            (u64::BITS - (max - min).to_u64().leading_zeros()).saturating_sub(bits.min(MOST_BITS));
        let width = K::ONE << width_bits;
        let low = (min.max(width) - width) >> width_bits << width_bits;
        let high = max.min(!width) + width;
        Self {
            low,
            high,
            width_bits,
            table: vec![0; ((high - low) >> width_bits).to_u64() as usize + 1],
        }
    }

    pub fn count(&self) -> usize {
        self.table.len()
    }

    /// The key must lie within the bounds.
    #[inline(always)]
    pub fn zone(&self, key: K) -> usize {
        ((key - self.low) >> self.width_bits).to_u64() as usize
    }

    /// The zone gets up to 2^`bits` steps, from `first` on. The result is their number.
    pub fn divide(&mut self, zone: usize, first: u32, bits: u32) -> u32 {
        let bits = bits.min(self.width_bits);
        self.table[zone] = first >> UNIT_BITS << SHIFT_BITS | (self.width_bits - bits);
        1 << bits
    }

    #[inline(always)]
    pub fn locate(&self, keys: &[K], out: &mut [u32]) {
        self.locate_then(keys, out, |_, step| step);
    }

    /// `finish` amends each key's step. There is at most a block of keys.
    #[inline(always)]
    pub fn locate_then(&self, keys: &[K], out: &mut [u32], finish: impl Fn(K, u32) -> u32) {
        let Self { low, high, width_bits, .. } = *self;
        let offset = move |key: K| key.max(low).min(high) - low;
        let mut zones = Aligned([0u32; BLOCK_RECORDS]);
        let zones = &mut zones[..keys.len()];
        let pairs = zones.iter_mut().zip(keys);
        vectorized!(
            pairs.for_each(|(zone, &key)| *zone = (offset(key) >> width_bits).to_u64() as u32)
        );
        look_up(&self.table, zones, |zone| zone, [], out);
        let inside = (K::ONE << width_bits) - K::ONE;
        vectorized!(for (out, &key) in out.iter_mut().zip(keys) {
            let step = ((offset(key) & inside) >> (*out & (K::BITS - 1))).to_u64() as u32;
            *out = finish(key, (*out >> SHIFT_BITS << UNIT_BITS) + step);
        });
    }
}
