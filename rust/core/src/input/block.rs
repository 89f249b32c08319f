//! Every source decodes into a block: as many records as fit the cache, column by column.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::base::{Counts, RunningCounts};
use crate::simd::{AlignedVec, Upcoming, Word, vectorized};

pub const BLOCK_RECORDS: usize = 512;

/// The reader of a block says which optional columns it needs.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub masses: bool,
    pub norms: bool,
    pub ids: bool,
}

/// A column is either empty or as long as `positive`.
#[derive(Default)]
pub struct Block {
    pub wanted: Wanted,
    /// This has space for keys of either width.
    keys: AlignedVec<u64>,
    /// Each class is 1 or 0.
    pub positive: AlignedVec<u8>,
    /// These are sampling weights, where the source has them.
    pub weights: AlignedVec<f64>,
    /// With trials or counts, each record stands for this many identical observations.
    pub repeats: AlignedVec<f64>,
    /// A mass is Σ weight over a record's observations.
    pub masses: AlignedVec<f64>,
    /// A norm is √Σ weight² over a record's observations. Unlike the square, it cannot overflow.
    pub norms: AlignedVec<f64>,
    /// An id is the record's row in its source, or its group.
    pub ids: AlignedVec<u64>,
    /// The next rows of the source's main columns load while these are scattered.
    pub upcoming: [Upcoming; 3],
}

impl Block {
    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.positive.len()
    }

    /// The columns' contents are unspecified afterwards.
    pub fn resize(&mut self, len: usize, weights: bool, repeats: bool) {
        let len_if = |present| if present { len } else { 0 };
        self.keys.resize(len);
        self.positive.resize(len);
        self.weights.resize(len_if(weights));
        self.repeats.resize(len_if(repeats));
        self.masses.resize(len_if(self.wanted.masses));
        self.norms.resize(len_if(self.wanted.norms));
        self.ids.resize(len_if(self.wanted.ids));
    }

    pub fn keys<K: Word>(&self) -> &[K] {
        &cast_slice(&self.keys)[..self.len()]
    }

    pub fn keys_mut<K: Word>(&mut self) -> &mut [K] {
        &mut cast_slice_mut(&mut self.keys)[..self.positive.len()]
    }

    /// A source that has no weights writes its keys, classes, masses and norms directly.
    pub fn weighed_columns<K: Word>(&mut self) -> (&mut [K], &mut [u8], &mut [f64], &mut [f64]) {
        (cast_slice_mut(&mut self.keys), &mut self.positive, &mut self.masses, &mut self.norms)
    }

    pub fn number_ids(&mut self, first: u64) {
        self.ids.iter_mut().zip(first..).for_each(|(id, position)| *id = position);
    }

    /// The masses and norms follow from the weights and repeats.
    pub fn weigh(&mut self) {
        fn derive(out: &mut [f64], weights: &[f64], repeats: &[f64], factor: impl Fn(f64) -> f64) {
            if weights.is_empty() {
                out.fill(1.0);
            } else if !out.is_empty() {
                out.copy_from_slice(weights);
            }
            out.iter_mut().zip(repeats).for_each(|(out, &repeats)| *out *= factor(repeats));
        }
        derive(&mut self.masses, &self.weights, &self.repeats, |repeats| repeats);
        derive(&mut self.norms, &self.weights, &self.repeats, f64::sqrt);
    }

    /// Observations are counted whatever their weights.
    pub fn observations(&self) -> Counts {
        if self.repeats.is_empty() {
            let classes = &self.positive;
            let positives: u32 = vectorized!(classes.iter().map(|&class| u32::from(class)).sum());
            Counts {
                positives: positives.into(),
                negatives: (self.len() as u32 - positives).into(),
            }
        } else {
            self.by_class(&self.repeats)
        }
    }

    pub fn by_class(&self, amounts: &[f64]) -> Counts {
        let records = self.positive.iter().zip(amounts);
        RunningCounts::total(records.map(|(&positive, &amount)| Counts::of(positive == 1, amount)))
    }
}
