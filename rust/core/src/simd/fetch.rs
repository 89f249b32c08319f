//! These loops load from all over memory, and ask for memory before it is needed.

use super::ACTIVE;

/// This sets `out[i] = table[slot(indices[i])]`, and fetches the `upcoming` input meanwhile. It is
/// kept from the vector units, whose gathers are slower than plain loads.
#[inline(never)]
pub(crate) fn look_up<T: Copy, const COLUMNS: usize>(
    table: &[T],
    indices: &[u32],
    slot: impl Fn(u32) -> u32,
    upcoming: [Upcoming; COLUMNS],
    out: &mut [T],
) {
    let ((eights, rest), (out_eights, out_rest)) =
        (indices.as_chunks::<8>(), out.as_chunks_mut::<8>());
    for (eighth, (out, indices)) in out_eights.iter_mut().zip(eights).enumerate() {
        upcoming.iter().for_each(|column| column.prefetch(8 * eighth));
        for lane in 0..8 {
            out[lane] = table[slot(indices[lane]) as usize];
        }
    }
    out_rest.iter_mut().zip(rest).for_each(|(out, &index)| *out = table[slot(index) as usize]);
}

/// `step` runs on each of `0..len`, eight to a loop, while as many `upcoming` rows are fetched. The
/// fetches are spread out, because the processor drops most of a burst.
#[inline(always)]
pub(crate) fn unrolled_fetching(len: usize, upcoming: Upcoming, mut step: impl FnMut(usize)) {
    for eighth in 0..len / 8 {
        upcoming.prefetch(8 * eighth);
        if upcoming.stride > 8 {
            upcoming.prefetch(8 * eighth + 4);
        }
        for lane in 0..8 {
            step(8 * eighth + lane);
        }
    }
    (len / 8 * 8..len).for_each(step);
}

/// The bytes are asked into the cache. Nothing is read, so any address will do.
#[inline(always)]
pub(crate) fn prefetch(start: *const u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..bytes).step_by(super::LINE_BYTES) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch never faults, and SSE is part of x86-64.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(offset).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, bytes);
}

/// A column is about to be read at this address, with `stride` bytes from row to row.
#[derive(Clone, Copy)]
pub(crate) struct Upcoming {
    pub address: usize,
    pub stride: isize,
}

impl Default for Upcoming {
    fn default() -> Self {
        Self { address: ACTIVE.as_ptr().addr(), stride: 0 }
    }
}

impl Upcoming {
    /// Fetching looks this far ahead of the rows being read.
    pub const ROWS: usize = 1024;

    pub fn at<T>(values: &[T]) -> Self {
        Self { address: values.as_ptr().addr(), stride: size_of::<T>() as isize }
    }

    pub fn after_slice<T>(values: &[T]) -> Self {
        Self::at(values).skip(Self::ROWS)
    }

    #[inline(always)]
    pub fn skip(self, rows: usize) -> Self {
        let bytes = (rows as isize).wrapping_mul(self.stride);
        Self { address: self.address.wrapping_add_signed(bytes), ..self }
    }

    /// The rows must follow one another closely.
    pub fn prefetch_all(self, rows: usize) {
        prefetch(std::ptr::without_provenance(self.address), rows * self.stride.unsigned_abs());
    }

    #[inline(always)]
    pub fn prefetch(self, row: usize) {
        prefetch(std::ptr::without_provenance(self.skip(row).address), 1);
    }
}
