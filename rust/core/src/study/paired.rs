//! The variance of a difference in AUC between two models on the same independent rows.

use bytemuck::cast_slice_mut;

use super::placements::{Amount, Placed};
use crate::base::{Context, Counts, Result, RunningCounts, unbias};
use crate::simd::Word;
use crate::store::{Blob, Buckets, Store};

/// Placement less AUC, for each record in order: a blob for each bucket of 2^`bits`.
pub fn keep_baseline<K: Word, A: Amount>(
    context: &Context,
    store: &Store,
    placed: &Buckets<Placed<K, A>>,
    records: usize,
    bits: u32,
    auc: f64,
) -> Result<Vec<Blob>> {
    context.map((0..records.div_ceil(1 << bits)).collect(), |bucket| {
        let first = bucket << bits;
        let mut read = Ok(());
        let blob = store.write(8 * (records - first).min(1 << bits), |bytes| {
            let deviations = cast_slice_mut::<u8, f64>(bytes);
            read = placed.read(context, bucket, |records| {
                records.iter().for_each(|record| {
                    deviations[record.id as usize - first] = record.placement() - auc
                });
                Ok(())
            });
        })?;
        read.map(|()| blob)
    })
}

/// Σ (norm · difference in deviation / class total)², for each class.
pub fn squared_differences<K: Word, A: Amount>(
    context: &Context,
    baseline: &[Blob],
    placed: &Buckets<Placed<K, A>>,
    bits: u32,
    auc: f64,
    totals: Counts,
) -> Result<Counts> {
    let unit = totals.reciprocals();
    let parts = context.map(baseline.iter().enumerate().collect(), |(bucket, blob)| {
        let mut scratch = Vec::new();
        let (earlier, mut squares) =
            (blob.piece::<f64>().load(&mut scratch)?, RunningCounts::default());
        placed.read(context, bucket, |records| {
            for record in records {
                let difference =
                    record.placement() - auc - earlier[record.id as usize - (bucket << bits)];
                let share = record.amount.get()
                    * [unit.negatives, unit.positives][usize::from(record.is_positive())];
                squares += Counts::of(record.is_positive(), (share * difference).powi(2));
            }
            Ok(())
        })?;
        Ok(squares.get())
    })?;
    Ok(RunningCounts::total(parts))
}

pub fn variance(squares: Counts, observations: Counts) -> f64 {
    unbias(observations.positives) * squares.positives
        + unbias(observations.negatives) * squares.negatives
}
