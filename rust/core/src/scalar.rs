//! Figures of one batch, read in place. None of them builds the curve.

use std::ops::Range;

use crate::context::{Context, ROWS_PER_THREAD, spans};
use crate::error::{Error, Result};
use crate::input::{Batch, Column, Labels, Matrix, Source};
use crate::key::{Scale, Score, with_word};
use crate::metrics::{
    Auc, AveragePrecision, Detail, Ks, PartialAuc, Population, Summary, SummaryFold, check_trials,
};
use crate::partition::{Load, partition};
use crate::ranges::{Ranges, sweep};
use crate::rare;
use crate::store::{Buffer, reserve};
use crate::sum::Counts;

#[derive(Clone, Copy)]
pub enum Metric {
    Auc,
    AveragePrecision,
    Ks,
    /// The raw area up to this false positive rate.
    PartialAuc(f64),
}

pub(crate) fn partition_batch(
    context: &Context,
    batch: &Batch,
) -> Result<(Box<dyn Ranges>, Population)> {
    let load = if batch.weights.or(batch.trials).is_some() { Load::Mass } else { Load::Nothing };
    let partition = partition(context, batch, batch.scale.score_type, load)?;
    Ok((partition.ranges, Population::new(batch.scale, partition.totals, batch.weights.is_none())?))
}

/// The metric, which is NaN where a class that it needs is absent, and the class totals.
pub fn scalar(context: &Context, batch: Batch, metric: Metric) -> Result<(f64, Counts)> {
    if matches!(metric, Metric::Auc)
        && let Some(figures) =
            with_word!(batch.scale.score_type, K => rare::auc::<K>(context, &batch))?
    {
        return Ok(figures);
    }
    let (ranges, population) = partition_batch(context, &batch)?;
    let (ranges, above) = (&*ranges, Counts::default());
    let value = match metric {
        Metric::Auc => sweep(context, ranges, above, Auc::new(population))?.value(),
        Metric::AveragePrecision => {
            sweep(context, ranges, above, AveragePrecision::default())?.value()
        }
        Metric::Ks => sweep(context, ranges, above, Ks::new(population))?.value().0.abs(),
        Metric::PartialAuc(max_fpr) => {
            sweep(context, ranges, above, PartialAuc::new(population.totals, 0.0, max_fpr))?.value()
        }
    };
    Ok((value, population.totals))
}

/// [`scalar`] for each pair of columns. `classes` says which labels are positive and negative.
pub fn scalar_columns(
    context: &Context,
    labels: Matrix,
    classes: [Option<Score>; 2],
    scores: Matrix,
    weights: Option<Column>,
    metric: Metric,
) -> Result<Vec<(f64, Counts)>> {
    /// Neighbouring columns share their cache lines.
    const GATHERED_COLUMNS: usize = 8;
    /// Threads share a longer column, and take shorter ones whole.
    const LONG_ROWS: usize = 1 << 21;

    if labels.shape() != scores.shape() {
        return Err(Error::Lengths);
    }
    let ((rows, columns), [positive, negative]) = (scores.shape(), classes);
    let assess = |context: &Context, columns: Range<usize>| {
        let (mut label_copies, mut score_copies, mut results) =
            (Buffer::empty(), Buffer::empty(), Vec::new());
        reserve::grow(&mut results, columns.len())?;
        for tile in spans(columns, if rows > LONG_ROWS { 1 } else { GATHERED_COLUMNS }) {
            context.check()?;
            for (values, scores) in labels
                .gather(tile.clone(), &mut label_copies)?
                .into_iter()
                .zip(scores.gather(tile, &mut score_copies)?)
            {
                results.push(scalar(
                    context,
                    Batch::new(Labels { values, positive, negative }, scores, weights, None)?,
                    metric,
                )?);
            }
        }
        Ok(results)
    };
    if rows > LONG_ROWS || rows > 4 * ROWS_PER_THREAD && columns < 4 * context.threads {
        return assess(context, 0..columns);
    }
    let shares = spans(0..columns, columns.div_ceil(context.threads)).collect();
    let mut all = Vec::new();
    reserve::grow(&mut all, columns)?;
    all.extend(
        context
            .map(shares, |columns| assess(&context.one_thread(), columns))?
            .into_iter()
            .flatten(),
    );
    Ok(all)
}

pub fn summarize(context: &Context, batch: Batch) -> Result<Summary> {
    let load = Load::for_summary(batch.weights.is_some(), batch.trials.is_some());
    summarize_source(context, &batch, batch.scale, load, batch.rows() as u64, Detail::FINE)
}

pub(crate) fn summarize_source(
    context: &Context,
    source: &dyn Source,
    scale: Scale,
    load: Load,
    rows: u64,
    detail: Detail,
) -> Result<Summary> {
    let partition = partition(context, source, scale.score_type, load)?;
    let observations = partition.observations.unwrap_or(partition.totals);
    check_trials(observations)?;
    let population =
        Population { scale, totals: partition.totals, exact: load != Load::MassAndNorm };
    let fold = sweep(
        context,
        &*partition.ranges,
        Counts::default(),
        SummaryFold::new(population, detail),
    )?;
    Ok(fold.finish(rows, observations))
}
