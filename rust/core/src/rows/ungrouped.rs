//! A row with no group key is a cluster of its own, so its records need ids that no key has.

use serde::{Deserialize, Serialize};

use super::Window;
use crate::base::{Context, Result};

/// The records of ungrouped rows take these consecutive ids. The default holds none.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpareIds {
    first: u64,
    count: u64,
}

impl SpareIds {
    /// A cluster's senders cannot see each other's keys, so they all use these. As signed integers
    /// they lie under -2^61, and a cluster's ids for text keys are never negative.
    pub const ON_A_CLUSTER: Self = Self { first: 0b11 << 62, count: 1 << 61 };

    /// Each sender gets its own part of [`Self::ON_A_CLUSTER`].
    pub fn of_sender(sender: u64, senders: u64) -> Self {
        let count = Self::ON_A_CLUSTER.count / senders;
        Self { first: Self::ON_A_CLUSTER.id(sender * count), count }
    }

    /// Where any record is ungrouped, there is an id for each record of these windows.
    pub fn among(context: &Context, windows: &[Window]) -> Result<Self> {
        if windows.iter().all(|window| window.chunk.layout.ungrouped.is_none()) {
            return Ok(Self::default());
        }
        let count = windows.iter().map(|window| window.records.len() as u64).sum();
        let mut spare = Self { count, ..Self::ON_A_CLUSTER };
        // Only keys that are themselves 64-bit hashes are likely to lie here, and few of those.
        while context.map(windows.iter().collect(), |window| spare.meets(window))?.contains(&true) {
            spare.first = spare.first.wrapping_add(0x9e37_79b9_7f4a_7c15);
        }
        Ok(spare)
    }

    fn meets(self, window: &Window) -> Result<bool> {
        let Some(keys) = window.groups(window.records.clone()) else { return Ok(false) };
        Ok(keys.load(&mut Vec::new())?.iter().any(|&key| self.contains(key)))
    }

    #[inline(always)]
    pub fn id(self, position: u64) -> u64 {
        self.first.wrapping_add(position)
    }

    #[inline(always)]
    pub fn contains(self, id: u64) -> bool {
        id.wrapping_sub(self.first) < self.count
    }
}
