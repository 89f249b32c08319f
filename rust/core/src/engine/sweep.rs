//! This is the sweep itself. Once the class totals above a range of scores are known, the range can
//! be ordered and folded on its own, and the results combine in order.

use std::ops::Range;

use super::Sink;
use crate::base::{Context, Counts, ROWS_PER_THREAD, Result, RunningCounts};

/// The score axis is cut into consecutive ranges that split no tie.
pub trait Ranges: Sync {
    fn count(&self) -> usize;

    /// A range holds this many records, of this weight.
    fn size(&self, range: usize) -> (usize, Counts);

    /// `sink` gets the runs of these ranges, on this thread.
    fn visit(
        &self,
        context: &Context,
        ranges: Range<usize>,
        above: Counts,
        sink: &mut dyn Sink,
    ) -> Result<()>;

    /// A range is cut finer if it is too large to order in one piece.
    fn split(&self, _context: &Context, _range: usize) -> Result<Option<Box<dyn Ranges>>> {
        Ok(None)
    }

    fn bytes_in_memory(&self) -> usize {
        0
    }

    fn totals(&self) -> Counts {
        RunningCounts::total((0..self.count()).map(|range| self.size(range).1))
    }
}

/// One thread takes these consecutive ranges.
struct Stretch {
    ranges: Range<usize>,
    records: usize,
    above: Counts,
}

/// Every run goes to a fork of `sink`, and the forks are then joined in order.
pub fn sweep<S: Sink>(
    context: &Context,
    ranges: &dyn Ranges,
    above: Counts,
    mut sink: S,
) -> Result<S> {
    let context = &context.less(ranges.bytes_in_memory());
    let records: usize = (0..ranges.count()).map(|range| ranges.size(range).0).sum();
    let quota = |left: usize| {
        match (context.threads, sink.forks_are_cheap()) {
            (1, _) => records,
            (threads, false) => records.div_ceil(threads),
            // Ever shorter stretches let the threads finish together, though ranges differ in cost.
            (threads, true) => (left / (3 * threads)).max(records / (128 * threads)),
        }
        .max(ROWS_PER_THREAD / 2)
    };
    // A range this large would leave the other threads idle, so they all work on it.
    let dominant = if context.threads == 1 { usize::MAX } else { records / (2 * context.threads) };

    let mut stretches: Vec<Stretch> = Vec::new();
    let mut running = RunningCounts::from(above);
    let (mut open, mut left) = (false, records);
    for range in 0..ranges.count() {
        let (len, counts) = ranges.size(range);
        let alone = len > dominant.max(ROWS_PER_THREAD);
        match stretches.last_mut() {
            Some(last)
                if open && !alone && (last.records < quota(left + last.records) || len == 0) =>
            {
                last.ranges.end += 1;
                last.records += len;
            }
            _ => stretches.push(Stretch {
                ranges: range..range + 1,
                records: len,
                above: running.get(),
            }),
        }
        open = !alone;
        left -= len;
        running += counts;
    }

    let parts = context.map(stretches, |stretch| {
        if stretch.ranges.len() == 1 && stretch.records > dominant {
            let own = context.divided(records.div_ceil(stretch.records));
            if let Some(finer) = ranges.split(&own, stretch.ranges.start)? {
                return sweep(&own, &*finer, stretch.above, sink.fork(0)?);
            }
        }
        let mut part = sink.fork(stretch.records)?;
        ranges.visit(&context.one_thread(), stretch.ranges, stretch.above, &mut part)?;
        Ok(part)
    })?;
    parts.into_iter().try_for_each(|part| sink.join(part))?;
    Ok(sink)
}
