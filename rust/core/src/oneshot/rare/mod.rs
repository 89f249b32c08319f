//! The AUC has a fast path where one class is rare, as clicks, frauds and defaults are.
//!
//! Pairs add up over the rows of the common class, in any order. So only the rare class is
//! sorted, and each other row looks up its rank there and is never moved or stored.

mod collect;
mod pairs;
mod ranker;
mod sorted;

use collect::RareRows;
use pairs::Rare;
use ranker::Ranker;
use sorted::Sorted;

use crate::base::{Context, Counts, Result};
use crate::input::{Batch, sample};
use crate::simd::Word;

const FEWEST_ROWS: usize = 1 << 14;
/// A class is rare when there are this many rows for each of its own.
const ROWS_PER_RARE: usize = 10;
/// With more rare rows, the look-ups miss the cache, and the plain sweep is faster.
const MOST_RARE: usize = 5_000_000;
const MOST_WEIGHTED_RARE: usize = 1_500_000;
/// A thread takes this many rows at a time.
const TASK_ROWS: usize = 1 << 17;

/// The AUC comes with the class totals, unless the plain sweep would serve better.
pub fn auc<K: Word>(context: &Context, batch: &Batch) -> Result<Option<(f64, Counts)>> {
    if batch.rows() < FEWEST_ROWS || batch.has_repeats() {
        return Ok(None);
    }
    let (mut probes, positives) = sample::<K>(batch, (batch.rows() >> 18).clamp(32, 512));
    let weighted = batch.weights.is_some();
    let class = u8::from(2 * positives < probes.len());
    let rare_probes = positives.min(probes.len() - positives);
    let most =
        (batch.rows() / ROWS_PER_RARE).min(if weighted { MOST_WEIGHTED_RARE } else { MOST_RARE });
    if rare_probes as u128 * batch.rows() as u128 >= (most * probes.len()) as u128 {
        return Ok(None);
    }
    // Tied scores each need a search, and the plain sweep only counts them.
    probes.sort_unstable();
    if !weighted && 4 * probes.chunk_by(K::eq).count() < 3 * probes.len() {
        return Ok(None);
    }

    let tasks = context.tasks(batch.rows(), TASK_ROWS);
    let Some(rare) = RareRows::<K>::collect(context, batch, &tasks, class, 2 * most)? else {
        return Ok(None);
    };
    let Some(sorted) = Sorted::new(context, rare, batch)? else { return Ok(None) };
    let ranker = Ranker::new(context, sorted.keys())?;
    if ranker.effort(&probes) > if weighted { 2.0 } else { 0.5 } {
        return Ok(None);
    }
    let rare = Rare { class, ranker, ahead: sorted.weight_ahead(), total: sorted.total };
    let parts = context.map(tasks, |rows| rare.pairs(batch, rows))?;
    Ok(rare.auc(&parts))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use super::*;
    use crate::{Column, Labels, NumberType, Score, summarize};

    /// The ranked AUC, if there is one, comes with that of the plain sweep.
    fn both_ways(labels: &[u8], scores: &[i32], weights: Option<&[f64]>) -> (Option<f64>, f64) {
        let (stop, pool) = (
            AtomicBool::new(false),
            rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap(),
        );
        let context = &Context::new(Some(&pool), &stop);
        let values = Column::from_slice(labels, NumberType::U8);
        let labels = Labels { values, positive: Some(Score::Integer(1)), negative: None };
        let weights = weights.map(|weights| Column::from_slice(weights, NumberType::F64));
        let batch =
            Batch::new(labels, Column::from_slice(scores, NumberType::I32), [weights, None, None])
                .unwrap();
        (
            auc::<u32>(context, &batch).unwrap().map(|figures| figures.0),
            summarize(context, batch).unwrap().auc,
        )
    }

    #[test]
    fn ranking_agrees_with_the_sweep_where_a_class_is_rare() {
        let random = &mut fastrand::Rng::with_seed(0);
        // One row in fifty has a score that many share, or one at an end of the type.
        let special = [i32::MIN, i32::MAX, 7, 8];
        let mut score =
            || if random.u8(..50) == 0 { special[random.usize(..4)] } else { random.i32(..) };
        let scores: Vec<i32> = (0..300_003).map(|_| score()).collect();
        let weights: Vec<f64> = scores.iter().map(|_| f64::from(random.u8(..9)) / 7.0).collect();
        for (rate, is_rare) in [(0.001, true), (0.04, true), (0.97, true), (0.5, false)] {
            let mut label = |&score: &i32| random.f64() < rate * (1.0 + f64::from(score) / 1e11);
            let labels: Vec<u8> = scores.iter().map(|score| label(score).into()).collect();
            let (ranked, swept) = both_ways(&labels, &scores, None);
            assert_eq!(ranked, is_rare.then_some(swept));
            let (ranked, swept) = both_ways(&labels, &scores, Some(&weights));
            assert_eq!(
                ranked.map(|ranked| (ranked - swept).abs() < 1e-14),
                is_rare.then_some(true)
            );
        }
    }

    #[test]
    fn classes_apart_give_exactly_zero_or_one() {
        let scores: Vec<i32> = (0..100_000).map(|row| 1000 * row).collect();
        let weights: Vec<f64> = scores.iter().map(|&score| 0.1 + f64::from(score % 7)).collect();
        for (cut, flip) in [(3_000, 0), (3_000, 1), (97_000, 0), (97_000, 1)] {
            let labels: Vec<u8> = (0..100_000).map(|row| u8::from(row < cut) ^ flip).collect();
            for weights in [None, Some(&weights[..])] {
                assert_eq!(both_ways(&labels, &scores, weights).0, Some(flip.into()));
            }
        }
    }
}
