//! An estimate of the number of distinct scores tells when ordering them would save memory.

use foldhash::HashSet;

use crate::base::{Result, with_word};
use crate::rows::Chunk;
use crate::simd::{Word, vectorized};

/// One distinct key in 2^this is kept.
const SAMPLE_BITS: u32 = 11;

/// A key is kept or not by its hash alone, so how often it occurs does not matter.
#[derive(Clone, Default)]
pub struct Distinct(HashSet<u64>);

impl Distinct {
    pub fn of(chunk: &Chunk) -> Result<Self> {
        let (scale, column) = chunk.layout.keys[0];
        let mut sample = Self::default();
        with_word!(scale.score_type, K => chunk.column::<K>(column, 0..chunk.records).stream(&mut Vec::new(), |keys| {
            sample.include(keys);
            Ok(())
        }))?;
        Ok(sample)
    }

    fn include<K: Word>(&mut self, keys: &[K]) {
        let kept = |key: K| {
            let folded = (key.to_u64() ^ key.to_u64() >> 32) as u32;
            (folded ^ folded >> 15).wrapping_mul(0x9e37_79b1) >> (32 - SAMPLE_BITS) == 1
        };
        vectorized!(for keys in keys.chunks(64) {
            if keys.iter().fold(false, |any, &key| any | kept(key)) {
                self.0.extend(keys.iter().filter(|&&key| kept(key)).map(|key| key.to_u64()));
            }
        });
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    pub fn estimate(&self) -> usize {
        self.0.len() << SAMPLE_BITS
    }
}
