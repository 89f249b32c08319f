//! One range of records becomes runs, in whichever way suits its keys.

mod cumulate;
mod dense_keys;
mod extent;
mod lines;
mod radix;
mod repeated_keys;
mod run_buffer;

use bytemuck::Zeroable;
use cumulate::{Cumulator, Workspace};
use dense_keys::DenseCounter;
pub use extent::Extent;
use lines::LineSorter;
pub use radix::Sorter;
pub use run_buffer::RunBuffer;

use crate::base::{Counts, Result};
use crate::engine::Sink;
use crate::input::{Payload, Record, TakeRecords};
use crate::simd::{Line, Word};
use crate::store::Buffer;

/// This hands over records, a stretch at a time. It may be called more than once.
pub type ReadRecords<'a, K, P> = &'a dyn Fn(TakeRecords<K, P>) -> Result<()>;

/// `out` is exactly as long as the records.
pub fn gather<K: Word, P: Payload>(
    read: ReadRecords<K, P>,
    out: &mut [Record<K, P>],
) -> Result<()> {
    let mut filled = 0;
    read(&mut |piece, upcoming| {
        upcoming.prefetch_all(piece.len());
        out[filled..filled + piece.len()].copy_from_slice(piece);
        filled += piece.len();
        Ok(())
    })
}

/// An orderer takes consecutive ranges, and keeps its working memory between them.
pub struct Orderer<'a> {
    pub out: Cumulator<'a>,
    dense: DenseCounter,
    lines: LineSorter,
    sorter: Sorter,
    scratch: Buffer,
}

impl Orderer<'_> {
    /// The buffers stay on the stack, since allocating or moving them would slow a short call.
    pub fn lend<R>(above: Counts, work: impl FnOnce(&mut Orderer) -> R) -> R {
        let mut buffer = RunBuffer::new();
        let mut workspace = Workspace::zeroed();
        work(&mut Orderer {
            out: Cumulator::new(above, &mut buffer, &mut workspace),
            dense: DenseCounter::default(),
            lines: LineSorter::default(),
            sorter: Sorter::default(),
            scratch: Buffer::default(),
        })
    }

    /// Such a range is only counted, in memory that does not grow with its length.
    pub fn counts<K: Word, P: Payload>(extent: &Extent<K>) -> bool {
        extent.min == extent.max || DenseCounter::suits::<K, P>(extent)
    }

    /// `top` is the top bit of the range's keys. They are `evenly_spread` if a sample set their bounds.
    pub fn order<K: Word, P: Payload>(
        &mut self,
        extent: &Extent<K>,
        top: K,
        evenly_spread: bool,
        read: ReadRecords<K, P>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let (counts, len) = (extent.counts.get(), extent.len);
        if extent.min == extent.max {
            return self.out.tie((top | extent.min).to_u64(), counts, read, sink);
        }
        if DenseCounter::suits::<K, P>(extent) {
            return self.dense.count(extent, top, read, &mut self.out, sink);
        }
        if repeated_keys::may_suit::<K, P>(extent)
            && repeated_keys::count(top, read, &mut self.out, sink)?
        {
            return Ok(());
        }
        let scratch = self.scratch.at_least::<Record<K, P>>(2 * len + Line::capacity::<K>())?;
        if evenly_spread && self.lines.takes::<K, P>(extent) {
            self.lines.sort(extent, read, &mut self.sorter, scratch)?;
        } else {
            let (records, spare) = scratch.split_at_mut(len);
            gather(read, records)?;
            self.sorter.sort(records, &mut spare[..len], extent);
        }
        self.out.sorted(&scratch[..len], top, counts.reciprocals(), sink)
    }
}
