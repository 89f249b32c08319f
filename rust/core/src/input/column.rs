//! A borrowed column of numbers is read in place and in its own type.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::number::{Number, NumberType, with_number};
use crate::base::{Score, ScoreType};
use crate::simd::{Upcoming, vectorized};

#[derive(Clone, Copy)]
pub struct Column<'a> {
    first: *const u8,
    stride: isize,
    len: usize,
    number_type: NumberType,
    borrowed: PhantomData<&'a [u8]>,
}

// SAFETY: a column only reads memory that outlives it.
unsafe impl Send for Column<'_> {}
// SAFETY: as above.
unsafe impl Sync for Column<'_> {}

impl<'a> Column<'a> {
    /// # Safety
    /// For each `row < len`, a number of this type must be readable for `'a` at
    /// `first + row * stride` bytes; it need not be aligned. Each is copied out before it is
    /// checked or used, so a foreign write meanwhile can spoil a result but never memory.
    pub unsafe fn from_raw(
        first: *const u8,
        stride: isize,
        len: usize,
        number_type: NumberType,
    ) -> Self {
        Self { first, stride, len, number_type, borrowed: PhantomData }
    }

    pub fn from_slice<T: Pod>(values: &'a [T], number_type: NumberType) -> Self {
        assert_eq!(size_of::<T>(), with_number!(number_type, N => size_of::<N>()));
        // SAFETY: the slice holds `len` numbers of this size, and any bits are a number.
        unsafe {
            Self::from_raw(
                values.as_ptr().cast(),
                size_of::<T>() as isize,
                values.len(),
                number_type,
            )
        }
    }

    /// # Safety
    /// The column that lies `bytes` further on must be valid too.
    pub(super) unsafe fn moved(self, bytes: isize) -> Self {
        Self { first: self.first.wrapping_offset(bytes), ..self }
    }

    pub(super) fn stride(&self) -> isize {
        self.stride
    }

    pub fn rows(&self) -> usize {
        self.len
    }

    pub fn score_type(&self) -> ScoreType {
        with_number!(self.number_type, N => N::SCORE_TYPE)
    }

    pub(super) fn number_type(&self) -> NumberType {
        self.number_type
    }

    pub(super) fn at(&self, row: usize) -> Upcoming {
        Upcoming { address: self.first.addr(), stride: self.stride }.skip(row)
    }

    pub(super) fn upcoming(&self, row: usize) -> Upcoming {
        self.at(row + Upcoming::ROWS)
    }

    /// `out` is filled from row `start` on. The result tells whether `convert` approved of all.
    #[inline(always)]
    pub(super) fn read<N: Number, T>(
        &self,
        start: usize,
        out: &mut [T],
        convert: impl Fn(N) -> (T, bool),
    ) -> bool {
        #[inline(always)]
        fn fill<N, T>(
            out: &mut [T],
            number: impl Fn(usize) -> N,
            convert: impl Fn(N) -> (T, bool),
        ) -> bool {
            let mut valid = true;
            for (row, out) in out.iter_mut().enumerate() {
                let (value, approved) = convert(number(row));
                *out = value;
                valid &= approved;
            }
            valid
        }

        assert!(start <= self.len && out.len() <= self.len - start);
        assert_eq!(size_of::<N>(), with_number!(self.number_type, Own => size_of::<Own>()));
        let (stride, size) = (self.stride, size_of::<N>() as isize);
        let first = self.first.wrapping_offset(start as isize * stride);
        // SAFETY: `fill` asks only for rows under `out.len()`, which the assertions keep inside
        // the column, and any bits are an `N`.
        let at = move |row: usize, stride| unsafe {
            first.offset(row as isize * stride).cast::<N>().read_unaligned()
        };
        if stride == size {
            vectorized!(fill(out, move |row| at(row, size_of::<N>() as isize), convert))
        } else if stride == 2 * size {
            // The positive column of `predict_proba` has this stride.
            vectorized!(fill(out, move |row| at(row, 2 * size_of::<N>() as isize), convert))
        } else {
            fill(out, move |row| at(row, stride), convert)
        }
    }

    /// The result tells whether all the numbers are finite and not negative.
    pub(super) fn read_amounts(&self, start: usize, out: &mut [f64]) -> bool {
        with_number!(self.number_type, N => self.read(start, out, |number: N| {
            (number.to_f64(), number.is_finite() & (number.to_f64() >= 0.0))
        }))
    }

    pub(crate) fn read_identities(&self, start: usize, out: &mut [u64]) {
        with_number!(self.number_type, N => self.read(start, out, |number: N| (number.identity(), true)));
    }

    pub(crate) fn get(&self, row: usize) -> Score {
        let mut one = [Score::Integer(0)];
        with_number!(self.number_type, N => self.read(row, &mut one, |number: N| (number.score(), true)));
        one[0]
    }
}
