//! Rows copied out of the caller's batches, validated and kept under a budget until they are swept.

mod census;
mod chunk;
mod source;
mod text;
mod ungrouped;

pub(crate) use census::{Census, ScoreMix};
pub use chunk::Table;
pub(crate) use chunk::{Chunk, ingest};
pub(crate) use source::{ChunkSource, Ids, Window};
pub(crate) use text::{TextPiece, is_last};
pub(crate) use ungrouped::SpareIds;
