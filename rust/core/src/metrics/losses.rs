//! These figures read the score as a probability.

use serde::{Deserialize, Serialize};

use crate::base::{Counts, Sum};
use crate::engine::{Run, Runs};

const CLIP: f64 = 1e-15;
/// [`ln_1p`] takes no larger argument than this.
const NARROW: f64 = 1.0 / 256.0;

#[derive(Clone, Copy, Debug)]
pub struct Losses {
    pub log_loss: f64,
    pub brier: f64,
}

/// The sums are over shares of the total weight. They end once a score is no probability.
#[derive(Clone, Serialize, Deserialize)]
pub struct LossSums {
    unit: f64,
    sums: Option<[Sum; 2]>,
    /// The scores outside [0, 1] weigh this much.
    pub improbable: Sum,
    lower_is_positive: bool,
}

impl LossSums {
    pub fn new(totals: Counts, lower_is_positive: bool) -> Self {
        Self {
            unit: totals.total().recip(),
            sums: (!lower_is_positive && totals.total() > 0.0).then(Default::default),
            improbable: Sum::default(),
            lower_is_positive,
        }
    }

    /// Runs come with their scores. `with_positives` has at least the runs that have positives.
    pub fn add(&mut self, all: (&Runs, &[f64]), with_positives: (&Runs, &[f64])) {
        let (runs, scores) = all;
        if !self.lower_is_positive && (scores[0] > 1.0 || scores[scores.len() - 1] < 0.0) {
            let above = runs.local(scores.partition_point(|&score| score > 1.0)).total();
            let not_below = runs.local(scores.partition_point(|&score| score >= 0.0)).total();
            self.improbable += above + (runs.totals().total() - not_below);
            self.sums = None;
        }
        let Some([log_loss, brier]) = &mut self.sums else { return };
        for [logs, squares] in
            [class_sums::<true>(with_positives, self.unit), class_sums::<false>(all, self.unit)]
        {
            *log_loss += -logs;
            *brier += squares;
        }
    }

    pub fn append(&mut self, later: Self) {
        self.improbable += later.improbable;
        self.sums = self.sums.zip(later.sums).map(|(mut sums, later)| {
            sums.iter_mut().zip(later).for_each(|(sum, later)| *sum += later);
            sums
        });
    }

    pub fn value(&self) -> Option<Losses> {
        self.sums.map(|[log_loss, brier]| Losses { log_loss: log_loss.get(), brier: brier.get() })
    }
}

/// Two sums go over one class's shares of the weight: the log of the chance given to that class,
/// and the square of the chance given to the other.
fn class_sums<const POSITIVE: bool>((runs, scores): (&Runs, &[f64]), unit: f64) -> [f64; 2] {
    let own = |score: f64| if POSITIVE { score } else { 1.0 - score };
    let terms = move |run: Run, score: f64, log: f64| {
        let (weight, other) =
            if POSITIVE { (run.positives(), 1.0 - score) } else { (run.negatives(), score) };
        [weight * unit * log, weight * unit * other * other]
    };
    let (low, high) = (scores[scores.len() - 1], scores[0]);
    if low >= CLIP && high <= 1.0 - CLIP && high - low < NARROW * own(low).min(own(high)) {
        // In a large sample, the scores here are so close that a short series serves.
        let (ln_first, slope) = (ln(own(low)), if POSITIVE { low } else { low - 1.0 }.recip());
        runs.sums(
            [scores],
            #[inline(always)]
            move |run, [score]| terms(run, score, ln_first + ln_1p((score - low) * slope)),
        )
    } else {
        runs.sums(
            [scores],
            #[inline(always)]
            move |run, [score]| terms(run, score, ln(own(score.clamp(CLIP, 1.0 - CLIP)))),
        )
    }
}

/// This is ln(1 + x) to within 1e-15, for |x| up to `NARROW`.
#[inline(always)]
fn ln_1p(x: f64) -> f64 {
    x * (1.0 + x * (-1.0 / 2.0 + x * (1.0 / 3.0 + x * (-1.0 / 4.0 + x * (1.0 / 5.0)))))
}

/// This logarithm of a positive normal number is right to 2e-15 of its size. Unlike the system's,
/// it vectorizes, and gives the same bits on every platform.
#[inline(always)]
fn ln(x: f64) -> f64 {
    const FRACTION: u64 = (1 << 52) - 1;
    const LOWEST: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    const TWO_52: f64 = (1u64 << 52) as f64;
    // x = m · 2^e with m in [√½, √2), and ln m = 2 atanh((m − 1) / (m + 1)).
    let shifted = x.to_bits() + (1f64.to_bits() - LOWEST);
    let exponent = f64::from_bits(TWO_52.to_bits() | shifted >> 52) - (TWO_52 + 1023.0);
    let mantissa = f64::from_bits((shifted & FRACTION) + LOWEST);
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let square = z * z;
    let series = [15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0]
        .iter()
        .fold(2.0 / 17.0, |sum, odd| sum * square + 2.0 / odd);
    exponent * std::f64::consts::LN_2 + z * series
}

#[cfg(test)]
mod tests {
    #[test]
    fn short_series_agrees_with_the_system() {
        for x in (-1000..=1000).map(|step| f64::from(step) / 1000.0 * super::NARROW) {
            assert!((super::ln_1p(x) - x.ln_1p()).abs() <= 1e-15, "{x}");
        }
    }

    #[test]
    fn ln_agrees_with_the_system() {
        for step in 1..200_000 {
            let tiny = (-f64::from(step) / 5000.0).exp();
            for x in [tiny, 1.0 - tiny / 2.0] {
                assert!((super::ln(x) - x.ln()).abs() <= 2e-15 * x.ln().abs(), "{x}");
            }
        }
    }
}
