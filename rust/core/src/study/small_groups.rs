//! For small groups without weights, comparing all pairs a vector at a time beats sorting.

use super::by_id::States;

use crate::base::{Counts, Result, bin_sizes, reserve, sort_by_bin};
use crate::input::{Payload, Record};
use crate::metrics::{Group, GroupSums};
use crate::simd::{Upcoming, Word, unrolled_fetching, vectorized};

const LANES: usize = 16;
const MOST_RECENT: usize = 1 << 14;
/// With more vector comparisons than this for each record, sorting is quicker.
const MOST_STEPS_PER_RECORD: usize = 4;

pub struct SmallGroups<K> {
    /// The groups are numbered in order of appearance.
    numbers: States<u32>,
    /// Each slot has its latest id and number, which spares most records the table above. An id
    /// comes in one bucket only, so those of earlier buckets do no harm.
    recent: Vec<(u64, u32)>,
    /// Each record has its key, and its side: twice its group's number, plus its class.
    keys: Vec<K>,
    sides: Vec<u32>,
    keys_by_side: Vec<K>,
}

impl<K: Word> SmallGroups<K> {
    pub fn new(records: usize) -> Self {
        let mut recent = vec![(0, 0); records.clamp(16, MOST_RECENT).next_power_of_two()];
        // An empty slot must hold an id that does not hash to it, and 0 hashes to the first.
        recent[0].0 = 1;
        Self {
            numbers: States::default(),
            recent,
            keys: Vec::new(),
            sides: Vec::new(),
            keys_by_side: Vec::new(),
        }
    }

    pub fn extend<P: Payload>(
        &mut self,
        records: &[Record<K, P>],
        top: K,
        upcoming: Upcoming,
    ) -> Result<()> {
        let start = self.sides.len();
        reserve::grow(&mut self.keys, records.len())?;
        reserve::grow(&mut self.sides, records.len())?;
        self.sides.resize(start + records.len(), 0);
        self.keys.resize(start + records.len(), K::ZERO);
        let (numbers, recent, sides) =
            (&mut self.numbers, &mut self.recent[..], &mut self.sides[start..]);
        let (shift, keys) = (u64::BITS - recent.len().ilog2(), &mut self.keys[start..]);
        unrolled_fetching(
            records.len(),
            upcoming,
            #[inline(always)]
            |row| {
                let (record, id) = (records[row], { records[row].payload }.id());
                let slot = &mut recent[(id.wrapping_mul(0xd6e8_feb8_6659_fd93) >> shift) as usize];
                if slot.0 != id {
                    *slot = (id, number(numbers, id));
                }
                (sides[row], keys[row]) =
                    (2 * slot.1 + u32::from(record.is_positive()), top | record.key());
            },
        );
        Ok(())
    }

    /// No records remain afterwards. If the groups are not small, this adds nothing and is `false`.
    pub fn add_to(&mut self, sums: &mut GroupSums) -> Result<bool> {
        let mut sizes = bin_sizes(&self.sides, 2 * self.numbers.len());
        let steps = |&[negatives, positives]: &[u32; 2]| {
            negatives.min(positives) as usize * (negatives.max(positives) as usize).div_ceil(LANES)
        };
        let small = sizes.as_chunks().0.iter().map(steps).sum::<usize>()
            <= MOST_STEPS_PER_RECORD * self.keys.len();
        if small {
            self.keys_by_side.resize(self.keys.len() + LANES, K::ZERO);
            let (keys, by_side) = (&self.keys[..], &mut self.keys_by_side[..]);
            sort_by_bin(&self.sides, &mut sizes, by_side, |record| keys[record as usize]);
            let mut start = 0;
            sums.extend(sizes.as_chunks().0.iter().map(|&[middle, end]| {
                let first = std::mem::replace(&mut start, end as usize);
                let group =
                    compare(&by_side[first..], middle as usize - first, (end - middle) as usize);
                (group.counts(), group.figures(0, 0.0))
            }));
        }
        self.numbers.clear();
        self.keys.clear();
        self.sides.clear();
        Ok(small)
    }
}

#[inline(never)]
fn number(numbers: &mut States<u32>, id: u64) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(id).or_insert(next)
}

/// `keys` holds the negatives, the positives, and at least a vector more.
fn compare<K: Word>(keys: &[K], negatives: usize, positives: usize) -> Group {
    let doubled_pairs = if positives <= negatives {
        doubled_pairs(&keys[negatives..][..positives], keys, negatives)
    } else {
        2 * (positives * negatives) as u64
            - doubled_pairs(&keys[..negatives], &keys[negatives..], positives)
    };
    Group::of_pairs(
        Counts { positives: positives as f64, negatives: negatives as f64 },
        doubled_pairs as f64,
    )
}

/// Pairs with the first `len` of `larger` count 2 where `smaller` is ahead, and 1 for a tie.
fn doubled_pairs<K: Word>(smaller: &[K], larger: &[K], len: usize) -> u64 {
    vectorized!({
        let mut total = 0;
        for start in (0..len).step_by(LANES) {
            let others: [K; LANES] = *larger[start..].first_chunk().expect("a vector more");
            let mut pairs = [0u32; LANES];
            for &key in smaller {
                for lane in 0..LANES {
                    pairs[lane] += u32::from(key < others[lane]) + u32::from(key <= others[lane]);
                }
                // Without this, the compiler vectorizes the outer loop, which is short.
                std::hint::black_box(());
            }
            // Without this, the compiler splits the lanes above to suit this last step.
            let pairs = std::hint::black_box(pairs);
            let left = (len - start).min(LANES) as u32;
            let counted = (0..).zip(pairs).map(|(lane, pairs)| if lane < left { pairs } else { 0 });
            total += u64::from(counted.sum::<u32>());
        }
        total
    })
}
