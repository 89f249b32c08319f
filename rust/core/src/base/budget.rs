//! This is the plan of the memory budget. Each fraction that any stage takes is named here.
//!
//! Memory is divided in advance and never claimed in a race. So the same call always spills at the
//! same points, and gives the same bits.

/// A share is a numerator and a denominator.
#[derive(Clone, Copy)]
pub struct Share(usize, usize);

/// These are shares of the user's budget.
impl Share {
    /// This holds rows and ordered runs between calls.
    pub const STORED: Self = Self(1, 2);
    /// One slab of `STORED` takes no more, since a single blob can keep it alive.
    pub const SLAB: Self = Self(1, 32);
    /// This is the working memory of one call.
    pub const WORKING: Self = Self(1, 2);
}

/// These are shares of the working memory that a stage was given.
impl Share {
    /// While placements are found, this holds the records by score.
    pub const BY_SCORE: Self = Self(1, 2);
    /// This holds placements or text keys, in buckets by id.
    pub const BY_ID: Self = Self(1, 2);
    /// The scatter leaves the rest for ordering the ranges.
    pub const SCATTER: Self = Self(7, 8);
    /// Half-filled cells, one for each bucket, take no more of a scatter's memory.
    pub const OPEN_CELLS: Self = Self(1, 8);
    /// A range is sorted only if its records fit here, since the sort needs copies of them.
    pub const SORTED_RANGE: Self = Self(1, 4);
    /// A hash table that has just doubled is under half full, and the old one is still there.
    pub const HASH_ENTRIES: Self = Self(1, 4);

    pub fn of(self, bytes: usize) -> usize {
        bytes / self.1 * self.0
    }
}
