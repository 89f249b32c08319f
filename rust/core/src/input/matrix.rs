//! A borrowed matrix is read a column at a time.

use std::ops::Range;

use super::Column;
use super::number::with_number;
use crate::base::{Result, spans};
use crate::simd::LINE_BYTES;
use crate::store::Buffer;

const TILE_ROWS: usize = 64;
const MOST_GATHERED_BYTES: usize = 16 << 20;

/// The columns have one type, and lie a fixed distance apart.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    first: Column<'a>,
    stride: isize,
    columns: usize,
}

impl<'a> Matrix<'a> {
    /// # Safety
    /// For each `index < columns`, `first` moved by `index * stride` bytes must be a valid column.
    pub unsafe fn from_raw(first: Column<'a>, stride: isize, columns: usize) -> Self {
        Self { first, stride, columns }
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.first.rows(), self.columns)
    }

    fn column(&self, index: usize) -> Column<'a> {
        assert!(index < self.columns);
        // SAFETY: `from_raw` was promised this column.
        unsafe { self.first.moved(index as isize * self.stride) }
    }
}

/// A gatherer hands out a matrix's columns in rising order. Where neighbours share their cache
/// lines, they are copied together, so that each line is fetched once.
pub struct Gatherer<'a> {
    matrix: Matrix<'a>,
    /// No column from here on is wanted.
    end: usize,
    gathered: Range<usize>,
    copies: Buffer,
}

impl<'a> Gatherer<'a> {
    pub fn new(matrix: Matrix<'a>, end: usize) -> Self {
        Self { matrix, end, gathered: 0..0, copies: Buffer::default() }
    }

    pub fn column(&mut self, index: usize) -> Result<Column<'_>> {
        let (first, rows) = (self.matrix.first, self.matrix.first.rows());
        with_number!(first.number_type(), N => {
            if !self.gathered.contains(&index) {
                let affordable = MOST_GATHERED_BYTES / (rows * size_of::<N>()).max(1);
                let count = (LINE_BYTES / size_of::<N>()).min(affordable).min(self.end - index);
                if count < 2 || rows < TILE_ROWS || first.stride().unsigned_abs() < LINE_BYTES {
                    return Ok(self.matrix.column(index));
                }
                self.gathered = index..index + count;
                let copies = self.copies.at_least::<N>(rows * count)?;
                for tile in spans(0..rows, TILE_ROWS) {
                    for (index, copy) in self.gathered.clone().zip(copies.chunks_mut(rows)) {
                        // Each column fetches its share of a later tile.
                        let share = TILE_ROWS.div_ceil(count);
                        let later = tile.end + (index - self.gathered.start) * share;
                        for edge in [self.gathered.start, self.gathered.end - 1] {
                            let upcoming = self.matrix.column(edge).at(later);
                            (0..share).for_each(|row| upcoming.prefetch(row));
                        }
                        self.matrix.column(index).read(tile.start, &mut copy[tile.clone()], |number: N| (number, true));
                    }
                }
            }
            let copy = &self.copies.items::<N>()[(index - self.gathered.start) * rows..][..rows];
            Ok(Column::from_slice(copy, first.number_type()))
        })
    }
}
