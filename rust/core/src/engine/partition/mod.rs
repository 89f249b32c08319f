//! One pass validates a source's rows, and cuts them into ranges that fit the cache.

mod cutter;
mod deal;
mod scattered;
mod unscattered;
mod zone_cuts;

pub use cutter::cut;
pub use deal::deal;
use scattered::Scattered;
use unscattered::Unscattered;

use crate::base::{Context, Counts, Result, Totals, with_word};
use crate::engine::{Ranges, Sink, sweep};
use crate::input::{Normed, Payload, Record, Source, Tagged};
use crate::simd::Word;

/// Up to this many bytes of records are sorted in one piece, with no scatter.
const UNSCATTERED_BYTES: usize = 1 << 18;

/// The purpose of a sweep decides what must travel with each key.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// A figure or a curve needs only the masses.
    Figure,
    /// Standard errors also need norms, which without weights follow from the counts.
    Summary,
    /// A placement goes back to its record's id.
    Placements,
}

pub struct Partition {
    ranges: Box<dyn Ranges>,
    /// With weights, the observations are counted only where norms travel.
    pub totals: Totals,
    /// This much weight precedes the ranges, where they are part of a longer axis.
    pub above: Counts,
}

impl Partition {
    pub fn sweep<S: Sink>(&self, context: &Context, sink: S) -> Result<S> {
        sweep(context, &*self.ranges, self.above, sink)
    }
}

/// `known` describes the source's rows, whose weight is found on the way.
pub fn partition(
    context: &Context,
    source: &dyn Source,
    known: Totals,
    purpose: Purpose,
) -> Result<Partition> {
    let (ranges, observations) = with_word!(known.scale().score_type, K => match purpose {
        Purpose::Placements if known.has_amounts() => read::<K, Tagged<Normed>>(context, source),
        Purpose::Placements => read::<K, Tagged<()>>(context, source),
        Purpose::Summary if known.weighted => read::<K, Normed>(context, source),
        _ if known.has_amounts() => read::<K, f64>(context, source),
        _ => read::<K, ()>(context, source),
    })?;
    let totals = known.weighed(ranges.totals(), observations)?;
    Ok(Partition { ranges, totals, above: Counts::default() })
}

fn read<K: Word, P: Payload>(
    context: &Context,
    source: &dyn Source,
) -> Result<(Box<dyn Ranges>, Counts)> {
    if source.rows() * source.records_per_row() * size_of::<Record<K, P>>() <= UNSCATTERED_BYTES {
        let (ranges, observations) = Unscattered::<K, P>::read(source)?;
        Ok((Box::new(ranges), observations))
    } else {
        let (ranges, observations) = Scattered::<K, P>::read(context, source)?;
        Ok((Box::new(ranges), observations))
    }
}
