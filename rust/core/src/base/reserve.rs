//! Running out of memory gives an error here, where Rust would abort.
//!
//! Large allocations may fail, and say so. For the many small ones, a block of address space is
//! set aside. When one fails, the block is freed to make room for it, and every running call stops
//! at its next check.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};
use std::time::Duration;

use super::{Error, Result};

/// The reserve is never touched, so it takes no physical memory. glibc returns a block over 32 MB
/// to the system, and needs 64 MB to give a thread an arena of its own.
const RESERVE: Layout = Layout::new::<[u8; 48 << 20]>();

static BLOCK: AtomicPtr<u8> = AtomicPtr::new(null_mut());
static SPENT: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The allocation under way reports its own failure, and so leaves the reserve alone.
    static MAY_FAIL: Cell<bool> = const { Cell::new(false) };
}

/// This must be the global allocator, and [`Self::refill`] must come before each call.
pub struct ReserveAllocator;

impl ReserveAllocator {
    pub fn refill() -> Result<()> {
        if SPENT.load(SeqCst) || BLOCK.load(SeqCst).is_null() {
            // SAFETY: the layout is not empty.
            let block = unsafe { System.alloc(RESERVE) };
            if block.is_null() {
                return Err(Error::OutOfMemory(RESERVE.size()));
            }
            SPENT.store(false, SeqCst);
            release(BLOCK.swap(block, SeqCst));
        }
        Ok(())
    }
}

pub(crate) fn check() -> Result<()> {
    if SPENT.load(SeqCst) { Err(Error::OutOfMemory(RESERVE.size())) } else { Ok(()) }
}

/// `allocate` must return an error where it fails.
pub(crate) fn fallibly<R>(allocate: impl FnOnce() -> R) -> R {
    MAY_FAIL.set(true);
    let result = allocate();
    MAY_FAIL.set(false);
    result
}

/// A vector that may outgrow the reserve must get its capacity here.
pub(crate) fn grow<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() >= more {
        return Ok(());
    }
    fallibly(|| items.try_reserve(more))
        .map_err(|_| Error::OutOfMemory((items.len() + more) * size_of::<T>()))
}

fn release(block: *mut u8) {
    if !block.is_null() {
        // SAFETY: `refill` allocated it, and only one swap takes it out of `BLOCK`.
        unsafe { System.dealloc(block, RESERVE) }
    }
}

#[inline]
fn persist(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let first = allocate();
    if first.is_null() && !MAY_FAIL.get() { retry(&allocate) } else { first }
}

/// It takes several tries, since another thread may be about to free the reserve or its buffers.
#[cold]
fn retry(allocate: &dyn Fn() -> *mut u8) -> *mut u8 {
    for pause in [0, 1, 10, 100] {
        SPENT.store(true, SeqCst);
        release(BLOCK.swap(null_mut(), SeqCst));
        std::thread::sleep(Duration::from_millis(pause));
        let memory = allocate();
        if !memory.is_null() {
            return memory;
        }
    }
    null_mut()
}

// SAFETY: all memory comes from `System` and goes back to it, on the caller's own terms.
unsafe impl GlobalAlloc for ReserveAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        persist(|| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        persist(|| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above, and a failed attempt leaves `memory` as it was.
        persist(|| unsafe { System.realloc(memory, layout, bytes) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
