//! A buffer is zeroed memory whose allocation may fail. A large one lies on huge pages.

use bytemuck::{Pod, cast_slice, cast_slice_mut, try_zeroed_vec};
use memmap2::MmapMut;

use crate::base::{Error, Result, reserve};
use crate::simd::{LINE_BYTES, line_start};

const HUGE_PAGE: usize = 2 << 20;
/// The allocator reuses smaller blocks, which then need no page faults at all.
const SMALLEST_MAPPING: usize = 4 * HUGE_PAGE;

/// A buffer starts on a cache line.
pub struct Buffer {
    memory: Memory,
    bytes: usize,
}

enum Memory {
    /// The number is the index of the first word in use.
    Heap(Vec<u64>, usize),
    Mapped(MmapMut),
}

impl Default for Buffer {
    fn default() -> Self {
        Self { memory: Memory::Heap(Vec::new(), 0), bytes: 0 }
    }
}

impl Buffer {
    pub fn of<T: Pod>(len: usize) -> Result<Self> {
        reserve::check()?;
        let bytes = len.saturating_mul(size_of::<T>());
        let memory = if bytes < SMALLEST_MAPPING {
            reserve::fallibly(|| try_zeroed_vec::<u64>((bytes + LINE_BYTES).div_ceil(8))).ok().map(
                |words| {
                    let start = line_start(&words);
                    Memory::Heap(words, start)
                },
            )
        } else {
            // Faulting in small pages costs as much as the sweep itself. The kernel aligns a
            // mapping for huge pages when its length is a multiple of one.
            bytes
                .checked_next_multiple_of(HUGE_PAGE)
                .and_then(|bytes| MmapMut::map_anon(bytes).ok())
                .map(|map| {
                    #[cfg(target_os = "linux")]
                    let _ = map.advise(memmap2::Advice::HugePage);
                    Memory::Mapped(map)
                })
        };
        Ok(Self { memory: memory.ok_or(Error::OutOfMemory(bytes))?, bytes })
    }

    /// The buffer must be about to be dropped. Unlike unmapping, this runs on many threads at once.
    pub fn free_pages(&mut self) {
        #[cfg(target_os = "linux")]
        if let Memory::Mapped(map) = &mut self.memory {
            // SAFETY: this only zeroes private memory, which nothing else borrows.
            let _ = unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// If the buffer has fewer than `len` items, all are replaced by zeros.
    pub fn at_least<T: Pod>(&mut self, len: usize) -> Result<&mut [T]> {
        if self.bytes < len * size_of::<T>() {
            *self = Self::default();
            *self = Self::of::<T>(len + len / 4)?;
        }
        Ok(&mut self.items_mut()[..len])
    }

    pub fn items<T: Pod>(&self) -> &[T] {
        let all: &[u8] = match &self.memory {
            Memory::Heap(words, start) => cast_slice(&words[*start..]),
            Memory::Mapped(map) => map,
        };
        cast_slice(&all[..self.bytes - self.bytes % size_of::<T>()])
    }

    pub fn items_mut<T: Pod>(&mut self) -> &mut [T] {
        let all: &mut [u8] = match &mut self.memory {
            Memory::Heap(words, start) => cast_slice_mut(&mut words[*start..]),
            Memory::Mapped(map) => map,
        };
        cast_slice_mut(&mut all[..self.bytes - self.bytes % size_of::<T>()])
    }
}
