//! A route brings the records of one id, a group or a row, to one bucket.

use serde::{Deserialize, Serialize};

use crate::base::{Context, Share};
use crate::store::BucketWriter;

const RECORDS_PER_BUCKET: usize = 1 << 16;
const MOST_BUCKETS: usize = 1024;

/// No record that takes a route is larger than this.
type Widest = [u64; 4];

/// An id takes the same route for every model.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Route {
    Hashed {
        buckets: usize,
    },
    /// Ids are positions, and a bucket holds 2^`bits` consecutive ones.
    Consecutive {
        buckets: usize,
        bits: u32,
    },
    /// On a cluster, the buckets are tasks.
    Reducers {
        buckets: usize,
        ids: IdKind,
    },
}

/// On a cluster, the id of a row or of a text key holds for one sender only. So its remainder is
/// that sender's number.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum IdKind {
    Row,
    TextGroup,
    NumberGroup,
}

impl Route {
    /// The buckets of this route lie on this machine, and fit the context's memory.
    pub fn local(context: &Context, records: usize, by_group: bool) -> Self {
        let by_thread = context.share(Share::BY_ID).one_thread();
        let affordable = BucketWriter::<Widest>::most_buckets(by_thread);
        let buckets = records.div_ceil(RECORDS_PER_BUCKET).clamp(1, MOST_BUCKETS.min(affordable));
        if by_group {
            return Self::Hashed { buckets };
        }
        let bits = records.div_ceil(buckets).next_power_of_two().ilog2();
        Self::Consecutive { buckets: records.div_ceil(1 << bits).max(1), bits }
    }

    pub fn buckets(self) -> usize {
        match self {
            Self::Hashed { buckets }
            | Self::Consecutive { buckets, .. }
            | Self::Reducers { buckets, .. } => buckets,
        }
    }

    pub fn by_group(self) -> bool {
        !matches!(self, Self::Consecutive { .. } | Self::Reducers { ids: IdKind::Row, .. })
    }

    #[inline(always)]
    pub fn bucket(self, id: u64) -> u32 {
        match self {
            Self::Hashed { buckets } => {
                let hash = (id ^ id >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
                ((hash * buckets as u64) >> 32) as u32
            }
            Self::Consecutive { bits, .. } => (id >> bits) as u32,
            // The hash differs from that by which the reducer then fills its own buckets.
            Self::Reducers { buckets, ids: IdKind::NumberGroup } => {
                (((id ^ id >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) % buckets as u64)
                    as u32
            }
            Self::Reducers { buckets, .. } => (id % buckets as u64) as u32,
        }
    }
}
