//! Records travel to a range in order and as integers of variable length, so a key costs only its
//! gap from the one before.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, ScoreType, with_word};
use crate::input::{BLOCK_RECORDS, Block, Joined, Source, TakeBlock};
use crate::simd::Word;
use crate::store::Blob;

/// A column is either empty or as long as `gaps`.
#[derive(Default, Serialize, Deserialize)]
pub struct PackedRecords {
    gaps: Vec<u64>,
    /// Each entry is `observations << 1 | class`, or with weights the class alone.
    classes: Vec<u64>,
    /// Each entry is a mass and a norm.
    weights: Vec<[f64; 2]>,
    ids: Vec<u64>,
    #[serde(skip)]
    last_key: u64,
}

pub struct Entry {
    pub key: u64,
    pub positive: bool,
    pub mass: f64,
    /// There is a norm only with sampling weights.
    pub norm: Option<f64>,
    pub id: Option<u64>,
}

impl PackedRecords {
    pub fn len(&self) -> usize {
        self.gaps.len()
    }

    pub fn is_full(&self) -> bool {
        self.len() == BLOCK_RECORDS
    }

    #[inline(always)]
    pub fn push(&mut self, entry: Entry) {
        self.gaps.push(entry.key - std::mem::replace(&mut self.last_key, entry.key));
        let observations = if entry.norm.is_some() { 0 } else { entry.mass as u64 };
        self.classes.push(observations << 1 | u64::from(entry.positive));
        self.weights.extend(entry.norm.map(|norm| [entry.mass, norm]));
        self.ids.extend(entry.id);
    }

    /// No records remain afterwards.
    pub fn take_bytes(&mut self) -> Result<Vec<u8>> {
        let bytes = postcard::to_stdvec(self).map_err(|_| Error::Garbled);
        self.gaps.clear();
        self.classes.clear();
        self.weights.clear();
        self.ids.clear();
        self.last_key = 0;
        bytes
    }

    fn unpack<K: Word>(&self, span: Range<usize>, block: &mut Block) {
        block.resize(span.len(), false, false);
        let mut key: u64 = self.gaps[..span.start].iter().sum();
        for (at, record) in span.enumerate() {
            key += self.gaps[record];
            let class = self.classes[record];
            (block.keys_mut()[at], block.positive[at]) = (K::from_low_bits(key), class as u8 & 1);
            let (weights, observations) = (self.weights.get(record), (class >> 1) as f64);
            if let Some(mass) = block.masses.get_mut(at) {
                *mass = weights.map_or(observations, |weights| weights[0]);
            }
            if let Some(norm) = block.norms.get_mut(at) {
                *norm = weights.map_or_else(|| observations.sqrt(), |weights| weights[1]);
            }
            if let Some(id) = block.ids.get_mut(at) {
                *id = self.ids[record];
            }
        }
    }
}

/// Each body holds packed records, and comes with their number.
pub struct PackedSource<'a> {
    pub bodies: Joined<&'a (usize, Blob)>,
    pub score_type: ScoreType,
}

impl Source for PackedSource<'_> {
    fn rows(&self) -> usize {
        self.bodies.rows()
    }

    fn read(&self, rows: Range<usize>, block: &mut Block, take: TakeBlock) -> Result<()> {
        let mut scratch = Vec::new();
        for ((_, body), inside, _) in self.bodies.within(rows) {
            let packed: PackedRecords = postcard::from_bytes(body.piece().load(&mut scratch)?)
                .map_err(|_| Error::Garbled)?;
            with_word!(self.score_type, K => packed.unpack::<K>(inside, block));
            take(block)?;
        }
        Ok(())
    }
}
