//! Where to cut the key axis, so that the ranges hold about as many records each.
//!
//! Real scores crowd into a few exponents, so leading bits alone don't serve. They pick a cell
//! of a table made from a sample: sparse cells share a range, and crowded ones are divided evenly.

use crate::key::Word;
use crate::simd::vectorized;

const MOST_CELL_BITS: u32 = 12;
/// Aligning the first cell can add one. A power of two, so that an index needs no check.
const MOST_CELLS: usize = 2 << MOST_CELL_BITS;

pub struct Cuts<K> {
    /// Keys are clamped to the sample's bounds. `low` is a multiple of the cell's width.
    low: K,
    high: K,
    cell_shift: u32,
    /// For each cell, `base << 8 | shift`: a key's range is `base + (offset >> shift)` in 24 bits.
    cells: Box<[u32; MOST_CELLS]>,
    /// The sample's commonest key, which gets a range of its own.
    commonest: K,
}

impl<K: Word> Cuts<K> {
    /// Makes up to about one and a half times `ranges`.
    pub fn new(sample: &[K], ranges: usize) -> Self {
        let min = sample.iter().copied().min().unwrap_or(K::ZERO);
        let high = sample.iter().copied().max().unwrap_or(K::ZERO);
        let cell_bits = (ranges.ilog2() + 5).min(MOST_CELL_BITS);
        let cell_shift =
            (u64::BITS - (high - min).widen().leading_zeros()).saturating_sub(cell_bits);
        let low = min >> cell_shift << cell_shift;
        let commonest = commonest(sample);

        let mut cells = Box::new([0u32; MOST_CELLS]);
        for &key in sample.iter().filter(|&&key| key != commonest) {
            cells[((key - low) >> cell_shift).widen() as usize] += 1;
        }
        let quota = (sample.len() / ranges).max(1) as u32;
        let (mut range, mut filled) = (0u32, 0);
        for (index, cell) in (0..=((high - low) >> cell_shift).widen()).zip(&mut *cells) {
            let count = *cell;
            if filled > 0 && filled + count > quota + quota / 2 {
                (range, filled) = (range + 1, 0);
            }
            let parts_bits = ((count + count / 2) / quota).max(1).ilog2().min(cell_shift);
            let base = range.wrapping_sub((index << parts_bits) as u32);
            *cell = base << 8 | (cell_shift - parts_bits);
            filled += count;
            if filled >= quota || parts_bits > 0 {
                (range, filled) = (range + (1 << parts_bits), 0);
            }
        }
        Self { low, high, cell_shift, cells, commonest }
    }

    pub fn count(&self) -> usize {
        self.range(!K::ZERO) as usize + 1
    }

    /// The first range whose keys have their top bit set. No range holds keys of both kinds.
    pub fn first_upper(&self) -> usize {
        self.range(K::TOP) as usize
    }

    fn range(&self, key: K) -> u32 {
        let mut range = [0];
        self.ranges(&[key], &mut range);
        range[0]
    }

    /// A key's range never falls as the key rises: each term is a rising step function.
    pub fn ranges(&self, keys: &[K], out: &mut [u32]) {
        let Self { low, high, cell_shift, commonest, .. } = *self;
        let cells = &*self.cells;
        let offset = move |key: K| key.max(low).min(high) - low;
        // The look-ups have a loop of their own, so that the other two vectorize.
        vectorized!({
            out.iter_mut()
                .zip(keys)
                .for_each(|(out, &key)| *out = (offset(key) >> cell_shift).widen() as u32);
            let (eights, rest) = out.as_chunks_mut::<8>();
            eights.iter_mut().for_each(|eight| {
                eight.iter_mut().for_each(|out| *out = cells[*out as usize % MOST_CELLS])
            });
            rest.iter_mut().for_each(|out| *out = cells[*out as usize % MOST_CELLS]);
            for (out, &key) in out.iter_mut().zip(keys) {
                let by_table = (*out >> 8)
                    .wrapping_add((offset(key) >> (*out & (K::BITS - 1))).widen() as u32)
                    & 0xff_ffff;
                *out = by_table
                    + u32::from(key >= K::TOP)
                    + u32::from(key >= commonest)
                    + u32::from(key > commonest);
            }
        });
    }
}

fn commonest<K: Word>(sample: &[K]) -> K {
    let mut few: Vec<K> =
        sample.iter().copied().step_by(sample.len().div_ceil(64).max(1)).collect();
    few.sort_unstable();
    few.chunk_by(K::eq).max_by_key(|tie| tie.len()).map_or(K::ZERO, |tie| tie[0])
}
