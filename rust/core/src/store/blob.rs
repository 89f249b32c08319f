//! A blob is a piece of immutable bytes that outlives a call, and is kept under a memory budget.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bytemuck::{Pod, cast_slice};

use super::{Buffer, Piece, SpillFile};
use crate::base::{Context, Result, Share};

const LARGEST_SLAB: usize = 8 << 20;
/// A file's space is freed with its last blob, so no file grows much past this.
const LARGEST_FILE: u64 = 1 << 30;

/// A store keeps blobs in its share of the budget, and past that on disk.
pub struct Store {
    memory: usize,
    spill_dir: Option<PathBuf>,
    held: Arc<AtomicUsize>,
    cursor: SlabCursor,
    open: Mutex<OpenFile>,
}

/// The links here and in a cursor are weak, so that only blobs keep storage alive.
#[derive(Default)]
struct OpenFile {
    file: Weak<SpillFile>,
    /// A forked child shares the file with its parent, and must not append to it.
    owner: u32,
}

/// A cursor says where the next blob goes in memory. One blob keeps its whole slab alive, so blobs
/// that will outlive the others need a cursor of their own.
#[derive(Default)]
pub struct SlabCursor(Mutex<(Weak<Slab>, usize)>);

/// Many small blobs share a slab, so that they get huge pages too.
pub struct Slab {
    first: *mut u8,
    buffer: Buffer,
    held: Arc<AtomicUsize>,
}

// SAFETY: each part of a slab is written by one thread, before the blob that reads it exists.
unsafe impl Send for Slab {}
// SAFETY: as above.
unsafe impl Sync for Slab {}

impl Drop for Slab {
    fn drop(&mut self) {
        self.held.fetch_sub(self.buffer.bytes(), Ordering::Relaxed);
    }
}

/// A blob starts at a multiple of 8 bytes.
#[derive(Clone)]
pub struct Blob {
    location: Location,
    offset: u64,
    len: usize,
}

#[derive(Clone)]
enum Location {
    Memory(Arc<Slab>),
    Disk(Arc<SpillFile>),
}

impl Store {
    pub fn new(memory: usize, spill_dir: Option<PathBuf>) -> Self {
        Self {
            memory,
            spill_dir,
            held: Arc::default(),
            cursor: SlabCursor::default(),
            open: Mutex::default(),
        }
    }

    pub fn unbounded() -> Self {
        Self::new(usize::MAX, None)
    }

    pub(crate) fn context<'a>(&'a self, context: &Context<'a>) -> Context<'a> {
        context.within(Share::WORKING.of(self.memory), self.spill_dir.as_deref())
    }

    /// `fill` receives `len` bytes, zeroed and aligned to 8.
    pub(crate) fn write(&self, len: usize, fill: impl FnOnce(&mut [u8])) -> Result<Blob> {
        self.write_at(&self.cursor, len, fill)
    }

    pub(crate) fn write_at(
        &self,
        cursor: &SlabCursor,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<Blob> {
        if let Some((slab, offset)) = self.reserve(cursor, len.next_multiple_of(8))? {
            // SAFETY: `reserve` gives out each part of a slab once, and within its bounds.
            fill(unsafe { std::slice::from_raw_parts_mut(slab.first.add(offset), len) });
            return Ok(Blob { location: Location::Memory(slab), offset: offset as u64, len });
        }
        let mut staged = Buffer::of::<u8>(len)?;
        fill(staged.items_mut());
        let file = self.file()?;
        Ok(Blob { offset: file.append(staged.items())?, location: Location::Disk(file), len })
    }

    pub(crate) fn put<T: Pod>(&self, items: &[T]) -> Result<Blob> {
        self.write(size_of_val(items), |bytes| bytes.copy_from_slice(cast_slice(items)))
    }

    /// The result has the same bytes, counted against this budget.
    pub(crate) fn adopt(&self, cursor: &SlabCursor, blob: &Blob) -> Result<Blob> {
        match (&blob.location, blob.piece::<u8>()) {
            (Location::Memory(slab), Piece::Memory(bytes))
                if !Arc::ptr_eq(&slab.held, &self.held) =>
            {
                self.write_at(cursor, bytes.len(), |copy| copy.copy_from_slice(bytes))
            }
            _ => Ok(blob.clone()),
        }
    }

    fn reserve(&self, cursor: &SlabCursor, len: usize) -> Result<Option<(Arc<Slab>, usize)>> {
        let (open, used) = &mut *cursor.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slab = match open.upgrade() {
            Some(slab) if *used + len <= slab.buffer.bytes() => slab,
            full => {
                let grown = full.map_or(0, |slab| (4 * slab.buffer.bytes()).next_power_of_two());
                let bytes = grown.min(LARGEST_SLAB).min(Share::SLAB.of(self.memory)).max(len);
                if self.held.load(Ordering::Relaxed) + bytes > Share::STORED.of(self.memory) {
                    return Ok(None);
                }
                let mut buffer = Buffer::of::<u8>(bytes)?;
                self.held.fetch_add(bytes, Ordering::Relaxed);
                let first = buffer.items_mut().as_mut_ptr();
                let slab = Arc::new(Slab { first, buffer, held: Arc::clone(&self.held) });
                (*open, *used) = (Arc::downgrade(&slab), 0);
                slab
            }
        };
        *used += len;
        Ok(Some((slab, *used - len)))
    }

    fn file(&self) -> Result<Arc<SpillFile>> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        if let Some(file) =
            open.file.upgrade().filter(|file| open.owner == process && file.len() < LARGEST_FILE)
        {
            return Ok(file);
        }
        let file = Arc::new(SpillFile::create(self.spill_dir.as_deref())?);
        (open.file, open.owner) = (Arc::downgrade(&file), process);
        Ok(file)
    }
}

impl Blob {
    pub fn is_on_disk(&self) -> bool {
        matches!(self.location, Location::Disk(_))
    }

    pub fn piece<T: Pod>(&self) -> Piece<'_, T> {
        self.column(0, self.len / size_of::<T>())
    }

    /// `start` counts bytes, and `len` counts items.
    pub fn column<T: Pod>(&self, start: usize, len: usize) -> Piece<'_, T> {
        match &self.location {
            Location::Memory(slab) => {
                // SAFETY: this part of the slab was filled before the blob was made, and is never
                // written again.
                let bytes = unsafe {
                    std::slice::from_raw_parts(slab.first.add(self.offset as usize), self.len)
                };
                Piece::Memory(cast_slice(&bytes[start..start + len * size_of::<T>()]))
            }
            Location::Disk(file) => Piece::Disk { file, offset: self.offset + start as u64, len },
        }
    }
}
