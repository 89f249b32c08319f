//! Each id in a bucket gets a state, in a bounded amount of memory.

use std::collections::HashMap;
use std::hash::BuildHasher;

use bytemuck::Pod;
use foldhash::fast::FixedState;

use crate::base::{Context, Result, Share};
use crate::store::Buckets;

/// A fixed seed makes the order of iteration, and so every sum, the same each time.
pub type States<S> = HashMap<u64, S, FixedState>;

/// Each item is applied, in order, to the state of its id, and `done` gets the states. If they do
/// not all fit in the context's memory, the bucket is read several times, for some ids each time.
#[inline(always)]
pub fn by_id<T: Pod, S: Default>(
    context: &Context,
    buckets: &Buckets<T>,
    bucket: usize,
    id: impl Fn(T) -> u64,
    mut apply: impl FnMut(&mut S, T),
    mut done: impl FnMut(&States<S>) -> Result<()>,
) -> Result<()> {
    let most_states = (Share::HASH_ENTRIES.of(context.memory) / size_of::<(u64, S)>()).max(1 << 12);
    let mut states = States::<S>::default();
    // Each pass takes the ids whose hash ends in these bits.
    let mut passes = vec![(0, 0)];
    while let Some((bits, ending)) = passes.pop() {
        let in_pass = |id: u64| {
            bits == 0
                || foldhash::quality::FixedState::with_seed(1).hash_one(id) % (1 << bits) == ending
        };
        states.clear();
        buckets.read(context, bucket, |items| {
            for &item in items {
                if states.len() <= most_states && in_pass(id(item)) {
                    apply(states.entry(id(item)).or_default(), item);
                }
            }
            Ok(())
        })?;
        if states.len() <= most_states {
            done(&states)?;
        } else {
            passes.extend((0..4).map(|more| (bits + 2, ending | more << bits)));
        }
    }
    Ok(())
}
