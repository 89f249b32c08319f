//! The caller's columns are borrowed, and are validated and decoded a block at a time.

mod batch;
mod block;
mod column;
mod keys;
mod matrix;
mod number;
mod record;

use std::ops::Range;

pub use batch::{Batch, Labels};
pub(crate) use block::{BLOCK_RECORDS, Block, Wanted};
pub use column::Column;
pub use keys::{Keys, Text, factorize, find_words};
pub(crate) use matrix::Gatherer;
pub use matrix::Matrix;
pub use number::NumberType;
pub(crate) use record::{Normed, Payload, Record, Tagged, TakeRecords};

use crate::base::Result;
use crate::simd::Word;

pub(crate) type TakeBlock<'a> = &'a mut dyn FnMut(&Block) -> Result<()>;

/// A source can be read as records: one for each class that a row gives weight to.
pub(crate) trait Source: Sync {
    fn rows(&self) -> usize;

    /// No row gives more records than this.
    fn records_per_row(&self) -> usize {
        1
    }

    /// `block` is filled with the records of `rows`, in order, and `take` gets each filling.
    fn read(&self, rows: Range<usize>, block: &mut Block, take: TakeBlock) -> Result<()>;
}

/// A sample has the keys of short stretches from all over the source, and counts its positives. A
/// bad row is left for the full pass to report, which finds the first one.
pub(crate) fn sample<K: Word>(source: &dyn Source, stretches: usize) -> (Vec<K>, usize) {
    const STRETCH_ROWS: usize = 16;
    let step = source.rows() / stretches;
    let len = STRETCH_ROWS.min(step);
    let (mut keys, mut positives, mut block) = (Vec::new(), 0, Block::new(Wanted::default()));
    for stretch in 0..stretches {
        // The spacing is uneven, so that no period in the data lines up with it.
        let start = stretch * step + stretch.wrapping_mul(0x9e37_79b9) % (step - len + 1);
        let read = source.read(start..start + len, &mut block, &mut |block| {
            keys.extend_from_slice(block.keys());
            positives += block.positive.iter().map(|&class| usize::from(class)).sum::<usize>();
            Ok(())
        });
        if read.is_err() {
            break;
        }
    }
    (keys, positives)
}

/// The parts lie end to end, and are addressed by row.
pub struct Joined<T> {
    parts: Vec<T>,
    ends: Vec<usize>,
}

impl<T> Joined<T> {
    pub fn new(parts: Vec<T>, rows: impl Fn(&T) -> usize) -> Self {
        let mut end = 0;
        let ends = parts.iter().map(|part| {
            end += rows(part);
            end
        });
        Self { ends: ends.collect(), parts }
    }

    pub fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Each part that `rows` touches comes with the rows within it, and the row at which it starts.
    pub fn within(&self, rows: Range<usize>) -> impl Iterator<Item = (&T, Range<usize>, usize)> {
        let first = self.ends.partition_point(|&end| end <= rows.start);
        (first..self.parts.len()).map_while(move |part| {
            let start = if part == 0 { 0 } else { self.ends[part - 1] };
            (start < rows.end).then(|| {
                let inside = rows.start.max(start) - start..rows.end.min(self.ends[part]) - start;
                (&self.parts[part], inside, start)
            })
        })
    }
}
