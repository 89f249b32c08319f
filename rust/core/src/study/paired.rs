//! Two models on the same independent rows are compared row by row.

use bytemuck::cast_slice_mut;

use super::placements::{Amount, Placements};
use crate::base::{Context, Counts, Result, RunningCounts, unbias};
use crate::simd::Word;
use crate::store::{Blob, Store};

/// The blob holds placement less AUC for each of the bucket's 2^`bits` records, in their order.
pub fn keep_baseline<K: Word, A: Amount>(
    context: &Context,
    store: &Store,
    placed: &Placements<K, A>,
    bucket: usize,
    bits: u32,
    auc: f64,
) -> Result<Blob> {
    let (first, mut read) = (bucket << bits, Ok(()));
    let blob = store.write(8 * (placed.records - first).min(1 << bits), |bytes| {
        let deviations = cast_slice_mut::<u8, f64>(bytes);
        read = placed.buckets.read(context, bucket, |records| {
            for record in records {
                deviations[record.id as usize - first] = record.placement() - auc;
            }
            Ok(())
        });
    })?;
    read.map(|()| blob)
}

/// The result is Σ (norm · difference in deviation / class total)² over a bucket, for each class.
pub fn squared_differences<K: Word, A: Amount>(
    context: &Context,
    baseline: &Blob,
    placed: &Placements<K, A>,
    bucket: usize,
    bits: u32,
    auc: f64,
) -> Result<RunningCounts> {
    let (unit, mut scratch) = (placed.totals.weight.get().reciprocals(), Vec::new());
    let (earlier, mut squares) =
        (baseline.piece::<f64>().load(&mut scratch)?, RunningCounts::default());
    placed.buckets.read(context, bucket, |records| {
        for record in records {
            let difference =
                record.placement() - auc - earlier[record.id as usize - (bucket << bits)];
            let share = record.amount.mass()
                * [unit.negatives, unit.positives][usize::from(record.is_positive())];
            squares += Counts::of(record.is_positive(), (share * difference).powi(2));
        }
        Ok(())
    })?;
    Ok(squares)
}

pub fn variance(squares: Counts, observations: Counts) -> f64 {
    unbias(observations.positives) * squares.positives
        + unbias(observations.negatives) * squares.negatives
}
