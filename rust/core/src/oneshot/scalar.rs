//! These figures read one batch in place. None of them builds the curve.

use std::ops::Range;

use super::rare;
use super::small_batch::SmallBatch;
use crate::base::{
    Context, Counts, Error, Population, ROWS_PER_THREAD, Result, Score, Totals, reserve, spans,
    with_word,
};
use crate::engine::{Fold, Partition, Purpose, Runs, partition};
use crate::input::{Batch, Column, Gatherer, Labels, Matrix, Source};
use crate::metrics::{Auc, AveragePrecision, Detail, Ks, PartialAuc, Summary, SummaryFold};

#[derive(Clone, Copy)]
pub enum Metric {
    Auc,
    AveragePrecision,
    Ks,
    /// This is the raw area up to a false positive rate.
    PartialAuc(f64),
}

impl Metric {
    fn of(self, population: Population, runs: impl Feed) -> Result<f64> {
        Ok(match self {
            Self::Auc => runs.feed(Auc::new(population))?.value(),
            Self::AveragePrecision => runs.feed(AveragePrecision::default())?.value(),
            Self::Ks => runs.feed(Ks::new(population))?.value().0.abs(),
            Self::PartialAuc(max_fpr) => {
                runs.feed(PartialAuc::new(population.totals, 0.0, max_fpr))?.value()
            }
        })
    }
}

/// A feed has all the runs of one batch.
trait Feed {
    fn feed<F: Fold>(self, fold: F) -> Result<F>;
}

impl Feed for (&Context<'_>, &Partition) {
    fn feed<F: Fold>(self, fold: F) -> Result<F> {
        self.1.sweep(self.0, fold)
    }
}

impl Feed for Runs<'_> {
    fn feed<F: Fold>(self, mut fold: F) -> Result<F> {
        fold.add(&self);
        Ok(fold)
    }
}

/// The metric comes with the class totals. It is NaN where a class that it needs is absent.
pub fn scalar(context: &Context, batch: Batch, metric: Metric) -> Result<(f64, Counts)> {
    if matches!(metric, Metric::Auc)
        && let Some(figures) =
            with_word!(batch.scale.score_type, K => rare::auc::<K>(context, &batch))?
    {
        return Ok(figures);
    }
    let partition = partition(context, &batch, batch.totals(0..batch.rows()), Purpose::Figure)?;
    let population = partition.totals.population();
    Ok((metric.of(population, (context, &partition))?, population.totals))
}

/// Each pair of columns gets a [`scalar`]. `classes` are the positive and the negative label.
pub fn scalar_columns(
    context: &Context,
    labels: Matrix,
    classes: [Option<Score>; 2],
    scores: Matrix,
    weights: Option<Column>,
    metric: Metric,
) -> Result<Vec<(f64, Counts)>> {
    /// Threads share a longer column, and take shorter ones whole.
    const LONG_ROWS: usize = 1 << 21;

    if labels.shape() != scores.shape() {
        return Err(Error::Lengths);
    }
    let ((rows, columns), [positive, negative]) = (scores.shape(), classes);
    let assess = |context: &Context, columns: Range<usize>| {
        let [mut labels, mut scores] =
            [labels, scores].map(|matrix| Gatherer::new(matrix, columns.end));
        let (mut small, mut results) = (SmallBatch::new(), Vec::new());
        reserve::grow(&mut results, columns.len())?;
        for column in columns {
            context.check()?;
            let labels = Labels { values: labels.column(column)?, positive, negative };
            let batch = Batch::new(labels, scores.column(column)?, [weights, None, None])?;
            results.push(if weights.is_none() && (1..=SmallBatch::MOST_ROWS).contains(&rows) {
                let runs = small.runs(&batch)?;
                let population =
                    Population { scale: batch.scale, totals: runs.totals(), exact: true };
                (metric.of(population, runs)?, population.totals)
            } else {
                scalar(context, batch, metric)?
            });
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
    summarize_source(context, &batch, batch.totals(0..batch.rows()), Detail::FINE)
}

pub(crate) fn summarize_source(
    context: &Context,
    source: &dyn Source,
    known: Totals,
    detail: Detail,
) -> Result<Summary> {
    let partition = partition(context, source, known, Purpose::Summary)?;
    let fold = SummaryFold::new(partition.totals.population(), detail);
    Ok(partition.sweep(context, fold)?.finish(&partition.totals))
}
