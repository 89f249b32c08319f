//! Rows are validated, copied out of the caller's batches, and kept under a budget until swept.

mod chunk;
mod source;
mod text;
mod ungrouped;

pub use chunk::KeyedBatch;
pub(crate) use chunk::{Chunk, ingest};
pub(crate) use source::{ChunkSource, Window};
pub(crate) use text::{TextPiece, is_last};
pub(crate) use ungrouped::SpareIds;
