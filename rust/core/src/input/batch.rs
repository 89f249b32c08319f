//! The caller's columns as a source of records. Validation is part of the one decoding pass.

use std::ops::Range;

use super::number::{Number, with_number};
use super::{BLOCK_RECORDS, Block, Column, Source, TakeBlock};
use crate::context::spans;
use crate::error::{Error, Field, Problem, Result};
use crate::key::{Scale, Score, Word, with_word};
use crate::simd::vectorized;

#[derive(Clone, Copy)]
pub struct Labels<'a> {
    /// With trials, these count the positives and the two classes below are not used.
    pub values: Column<'a>,
    /// `None` matches no row.
    pub positive: Option<Score>,
    /// `None` matches every other finite value.
    pub negative: Option<Score>,
}

#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub(crate) labels: Labels<'a>,
    pub(crate) scores: Column<'a>,
    pub(crate) weights: Option<Column<'a>>,
    pub(crate) trials: Option<Column<'a>>,
    /// The records' ids. Without it, they are the row numbers.
    pub(crate) groups: Option<Column<'a>>,
    pub(crate) scale: Scale,
    /// Which of several score columns this is, for errors.
    pub(crate) model: usize,
}

impl<'a> Batch<'a> {
    pub fn new(
        labels: Labels<'a>,
        scores: Column<'a>,
        weights: Option<Column<'a>>,
        trials: Option<Column<'a>>,
    ) -> Result<Self> {
        let others = [Some(labels.values), weights, trials];
        if others.iter().flatten().any(|column| column.rows() != scores.rows()) {
            return Err(Error::Lengths);
        }
        let scale = Scale { score_type: scores.score_type(), lower_is_positive: false };
        Ok(Self { labels, scores, weights, trials, groups: None, scale, model: 0 })
    }

    pub fn directed(self, lower_is_positive: bool) -> Self {
        Self { scale: Scale { lower_is_positive, ..self.scale }, ..self }
    }

    pub fn rows(&self) -> usize {
        self.scores.rows()
    }

    fn read_keys(&self, start: usize, block: &mut Block) -> bool {
        with_number!(self.scores.number_type(), N => {
            let flip = <N as Number>::Key::truncate(self.scale.flip());
            self.scores.read(start, block.keys_mut(), move |score: N| (score.ordered() ^ flip, Number::is_finite(score)))
        })
    }

    fn read_classes<N: Number>(&self, start: usize, out: &mut [u8]) -> bool {
        let own = |class: Option<Score>| {
            let value = class.and_then(N::value_of);
            (value.is_some(), value.unwrap_or_default())
        };
        let ((has_positive, positive), (has_negative, negative)) =
            (own(self.labels.positive), own(self.labels.negative));
        let any_other = self.labels.negative.is_none();
        let labels = self.labels.values;
        if has_positive && has_negative {
            return labels.read(start, out, move |label: N| {
                let is_positive = label.value() == positive;
                (is_positive.into(), is_positive | (label.value() == negative))
            });
        }
        labels.read(start, out, move |label: N| {
            let is_positive = has_positive & (label.value() == positive);
            let is_negative =
                has_negative & (label.value() == negative) | any_other & Number::is_finite(label);
            (is_positive.into(), is_positive | is_negative)
        })
    }

    /// Turns each row into a record of its positives and one of its negatives.
    fn expand_trials<K: Word>(&self, trials: Column, start: usize, block: &mut Block) -> bool {
        let rows = block.len();
        let (mut hits, mut all) = ([0.0; BLOCK_RECORDS / 2], [0.0; BLOCK_RECORDS / 2]);
        let mut valid = self.labels.values.read_amounts(start, &mut hits[..rows])
            & trials.read_amounts(start, &mut all[..rows]);
        // Far past the limit on trials, the cast saturates; the totals then refuse the batch.
        let whole = |count: f64| count as i64 as f64 == count || count > 1e18;
        block.resize(2 * rows, self.weights.is_some(), true);
        for row in (0..rows).rev() {
            valid &= whole(hits[row]) & whole(all[row]) & (hits[row] <= all[row]);
            for (record, positive, repeats) in
                [(2 * row + 1, 1, hits[row]), (2 * row, 0, all[row] - hits[row])]
            {
                copy_record::<K>(block, row, record);
                (block.positive[record], block.repeats[record]) = (positive, repeats);
            }
        }
        valid
    }

