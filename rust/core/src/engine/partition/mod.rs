//! Validates a source's rows and cuts them into ranges that fit the cache, in one pass.

mod cuts;
mod deal;
mod scattered;
mod whole;

pub use deal::deal;
use scattered::Scattered;
use whole::Whole;

use crate::base::{Context, Counts, Result, ScoreType, check_weights, with_word};
use crate::engine::Ranges;
use crate::input::{Normed, Payload, Record, Source, Tagged};
use crate::simd::Word;

/// Up to this many bytes of records are sorted in one piece, with no scatter.
const WHOLE_BYTES: usize = 1 << 18;

/// What must travel with each key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Load {
    Nothing,
    Mass,
    MassAndNorm,
    Id,
    Everything,
}

impl Load {
    /// Standard errors need norms, which without weights follow from the counts.
    pub fn for_summary(weighted: bool, repeats: bool) -> Self {
        match (weighted, repeats) {
            (true, _) => Self::MassAndNorm,
            (false, true) => Self::Mass,
            (false, false) => Self::Nothing,
        }
    }

    /// A placement goes to its record's id, with its amount where records differ in that.
    pub fn for_placements(has_amounts: bool) -> Self {
        if has_amounts { Self::Everything } else { Self::Id }
    }
}

pub struct Partition {
    pub ranges: Box<dyn Ranges>,
    pub totals: Counts,
    /// How many observations each class has, whatever their weights. Counted only with norms.
    pub observations: Option<Counts>,
}

pub fn partition(
    context: &Context,
    source: &dyn Source,
    score_type: ScoreType,
    load: Load,
) -> Result<Partition> {
    let (ranges, observations) = with_word!(score_type, K => match load {
        Load::Nothing => cut::<K, ()>(context, source),
        Load::Mass => cut::<K, f64>(context, source),
        Load::MassAndNorm => cut::<K, Normed>(context, source),
        Load::Id => cut::<K, Tagged<()>>(context, source),
        Load::Everything => cut::<K, Tagged<Normed>>(context, source),
    })?;
    let totals = ranges.totals();
    check_weights(totals)?;
    let observations = matches!(load, Load::MassAndNorm | Load::Everything).then_some(observations);
    Ok(Partition { ranges, totals, observations })
}

fn cut<K: Word, P: Payload>(
    context: &Context,
    source: &dyn Source,
) -> Result<(Box<dyn Ranges>, Counts)> {
    if source.rows() * source.records_per_row() * size_of::<Record<K, P>>() <= WHOLE_BYTES {
        Whole::<K, P>::read(source)
            .map(|(whole, observations)| (Box::new(whole) as _, observations))
    } else {
        Scattered::<K, P>::read(context, source)
            .map(|(scattered, observations)| (Box::new(scattered) as _, observations))
    }
}
