//! A buffer holds one stretch of runs.

use crate::base::Counts;
use crate::engine::{MOST_RUNS, Runs};
use crate::simd::{Word, vectorized};

/// The fields mean what those of [`Runs`] do. The norms are empty where they are not tracked.
#[repr(C, align(64))]
pub struct RunBuffer {
    pub keys: [u64; MOST_RUNS],
    /// With these gaps, each count's second value starts a cache line.
    gap: [u64; 7],
    pub tp: [f64; MOST_RUNS + 1],
    second_gap: [u64; 7],
    pub fp: [f64; MOST_RUNS + 1],
    pub norms: [Vec<f64>; 2],
}

impl RunBuffer {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            keys: [0; _],
            gap: [0; _],
            tp: [0.0; _],
            second_gap: [0; _],
            fp: [0.0; _],
            norms: Default::default(),
        }
    }

    pub fn runs(&self, len: usize, above: Counts) -> Runs<'_> {
        let [positive, negative] = &self.norms;
        let norms = (!positive.is_empty()).then(|| [&positive[..len], &negative[..len]]);
        Runs { keys: &self.keys[..len], tp: &self.tp[..=len], fp: &self.fp[..=len], norms, above }
    }

    #[inline(always)]
    pub fn set_keys<T: Copy>(&mut self, marks: &[T], key: impl Fn(T) -> u64) {
        let keys = &mut self.keys;
        vectorized!(keys.iter_mut().zip(marks).for_each(|(out, &mark)| *out = key(mark)));
    }

    /// `counts` gives the running positives and negatives.
    #[inline(always)]
    pub fn set_counts<T>(&mut self, sums: impl Iterator<Item = T>, counts: impl Fn(T) -> [f64; 2]) {
        let runs = self.tp[1..].iter_mut().zip(&mut self.fp[1..]).zip(sums);
        vectorized!(for ((tp, fp), sum) in runs {
            [*tp, *fp] = counts(sum);
        });
    }

    /// Each of `sums` has the running positives in its upper half, and the negatives in its lower.
    pub fn set_packed_counts<S: Word>(&mut self, sums: &[S]) {
        // Signed integers convert faster.
        let count = |half: S| {
            if S::BITS == 32 {
                f64::from(half.to_u64() as i32)
            } else {
                f64::from(half.to_u64() as u32)
            }
        };
        self.set_counts(sums.iter(), move |&sum| {
            [count(sum >> (S::BITS / 2)), count(sum << (S::BITS / 2) >> (S::BITS / 2))]
        });
    }
}
