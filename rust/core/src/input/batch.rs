//! A batch reads the caller's columns as records, and validates them in the same pass.

use std::ops::Range;

use super::number::{Number, with_number};
use super::{BLOCK_RECORDS, Block, Column, Source, TakeBlock};
use crate::base::{Error, Field, Problem, Result, Scale, Score, Totals, spans, with_word};
use crate::simd::{Word, vectorized};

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
    /// Each row stands for this many equal rows.
    pub(crate) counts: Option<Column<'a>>,
    /// The records take these as their ids, in place of the row numbers.
    pub(crate) groups: Option<Column<'a>>,
    pub(crate) scale: Scale,
    /// Errors name the score column by this number.
    pub(crate) model: usize,
}

impl<'a> Batch<'a> {
    pub fn new(
        labels: Labels<'a>,
        scores: Column<'a>,
        [weights, trials, counts]: [Option<Column<'a>>; 3],
    ) -> Result<Self> {
        let others = [Some(labels.values), weights, trials, counts];
        if others.iter().flatten().any(|column| column.rows() != scores.rows()) {
            return Err(Error::Lengths);
        }
        let scale = Scale { score_type: scores.score_type(), lower_is_positive: false };
        Ok(Self { labels, scores, weights, trials, counts, groups: None, scale, model: 0 })
    }

    pub fn directed(self, lower_is_positive: bool) -> Self {
        Self { scale: Scale { lower_is_positive, ..self.scale }, ..self }
    }

    pub fn rows(&self) -> usize {
        self.scores.rows()
    }

    /// With repeats, a record may stand for several observations.
    pub(crate) fn has_repeats(&self) -> bool {
        self.trials.or(self.counts).is_some()
    }

    /// `take` gets each of these rows with its count. Without counts, it gets none.
    pub(crate) fn visit_counts(&self, rows: Range<usize>, mut take: impl FnMut(usize, u64)) {
        let (Some(column), mut counts) = (self.counts, [0.0; BLOCK_RECORDS]) else { return };
        for span in spans(rows, BLOCK_RECORDS) {
            column.read_amounts(span.start, &mut counts[..span.len()]);
            span.zip(counts).for_each(|(row, count)| take(row, count as u64));
        }
    }

    /// This much is known of the rows before they are weighed.
    pub(crate) fn totals(&self, rows: Range<usize>) -> Totals {
        let mut counted = if self.counts.is_some() { 0 } else { rows.len() as u64 };
        self.visit_counts(rows, |_, count| counted = counted.saturating_add(count));
        Totals {
            score_type: Some(self.scale.score_type),
            weighted: self.weights.is_some(),
            repeats: self.has_repeats(),
            rows: counted,
            ..Totals::empty(self.scale.lower_is_positive)
        }
    }

    fn read_keys(&self, start: usize, block: &mut Block) -> bool {
        with_number!(self.scores.number_type(), N => {
            let flip = <N as Number>::Key::from_low_bits(self.scale.flip());
            self.scores.read(start, block.keys_mut(), move |score: N| (score.ordered() ^ flip, Number::is_finite(score)))
        })
    }

    /// The function tells whether a label is positive, and whether it is of either class.
    #[inline(always)]
    fn classifier<N: Number>(&self) -> impl Fn(N) -> (bool, bool) {
        let own = |class: Option<Score>| {
            let value = class.and_then(N::value_of);
            (value.is_some(), value.unwrap_or_default())
        };
        let ((has_positive, positive), (has_negative, negative)) =
            (own(self.labels.positive), own(self.labels.negative));
        let any_other = self.labels.negative.is_none();
        move |label: N| {
            let is_positive = has_positive & (label.value() == positive);
            let is_negative =
                has_negative & (label.value() == negative) | any_other & Number::is_finite(label);
            (is_positive, is_positive | is_negative)
        }
    }

    fn read_classes<N: Number>(&self, start: usize, out: &mut [u8]) -> bool {
        let Labels { values, positive, negative } = self.labels;
        if let [Some(positive), Some(negative)] =
            [positive, negative].map(|class| class.and_then(N::value_of))
        {
            return values.read(start, out, move |label: N| {
                let is_positive = label.value() == positive;
                (is_positive.into(), is_positive | (label.value() == negative))
            });
        }
        let classify = self.classifier::<N>();
        values.read(start, out, move |label: N| {
            let (is_positive, is_known) = classify(label);
            (is_positive.into(), is_known)
        })
    }

    /// A label of neither class is allowed on an absent row, as padding is.
    fn only_padding_is_unknown<N: Number>(&self, start: usize, block: &Block) -> bool {
        let (classify, known) =
            (self.classifier::<N>(), &mut [false; BLOCK_RECORDS][..block.len()]);
        let finite = self
            .labels
            .values
            .read(start, known, move |label: N| (classify(label).1, Number::is_finite(label)));
        finite && known.iter().enumerate().all(|(record, &known)| known | is_absent(block, record))
    }

    /// Each row's records are repeated by its count.
    fn read_counts(&self, counts: Column, start: usize, block: &mut Block) -> bool {
        let per_row = self.records_per_row();
        let read = &mut [0.0; BLOCK_RECORDS][..block.len() / per_row];
        let valid = counts.read_amounts(start, read) && read.iter().all(|&count| is_integer(count));
        if self.trials.is_none() {
            block.resize(read.len(), self.weights.is_some(), true);
            block.repeats.fill(1.0);
        }
        for (records, count) in block.repeats.chunks_exact_mut(per_row).zip(read) {
            records.iter_mut().for_each(|repeats| *repeats *= *count);
        }
        valid
    }

    /// Each row becomes a record of its positives and one of its negatives.
    fn expand_trials<K: Word>(&self, trials: Column, start: usize, block: &mut Block) -> bool {
        let rows = block.len();
        let (mut hits, mut all) = ([0.0; BLOCK_RECORDS / 2], [0.0; BLOCK_RECORDS / 2]);
        let mut valid = self.labels.values.read_amounts(start, &mut hits[..rows])
            & trials.read_amounts(start, &mut all[..rows]);
        block.resize(2 * rows, self.weights.is_some(), true);
        for row in (0..rows).rev() {
            valid &= is_integer(hits[row]) & is_integer(all[row]) & (hits[row] <= all[row]);
            for (record, positive, repeats) in
                [(2 * row + 1, 1, hits[row]), (2 * row, 0, all[row] - hits[row])]
            {
                copy_record::<K>(block, row, record);
                (block.positive[record], block.repeats[record]) = (positive, repeats);
            }
        }
        valid
    }

    /// The fast path knows only that a block is bad, so this finds the row and the reason.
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
                let absent = [self.weights, self.counts].iter().flatten().any(|amounts| is_zero(amounts.get(row).to_f64()));
                unless(!known && !absent, Problem::Unknown, value)
            }),
        }
        };
        let fault = rows.into_iter().find_map(|row| {
            let checks = [
                (Field::Label, Some(label(row))),
                (Field::Score { model: self.model }, Some(finite(self.scores, row))),
                (Field::Weight, self.weights.map(|weights| amount(weights, row))),
                (Field::Trials, self.trials.map(|trials| count(trials, row))),
                (Field::Counts, self.counts.map(|counts| count(counts, row))),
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

/// Far past the limit on trials, the cast saturates; the totals then refuse the batch.
#[inline(always)]
fn is_integer(count: f64) -> bool {
    count as i64 as f64 == count || count > 1e18
}

/// A subnormal weight counts as none, so that any total has a reciprocal.
#[inline(always)]
fn is_zero(amount: f64) -> bool {
    amount < f64::MIN_POSITIVE
}

/// A record with no weight or no repeats is absent.
#[inline(always)]
fn is_absent(block: &Block, record: usize) -> bool {
    let is_zero_in = |column: &[f64]| column.get(record).is_some_and(|&amount| is_zero(amount));
    is_zero_in(&block.weights) | is_zero_in(&block.repeats)
}

fn drop_absent<K: Word>(block: &mut Block) {
    let has_zero =
        move |column: &[f64]| column.iter().fold(false, |found, &amount| found | is_zero(amount));
    let (weights, repeats) = (&block.weights, &block.repeats);
    if !vectorized!(has_zero(weights) | has_zero(repeats)) {
        return;
    }
    let mut kept = 0;
    for record in 0..block.len() {
        let present = !is_absent(block, record);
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
                None => block.number_ids(span.start as u64),
            }
            let mut valid = self.read_keys(span.start, block);
            if let Some(weights) = self.weights {
                valid &= weights.read_amounts(span.start, &mut block.weights);
            }
            if let Some(trials) = self.trials {
                valid &= with_word!(self.scale.score_type, K => self.expand_trials::<K>(trials, span.start, block));
            }
            if let Some(counts) = self.counts {
                valid &= self.read_counts(counts, span.start, block);
            }
            if self.trials.is_none() {
                valid &= with_number!(self.labels.values.number_type(), N => {
                    self.read_classes::<N>(span.start, &mut block.positive)
                        || self.only_padding_is_unknown::<N>(span.start, block)
                });
            }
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
