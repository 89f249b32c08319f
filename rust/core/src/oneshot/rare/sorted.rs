//! The ordinary sweep puts the rare class in order.

use std::marker::PhantomData;

use super::collect::RareRows;
use crate::base::{Context, Result, reserve};
use crate::engine::{Purpose, Runs, Sink, partition};
use crate::input::{Batch, Source};
use crate::simd::{Word, vectorized};
use crate::store::Buffer;

pub struct Sorted<K> {
    /// Each row has a key, so that a position is a count. With weights, each run has one.
    keys: Buffer,
    /// With weights, this holds the weight before each key, and then the total.
    ahead: Buffer,
    pub total: f64,
    word: PhantomData<K>,
}

impl<K: Word> Sorted<K> {
    /// The result is `None` where the class has no rows.
    pub fn new(context: &Context, rare: RareRows<K>, batch: &Batch) -> Result<Option<Self>> {
        if rare.rows() == 0 {
            return Ok(None);
        }
        let weighted = batch.weights.is_some();
        let partition = partition(context, &rare, batch.totals(0..batch.rows()), Purpose::Figure)?;
        drop(rare);
        let lister = Lister::<K> { weighted, stretches: Vec::new() };
        let stretches = partition.sweep(context, lister)?.stretches;
        drop(partition);

        let len = stretches.iter().map(|stretch| stretch.keys.len()).sum();
        let mut keys = Buffer::of::<K>(len)?;
        let mut ahead = Buffer::of::<f64>(if weighted { len + 1 } else { 0 })?;
        let (mut keys_left, mut ahead_left) =
            (keys.items_mut::<K>(), ahead.items_mut::<f64>().get_mut(1..).unwrap_or_default());
        let slots = stretches.into_iter().map(|stretch| {
            let keys = keys_left.split_off_mut(..stretch.keys.len());
            (keys.zip(ahead_left.split_off_mut(..stretch.through.len())), stretch)
        });
        context.map(slots.collect(), |(slot, stretch)| {
            let (keys, ahead) = slot.expect("the buffers are as long as all the stretches");
            keys.copy_from_slice(&stretch.keys);
            ahead.copy_from_slice(&stretch.through);
            Ok(())
        })?;
        let total = ahead.items().last().copied().unwrap_or(len as f64);
        Ok(Some(Self { keys, ahead, total, word: PhantomData }))
    }

    pub fn keys(&self) -> &[K] {
        self.keys.items()
    }

    pub fn weight_ahead(&self) -> Option<&[f64]> {
        Some(self.ahead.items()).filter(|ahead| !ahead.is_empty())
    }
}

struct Stretch<K> {
    keys: Vec<K>,
    /// With weights, this holds the weight up to the end of each run.
    through: Vec<f64>,
}

struct Lister<K> {
    weighted: bool,
    stretches: Vec<Stretch<K>>,
}

impl<K: Word> Sink for Lister<K> {
    fn fork(&self, records: usize) -> Result<Self> {
        let mut stretch = Stretch { keys: Vec::new(), through: Vec::new() };
        reserve::grow(&mut stretch.keys, records)?;
        reserve::grow(&mut stretch.through, if self.weighted { records } else { 0 })?;
        Ok(Self { weighted: self.weighted, stretches: vec![stretch] })
    }

    fn runs(&mut self, runs: &Runs) -> Result<()> {
        let Stretch { keys, through } = &mut self.stretches[0];
        let (above, rows) = (runs.above.positives, runs.totals().positives as usize);
        if self.weighted {
            through.extend(runs.tp[1..].iter().map(|local| above + local));
        }
        if self.weighted || rows == runs.len() {
            vectorized!(keys.extend(runs.keys.iter().map(|&key| K::from_low_bits(key))));
        } else {
            let start = keys.len();
            keys.resize(start + rows, K::ZERO);
            // Each run marks its first slot, and the slots after it take the largest so far.
            let slots = &mut keys[start..];
            for (&key, &before) in runs.keys.iter().zip(runs.tp) {
                slots[before as u32 as usize] = K::from_low_bits(key);
            }
            let mut latest = K::ZERO;
            for slot in slots {
                latest = latest.max(*slot);
                *slot = latest;
            }
        }
        Ok(())
    }

    fn join(&mut self, later: Self) -> Result<()> {
        self.stretches.extend(later.stretches);
        Ok(())
    }
}
