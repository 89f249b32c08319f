//! The engine turns rows into runs of tied scores, and feeds those to a sink in order.

mod order;
mod page;
mod partition;
mod runs;
mod segment;
mod sweep;
mod zones;

pub use order::{Extent, Orderer, RunBuffer, Sorter, gather};
pub use page::{Encoding, Page, PageReader, Shape};
pub use partition::{Partition, Purpose, cut, deal, partition};
pub use runs::{Both, Fold, MOST_RUNS, Member, Run, Runs, Sink};
pub use segment::{Segment, SegmentWriter};
pub use sweep::{Ranges, sweep};
pub use zones::Zones;
