//! This memory starts on a cache line. A vector stored across two lines costs several times more.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

pub(crate) const LINE_BYTES: usize = 64;

/// The first whole cache line starts at this index.
pub(crate) fn line_start<T>(values: &[T]) -> usize {
    values.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<T>()
}

#[repr(C, align(64))]
pub(crate) struct Aligned<T>(pub T);

impl<T> Deref for Aligned<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// The allocator's own aligned blocks are slow to get, so this starts a little way into a plain one.
#[derive(Default)]
pub(crate) struct AlignedVec<T> {
    storage: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Pod> AlignedVec<T> {
    /// The values so far are kept. Any further ones are unspecified.
    #[inline]
    pub fn resize(&mut self, len: usize) {
        if self.start + len > self.storage.len() {
            self.grow(len);
        }
        self.len = len;
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        let mut storage = vec![T::zeroed(); len + LINE_BYTES / size_of::<T>()];
        let start = line_start(&storage);
        storage[start..][..self.len].copy_from_slice(self);
        (self.storage, self.start) = (storage, start);
    }
}

impl<T> Deref for AlignedVec<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..][..self.len]
    }
}

impl<T> DerefMut for AlignedVec<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..][..self.len]
    }
}
