//! Figures that read the score as a probability.

use serde::{Deserialize, Serialize};

use crate::runs::Runs;
use crate::sum::{Counts, Sum};

const CLIP: f64 = 1e-15;
/// The largest argument of [`ln_1p`].
const NARROW: f64 = 1.0 / 256.0;

#[derive(Clone, Copy, Debug)]
pub struct Losses {
    pub log_loss: f64,
    pub brier: f64,
}

/// Sums over shares of the total weight. `None` once a score is no probability.
#[derive(Clone, Serialize, Deserialize)]
pub struct LossSums {
    unit: f64,
    sums: Option<[Sum; 2]>,
}

impl LossSums {
    pub fn new(totals: Counts, lower_is_positive: bool) -> Self {
        Self {
            unit: totals.total().recip(),
            sums: (!lower_is_positive && totals.total() > 0.0).then(Default::default),
        }
    }

    pub fn add(&mut self, runs: &Runs, scores: &[f64]) {
        if scores[0] > 1.0 || scores[scores.len() - 1] < 0.0 {
            self.sums = None;
        }
        let (Some([log_loss, brier]), unit) = (&mut self.sums, self.unit) else { return };
        let (low, high) = (scores[scores.len() - 1], scores[0]);
        let unclipped = low >= CLIP && high <= 1.0 - CLIP;
        // In a large sample, the scores here are so close that a short series serves.
        let (ln_low, ln_rest, per_low, per_rest) =
            (ln(low.max(CLIP)), ln((1.0 - low).max(CLIP)), low.recip(), (low - 1.0).recip());
        let near_low = move |score: f64| ln_low + ln_1p((score - low) * per_low);
        let near_rest = move |score: f64| ln_rest + ln_1p((score - low) * per_rest);
        let sums = if !unclipped || high - low >= NARROW * (1.0 - high) {
            sum_losses(
                runs,
                scores,
                unit,
                #[inline(always)]
                |score| {
                    let score = score.clamp(CLIP, 1.0 - CLIP);
                    [ln(score), ln(1.0 - score)]
                },
            )
        } else if high - low >= NARROW * low {
            sum_losses(
                runs,
                scores,
                unit,
                #[inline(always)]
                move |score| [ln(score), near_rest(score)],
            )
        } else {
            sum_losses(
                runs,
                scores,
                unit,
                #[inline(always)]
                move |score| [near_low(score), near_rest(score)],
            )
        };
        *log_loss += -sums[0];
        *brier += sums[1];
    }

    pub fn append(&mut self, later: Self) {
        self.sums = self.sums.zip(later.sums).map(|(mut sums, later)| {
            sums.iter_mut().zip(later).for_each(|(sum, later)| *sum += later);
            sums
        });
    }

    pub fn value(&self) -> Option<Losses> {
        self.sums.map(|[log_loss, brier]| Losses { log_loss: log_loss.get(), brier: brier.get() })
    }
}

/// `logs` gives ln(score) and ln(1 − score).
#[inline(always)]
fn sum_losses(
    runs: &Runs,
    scores: &[f64],
    unit: f64,
    logs: impl Fn(f64) -> [f64; 2] + Copy,
) -> [f64; 2] {
    runs.sums(
        [scores],
        #[inline(always)]
        move |run, [score]| {
            let ([ln_score, ln_rest], rest) = (logs(score), 1.0 - score);
            let (positives, negatives) = (run.positives() * unit, run.negatives() * unit);
            [
                positives * ln_score + negatives * ln_rest,
                positives * rest * rest + negatives * score * score,
            ]
        },
    )
}

/// ln(1 + x) for |x| up to `NARROW`, to within 1e-15.
#[inline(always)]
fn ln_1p(x: f64) -> f64 {
    x * (1.0 + x * (-1.0 / 2.0 + x * (1.0 / 3.0 + x * (-1.0 / 4.0 + x * (1.0 / 5.0)))))
}

/// The logarithm of a positive normal number, to 2e-15 of its size. Unlike the system's, it
/// vectorizes, and gives the same bits on every platform.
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
