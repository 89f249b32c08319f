//! These sums of floats stay accurate over billions of terms.

use std::ops::{Add, AddAssign, Range};

use serde::{Deserialize, Serialize};

use crate::simd::vectorized;

const LANES: usize = 32;

/// These plain sums over `0..len` vectorize, and add in one order on every instruction set. `terms`
/// takes a short span, and gives the terms of each index in it, counted from its start. Both
/// closures must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn lane_sums<const SUMS: usize, T: Fn(usize) -> [f64; SUMS]>(
    len: usize,
    terms: impl Fn(Range<usize>) -> T,
) -> [f64; SUMS] {
    #[inline(always)]
    fn add<const SUMS: usize>(
        lanes: &mut [[f64; LANES]; SUMS],
        span: Range<usize>,
        terms: impl Fn(usize) -> [f64; SUMS],
    ) {
        for lane in 0..span.end.min(LANES) {
            for (lanes, term) in lanes.iter_mut().zip(terms(lane)) {
                lanes[lane] += if lane >= span.start { term } else { 0.0 };
            }
        }
    }
    vectorized!({
        let mut lanes = [[0.0; LANES]; SUMS];
        if len < LANES {
            add(&mut lanes, 0..len, terms(0..len));
        } else {
            for step in 0..len / LANES {
                add(&mut lanes, 0..LANES, terms(step * LANES..(step + 1) * LANES));
            }
            // The last step overlaps the one before, and leaves out what that took.
            if !len.is_multiple_of(LANES) {
                add(&mut lanes, LANES - len % LANES..LANES, terms(len - LANES..len));
            }
        }
        let mut sums = [0.0; SUMS];
        for (sum, lanes) in sums.iter_mut().zip(&lanes) {
            // Without this, the compiler splits the lanes above to suit this last step.
            let mut lanes = std::hint::black_box(*lanes);
            for width in [16, 8, 4, 2, 1] {
                for lane in 0..width {
                    lanes[lane] += lanes[lane + width];
                }
            }
            *sum = lanes[0];
        }
        sums
    })
}

/// This sum carries its own rounding error.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sum {
    rounded: f64,
    error: f64,
}

impl Sum {
    #[inline(always)]
    pub fn get(self) -> f64 {
        self.rounded + self.error
    }
}

impl From<f64> for Sum {
    fn from(rounded: f64) -> Self {
        Self { rounded, error: 0.0 }
    }
}

impl AddAssign<f64> for Sum {
    #[inline(always)]
    fn add_assign(&mut self, term: f64) {
        let rounded = self.rounded + term;
        let kept = rounded - self.rounded;
        self.error += (self.rounded - (rounded - kept)) + (term - kept);
        self.rounded = rounded;
    }
}

impl AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        *self += other.rounded;
        self.error += other.error;
    }
}

/// Each class has a weight. Without sampling weights, it is a whole number under 2^53.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub positives: f64,
    pub negatives: f64,
}

impl Counts {
    #[inline(always)]
    pub fn total(self) -> f64 {
        self.positives + self.negatives
    }

    pub fn has_both(self) -> bool {
        self.positives > 0.0 && self.negatives > 0.0
    }

    /// Multiplying by these gives shares of each class. An absent class gets 0.
    pub(crate) fn reciprocals(self) -> Self {
        let reciprocal =
            |total: f64| if total > 0.0 { total.max(f64::MIN_POSITIVE).recip() } else { 0.0 };
        Self { positives: reciprocal(self.positives), negatives: reciprocal(self.negatives) }
    }

    #[inline(always)]
    pub(crate) fn times(self, factors: Self) -> Self {
        Self {
            positives: self.positives * factors.positives,
            negatives: self.negatives * factors.negatives,
        }
    }

    #[inline(always)]
    pub(crate) fn of(positive: bool, mass: f64) -> Self {
        // A mask picks the class, because a branch on it cannot be predicted.
        let positives = f64::from_bits(mass.to_bits() & u64::from(positive).wrapping_neg());
        Self { positives, negatives: mass - positives }
    }
}

impl Add for Counts {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            positives: self.positives + other.positives,
            negatives: self.negatives + other.negatives,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RunningCounts {
    positives: Sum,
    negatives: Sum,
}

impl RunningCounts {
    #[inline(always)]
    pub fn get(self) -> Counts {
        Counts { positives: self.positives.get(), negatives: self.negatives.get() }
    }

    pub fn total(all: impl IntoIterator<Item = Counts>) -> Counts {
        let mut total = Self::default();
        all.into_iter().for_each(|counts| total += counts);
        total.get()
    }
}

impl From<Counts> for RunningCounts {
    fn from(counts: Counts) -> Self {
        let mut running = Self::default();
        running += counts;
        running
    }
}

impl AddAssign<Counts> for RunningCounts {
    #[inline(always)]
    fn add_assign(&mut self, counts: Counts) {
        self.positives += counts.positives;
        self.negatives += counts.negatives;
    }
}

/// The weighted spread of some values merges without cancellation in this form.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spread {
    pub weight: f64,
    pub mean: f64,
    /// This is Σ weight · (value − mean)².
    pub squares: f64,
}

impl Spread {
    pub fn merge(&mut self, other: Self) {
        if other.weight > 0.0 {
            let share = other.weight / (self.weight + other.weight);
            let gap = other.mean - self.mean;
            self.squares += other.squares + gap * gap * self.weight * share;
            self.mean += gap * share;
            self.weight += other.weight;
        }
    }

    /// The result is Σ weight · (value − centre)².
    pub fn about(self, centre: f64) -> f64 {
        self.squares + self.weight * (self.mean - centre).powi(2)
    }
}

/// This factor unbiases a variance. It is NaN where there is no second observation.
pub fn unbias(observations: f64) -> f64 {
    if observations > 1.0 { observations / (observations - 1.0) } else { f64::NAN }
}
