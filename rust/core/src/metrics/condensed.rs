//! Runs without positives can be joined. Figures of ranks alone come out the same, and with few
//! positives they have far less to add up.

use crate::engine::{MOST_RUNS, Runs};
use crate::simd::{Aligned, GROUP, nonzero, vectorized};

/// With more runs left than this, joining saves too little.
pub const MOST_JOINED: usize = MOST_RUNS / 4;

/// `take` gets the runs, joined if that pays. They then have no norms.
#[inline(always)]
pub fn condensed(runs: &Runs, take: impl FnOnce(&Runs)) {
    let (len, here) = (runs.len(), runs.totals());
    if len < MOST_JOINED || 10.0 * here.positives > here.negatives {
        return take(runs);
    }
    // A run is kept if it has positives, or the next one has.
    let (mut is_kept, mut kept) = (Aligned([0u8; MOST_RUNS]), [0; MOST_JOINED]);
    let pairs = is_kept.iter_mut().zip(runs.tp.iter().zip(&runs.tp[2..]));
    vectorized!(pairs.for_each(|(is_kept, (start, end))| *is_kept = (start != end).into()));
    is_kept[len - 1] = 1;
    let groups = is_kept[..len.next_multiple_of(GROUP)].as_chunks().0;
    let (read, left) = nonzero(groups, 0, &mut kept);
    if read < groups.len() {
        return take(runs);
    }
    let (mut keys, [mut tp, mut fp]) = ([0; MOST_JOINED], [[0.0; MOST_JOINED + 1]; 2]);
    for (index, run) in kept[..left].iter().map(|&run| run as usize).enumerate() {
        (keys[index], tp[index + 1], fp[index + 1]) =
            (runs.keys[run], runs.tp[run + 1], runs.fp[run + 1]);
    }
    take(&Runs {
        keys: &keys[..left],
        tp: &tp[..=left],
        fp: &fp[..=left],
        norms: None,
        above: runs.above,
    });
}
