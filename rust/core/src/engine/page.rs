//! A page holds one stretch of runs, in the same bytes in memory, spilled and saved.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{RunBuffer, Runs};
use crate::base::{Counts, Population, Result, ScoreType, with_word};
use crate::simd::{Word, vectorized};
use crate::store::{Blob, SlabCursor, Store};

/// These columns follow a page's keys. Each is padded to a multiple of 8 bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// Running counts are `u32`, with positives in the upper half and negatives in the lower.
    Packed = 0,
    /// Running positives and then running negatives are `f64`.
    Floats = 1,
    /// The columns of `Floats` are followed by the norms of the positives and of the negatives.
    WithNorms = 2,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub runs: usize,
    pub score_type: ScoreType,
    pub encoding: Encoding,
}

impl Shape {
    fn key_bytes(self) -> usize {
        (self.runs * self.score_type.key_bytes()).next_multiple_of(8)
    }

    pub fn bytes(self) -> usize {
        let per_run = match self.encoding {
            Encoding::Packed => 4,
            Encoding::Floats => 16,
            Encoding::WithNorms => 32,
        };
        self.key_bytes() + (self.runs * per_run).next_multiple_of(8)
    }

    pub fn decode(self, words: &[u64], out: &mut RunBuffer) {
        let (keys, rest) = words.split_at(self.key_bytes() / 8);
        with_word!(self.score_type, K => out.set_keys(&cast_slice::<u64, K>(keys)[..self.runs], K::to_u64));
        out.norms.iter_mut().for_each(Vec::clear);
        if self.encoding == Encoding::Packed {
            return out.set_packed_counts::<u32>(&cast_slice(rest)[..self.runs]);
        }
        let mut columns = cast_slice::<u64, f64>(rest).chunks(self.runs);
        for (counts, column) in [&mut out.tp, &mut out.fp].into_iter().zip(&mut columns) {
            counts[1..=self.runs].copy_from_slice(column);
        }
        out.norms
            .iter_mut()
            .zip(columns)
            .for_each(|(norms, column)| norms.extend_from_slice(column));
    }

    fn encode(self, runs: &Runs, bytes: &mut [u8]) {
        let (keys, rest) = bytes.split_at_mut(self.key_bytes());
        with_word!(self.score_type, K => vectorized!({
            cast_slice_mut::<u8, K>(keys).iter_mut().zip(runs.keys).for_each(|(out, &key)| *out = K::from_low_bits(key));
        }));
        let (tp, fp) = (&runs.tp[1..], &runs.fp[1..]);
        if self.encoding == Encoding::Packed {
            // Adding 2^52 leaves a whole number in the low bits, with no costly conversion.
            let pack =
                |tp: f64, fp: f64| (tp * 65536.0 + fp + (1u64 << 52) as f64).to_bits() as u32;
            let sums = cast_slice_mut::<u8, u32>(rest).iter_mut().zip(tp.iter().zip(fp));
            return vectorized!(sums.for_each(|(out, (&tp, &fp))| *out = pack(tp, fp)));
        }
        let columns = [tp, fp].into_iter().chain(runs.norms.into_iter().flatten());
        cast_slice_mut(rest)
            .chunks_mut(self.runs)
            .zip(columns)
            .for_each(|(out, column)| out.copy_from_slice(column));
    }
}

#[derive(Clone)]
pub struct Page {
    pub shape: Shape,
    pub blob: Blob,
    pub last_key: u64,
    pub first_run: Counts,
    pub totals: Counts,
}

impl Page {
    pub fn write(
        store: &Store,
        cursor: &SlabCursor,
        runs: &Runs,
        population: Population,
    ) -> Result<Self> {
        let totals = runs.totals();
        let encoding = match runs.norms {
            Some(_) => Encoding::WithNorms,
            None if population.exact && totals.total() <= u16::MAX.into() => Encoding::Packed,
            None => Encoding::Floats,
        };
        let shape = Shape { runs: runs.len(), score_type: population.scale.score_type, encoding };
        let blob = store.write_at(cursor, shape.bytes(), |bytes| shape.encode(runs, bytes))?;
        Ok(Self {
            shape,
            blob,
            last_key: runs.keys[runs.len() - 1],
            first_run: runs.local(1),
            totals,
        })
    }
}

/// A reader decodes one page after another into the same memory.
pub struct PageReader {
    scratch: Vec<u64>,
    pub buffer: RunBuffer,
}

impl PageReader {
    pub fn new() -> Self {
        Self { scratch: Vec::new(), buffer: RunBuffer::new() }
    }

    pub fn read(&mut self, page: &Page, above: Counts) -> Result<Runs<'_>> {
        page.shape.decode(page.blob.piece().load(&mut self.scratch)?, &mut self.buffer);
        Ok(self.buffer.runs(page.shape.runs, above))
    }
}
