//! Immutable bytes that outlive a call, kept under a memory budget.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bytemuck::{Pod, cast_slice};

use super::{Buffer, Piece, SpillFile};
use crate::context::Context;
use crate::error::Result;

const LARGEST_SLAB: usize = 8 << 20;
/// A file's space is freed with its last blob, so no file grows much past this.
const LARGEST_FILE: u64 = 1 << 30;

/// Half of the budget holds blobs. The other half is the working memory of one call.
pub struct Store {
    memory: usize,
    spill_dir: Option<PathBuf>,
    held: Arc<AtomicUsize>,
    open: Mutex<Open>,
}

/// Where the next blob goes. The links are weak, so that only blobs keep storage alive.
#[derive(Default)]
struct Open {
    slab: Weak<Slab>,
    slab_used: usize,
    file: Weak<SpillFile>,
    /// A forked child shares the file with its parent, and must not append to it.
    file_owner: u32,
}

/// Memory shared by many small blobs, so that they get huge pages too.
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

/// Starts at a multiple of 8 bytes.
#[derive(Clone)]
pub struct Blob {
    home: Home,
    offset: u64,
    len: usize,
}

#[derive(Clone)]
enum Home {
    Memory(Arc<Slab>),
    Disk(Arc<SpillFile>),
}

impl Store {
    pub fn new(memory: usize, spill_dir: Option<PathBuf>) -> Self {
        Self { memory, spill_dir, held: Arc::default(), open: Mutex::default() }
    }

    pub fn unbounded() -> Self {
        Self::new(usize::MAX, None)
    }

    pub(crate) fn context<'a>(&'a self, context: &Context<'a>) -> Context<'a> {
        context.within(self.memory / 2, self.spill_dir.as_deref())
    }

    /// A blob of `len` bytes, which `fill` receives zeroed and aligned to 8.
    pub(crate) fn write(&self, len: usize, fill: impl FnOnce(&mut [u8])) -> Result<Blob> {
        if let Some((slab, offset)) = self.reserve(len.next_multiple_of(8))? {
            // SAFETY: `reserve` gives out each part of a slab once, and within its bounds.
            fill(unsafe { std::slice::from_raw_parts_mut(slab.first.add(offset), len) });
            return Ok(Blob { home: Home::Memory(slab), offset: offset as u64, len });
        }
        let mut staged = Buffer::of::<u8>(len)?;
        fill(staged.items_mut());
        let file = self.file()?;
        Ok(Blob { offset: file.append(staged.items())?, home: Home::Disk(file), len })
    }

    pub(crate) fn put<T: Pod>(&self, items: &[T]) -> Result<Blob> {
        self.write(size_of_val(items), |bytes| bytes.copy_from_slice(cast_slice(items)))
    }

    /// The same bytes, counted against this budget.
    pub(crate) fn adopt(&self, blob: &Blob) -> Result<Blob> {
        match (&blob.home, blob.piece::<u8>()) {
            (Home::Memory(slab), Piece::Memory(bytes)) if !Arc::ptr_eq(&slab.held, &self.held) => {
                self.put(bytes)
            }
            _ => Ok(blob.clone()),
        }
    }

    fn reserve(&self, len: usize) -> Result<Option<(Arc<Slab>, usize)>> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let roomy = open.slab.upgrade().filter(|slab| open.slab_used + len <= slab.buffer.bytes());
        let slab = match roomy {
            Some(slab) => slab,
            None => {
                let held = self.held.load(Ordering::Relaxed);
                let largest = LARGEST_SLAB.min(self.memory / 32);
                let bytes = held.next_power_of_two().min(largest).max(len);
                if held + bytes > self.memory / 2 {
                    return Ok(None);
                }
                let mut buffer = Buffer::of::<u8>(bytes)?;
                self.held.fetch_add(bytes, Ordering::Relaxed);
                let first = buffer.items_mut().as_mut_ptr();
                let slab = Arc::new(Slab { first, buffer, held: Arc::clone(&self.held) });
                (open.slab, open.slab_used) = (Arc::downgrade(&slab), 0);
                slab
            }
        };
        open.slab_used += len;
        Ok(Some((slab, open.slab_used - len)))
    }

    fn file(&self) -> Result<Arc<SpillFile>> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        if let Some(file) = open
            .file
            .upgrade()
            .filter(|file| open.file_owner == process && file.len() < LARGEST_FILE)
        {
            return Ok(file);
        }
        let file = Arc::new(SpillFile::create(self.spill_dir.as_deref())?);
        (open.file, open.file_owner) = (Arc::downgrade(&file), process);
        Ok(file)
    }
}

impl Blob {
    pub fn piece<T: Pod>(&self) -> Piece<'_, T> {
        self.column(0, self.len / size_of::<T>())
    }

    /// `len` items from byte `start`.
    pub fn column<T: Pod>(&self, start: usize, len: usize) -> Piece<'_, T> {
        match &self.home {
            Home::Memory(slab) => {
                // SAFETY: this part of the slab was filled before the blob was made, and is never
                // written again.
                let bytes = unsafe {
                    std::slice::from_raw_parts(slab.first.add(self.offset as usize), self.len)
                };
                Piece::Memory(cast_slice(&bytes[start..start + len * size_of::<T>()]))
            }
            Home::Disk(file) => Piece::Disk { file, offset: self.offset + start as u64, len },
        }
    }
}