    /// Off the fast path: which row a block's validation objected to.
    #[cold]
    fn first_fault(&self, rows: Range<usize>) -> Error {
        let finite = |column: Column, row| match column.get(row).to_f64() {
            value if value.is_nan() => Err(Problem::Missing),
            value if value.is_infinite() => Err(Problem::Infinite),
            value => Ok(value),
        };
        let unless = |bad: bool, problem, value: f64| if bad { Err(problem) } else { Ok(value) };
        let amount = |column, row| {
            finite(column, row).and_then(|value| unless(value < 0.0, Problem::Negative, value))
        };
        let count = |column, row| {
            amount(column, row)
                .and_then(|value| unless(value.fract() != 0.0, Problem::Fractional, value))
        };
        let label = |row| {
            match self.trials {
            Some(trials) => count(self.labels.values, row)
                .and_then(|hits| unless(count(trials, row).is_ok_and(|all| hits > all), Problem::Excess, hits)),
            None => finite(self.labels.values, row).and_then(|value| {
                let known = with_number!(self.labels.values.number_type(), N => self.read_classes::<N>(row, &mut [0]));
                unless(!known, Problem::Unknown, value)
            }),
        }
        };
        let fault = rows.into_iter().find_map(|row| {
            let checks = [
                (Field::Label, Some(label(row))),
                (Field::Score { model: self.model }, Some(finite(self.scores, row))),
                (Field::Weight, self.weights.map(|weights| amount(weights, row))),
                (Field::Trials, self.trials.map(|trials| count(trials, row))),
            ];
            checks.into_iter().find_map(|(field, check)| {
                Some(Error::BadRow { field, row, problem: check?.err()? })
            })
        });
        fault.unwrap_or(Error::Changed)
    }
}

#[inline(always)]
fn copy_record<K: Word>(block: &mut Block, from: usize, to: usize) {
    #[inline(always)]
    fn copy<T: Copy>(column: &mut [T], from: usize, to: usize) {
        if !column.is_empty() {
            column[to] = column[from];
        }
    }
    copy(block.keys_mut::<K>(), from, to);
    copy(&mut block.positive, from, to);
    copy(&mut block.weights, from, to);
    copy(&mut block.repeats, from, to);
    copy(&mut block.ids, from, to);
}

/// A record with no weight or no trials is absent. A subnormal weight counts as none, so that
/// any total has a reciprocal.
fn drop_absent<K: Word>(block: &mut Block) {
    let is_zero = |amount: &f64| *amount < f64::MIN_POSITIVE;
    let has_zero =
        move |column: &[f64]| column.iter().fold(false, |found, amount| found | is_zero(amount));
    let (weights, repeats) = (&block.weights, &block.repeats);
    if !vectorized!(has_zero(weights) | has_zero(repeats)) {
        return;
    }
    let mut kept = 0;
    for record in 0..block.len() {
        let present = !(block.weights.get(record).is_some_and(is_zero)
            | block.repeats.get(record).is_some_and(is_zero));
        copy_record::<K>(block, record, kept);
        kept += usize::from(present);
    }
    block.resize(kept, !block.weights.is_empty(), !block.repeats.is_empty());
}

impl Source for Batch<'_> {
    fn rows(&self) -> usize {
        self.scores.rows()
    }

    fn records_per_row(&self) -> usize {
        if self.trials.is_some() { 2 } else { 1 }
    }

    fn read(&self, rows: Range<usize>, block: &mut Block, take: TakeBlock) -> Result<()> {
        for span in spans(rows, BLOCK_RECORDS / self.records_per_row()) {
            block.resize(span.len(), self.weights.is_some(), false);
            match self.groups {
                Some(groups) => groups.read_identities(span.start, &mut block.ids),
                None => {
                    block.ids.iter_mut().zip(span.clone()).for_each(|(id, row)| *id = row as u64)
                }
            }
            let mut valid = self.read_keys(span.start, block);
            if let Some(weights) = self.weights {
                valid &= weights.read_amounts(span.start, &mut block.weights);
            }
            valid &= match self.trials {
                Some(trials) => {
                    with_word!(self.scale.score_type, K => self.expand_trials::<K>(trials, span.start, block))
                }
                None => {
                    with_number!(self.labels.values.number_type(), N => self.read_classes::<N>(span.start, &mut block.positive))
                }
            };
            if !valid {
                return Err(self.first_fault(span));
            }
            with_word!(self.scale.score_type, K => drop_absent::<K>(block));
            let columns = [
                self.scores,
                self.labels.values,
                self.groups.or(self.weights).unwrap_or(self.scores),
            ];
            block.upcoming = columns.map(|column| column.upcoming(span.start));
            block.weigh();
            take(block)?;
        }
        Ok(())
    }
}
