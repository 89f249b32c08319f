//! Records wait in memory while the budget lasts, and past it in nameless files.

mod blob;
mod buckets;
mod buffer;
mod file;
mod replace;

use std::ops::Range;

pub use blob::Store;
pub(crate) use blob::{Blob, SlabCursor};
pub(crate) use buckets::{BucketWriter, Buckets};
pub(crate) use buffer::Buffer;
use bytemuck::{Pod, cast_slice_mut};
use file::SpillFile;
pub use file::default_spill_dir;
pub use replace::replace_file;

use crate::base::{Result, spans};

/// This much of a file is read at a time.
const READ_BYTES: usize = 1 << 17;

/// A piece holds consecutive items, wherever they are.
#[derive(Clone, Copy)]
pub(crate) enum Piece<'a, T> {
    Memory(&'a [T]),
    Disk { file: &'a SpillFile, offset: u64, len: usize },
}

impl<'a, T: Pod> Piece<'a, T> {
    pub fn len(&self) -> usize {
        match *self {
            Self::Memory(items) => items.len(),
            Self::Disk { len, .. } => len,
        }
    }

    pub fn slice(self, span: Range<usize>) -> Self {
        match self {
            Self::Memory(items) => Self::Memory(&items[span]),
            Self::Disk { file, offset, .. } => Self::Disk {
                file,
                offset: offset + (span.start * size_of::<T>()) as u64,
                len: span.len(),
            },
        }
    }

    /// The items are read into `scratch` if they are on disk.
    pub fn load<'s>(self, scratch: &'s mut Vec<T>) -> Result<&'s [T]>
    where
        'a: 's,
    {
        match self {
            Self::Memory(items) => Ok(items),
            Self::Disk { file, offset, len } => {
                if scratch.len() < len {
                    scratch.resize(len, T::zeroed());
                }
                file.read(offset, cast_slice_mut(&mut scratch[..len]))?;
                Ok(&scratch[..len])
            }
        }
    }

    /// `take` gets the items in order, a bounded number at a time.
    pub fn stream(
        self,
        scratch: &mut Vec<T>,
        mut take: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<()> {
        spans(0..self.len(), READ_BYTES / size_of::<T>())
            .try_for_each(|span| take(self.slice(span).load(scratch)?))
    }
}
