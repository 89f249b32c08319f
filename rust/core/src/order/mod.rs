//! One range of records into runs.

mod cumulate;
mod dense;
mod extent;
mod radix;
mod run_buffer;

pub use cumulate::Cumulator;
pub use dense::Tally;
pub use extent::Extent;
pub use radix::Sorter;
pub use run_buffer::RunBuffer;
