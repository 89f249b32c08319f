//! The AUC of very many rows with few positives, in a third of the memory.
//!
//! Pairs add up over the negatives. So the positives are set aside, and each part of the rows is
//! swept together with the positives of the other parts.

use std::ops::Range;

use crate::context::{Context, spans};
use crate::error::Result;
use crate::input::{BLOCK_RECORDS, Batch, Block, Joined, Source, TakeBlock, Wanted};
use crate::key::Word;
use crate::metrics::{Auc, Population};
use crate::partition::{Load, partition};
use crate::ranges::sweep;
use crate::simd::{GROUP, nonzero, vectorized};
use crate::store::Buffer;
use crate::sum::Counts;

/// Below this, the memory saved is not worth one more pass.
pub const FEWEST_ROWS: usize = 1 << 26;
const PARTS: usize = 3;
/// Positives are few when there are this many rows for each.
const ROWS_PER_POSITIVE: usize = 16;

/// For a batch with no weights or trials. `None` where its positives are not few.
pub fn auc<K: Word>(context: &Context, batch: &Batch) -> Result<Option<(f64, Counts)>> {
    let parts: Vec<_> = spans(0..batch.rows(), batch.rows().div_ceil(PARTS)).collect();
    let mut positives = Vec::new();
    for (part, rows) in parts.iter().enumerate() {
        let stripes = context
            .stripes(rows.len())
            .into_iter()
            .map(|stripe| rows.start + stripe.start..rows.start + stripe.end);
        for found in
            context.map(stripes.collect(), |rows| positive_keys::<K>(context, batch, rows))?
        {
            let Some((keys, len)) = found else { return Ok(None) };
            positives.push((part, keys, len));
        }
    }
    let count: usize = positives.iter().map(|&(_, _, len)| len).sum();
    let totals = Counts { positives: count as f64, negatives: (batch.rows() - count) as f64 };
    let mut auc = Auc::new(Population::new(batch.scale, totals, true)?);
    for (part, rows) in parts.into_iter().enumerate() {
        let others = positives
            .iter()
            .filter(|other| other.0 != part)
            .map(|(_, keys, len)| &keys.items::<K>()[..*len]);
        let source = Part { batch, rows, others: Joined::new(others.collect(), |keys| keys.len()) };
        let ranges = partition(context, &source, batch.scale.score_type, Load::Nothing)?.ranges;
        auc = sweep(context, &*ranges, Counts::default(), auc)?;
    }
    Ok(Some((auc.value(), totals)))
}

/// The keys and their number. Gives up as soon as the rows so far hold too many.
fn positive_keys<K: Word>(
    context: &Context,
    batch: &Batch,
    rows: Range<usize>,
) -> Result<Option<(Buffer, usize)>> {
    const STRETCH_ROWS: usize = 1 << 16;
    let mut buffer = Buffer::of::<K>(rows.len() / ROWS_PER_POSITIVE + STRETCH_ROWS)?;
    let (keys, mut len, mut block) = (buffer.items_mut::<K>(), 0, Block::new(Wanted::default()));
    let (mut flags, mut positions) = ([0u32; BLOCK_RECORDS], [0; BLOCK_RECORDS + GROUP]);
    for stretch in spans(rows.clone(), STRETCH_ROWS) {
        context.check()?;
        batch.read(stretch.clone(), &mut block, &mut |block| {
            flags[block.len()..].fill(0);
            let classes = flags.iter_mut().zip(&block.positive);
            vectorized!(classes.for_each(|(flag, &positive)| *flag = positive.into()));
            let (_, found) = nonzero(flags.as_chunks().0, 0, &mut positions);
            for &position in &positions[..found] {
                keys[len] = block.keys()[position as usize];
                len += 1;
            }
            Ok(())
        })?;
        if len > (stretch.end - rows.start) / ROWS_PER_POSITIVE {
            return Ok(None);
        }
    }
    Ok(Some((buffer, len)))
}

/// Some of the batch's rows, then the positives of the others.
struct Part<'a, K> {
    batch: &'a Batch<'a>,
    rows: Range<usize>,
    others: Joined<&'a [K]>,
}

impl<K: Word> Source for Part<'_, K> {
    fn rows(&self) -> usize {
        self.rows.len() + self.others.rows()
    }

    fn read(&self, rows: Range<usize>, block: &mut Block, take: TakeBlock) -> Result<()> {
        let (first, own) = (self.rows.start, self.rows.len());
        self.batch.read(first + rows.start.min(own)..first + rows.end.min(own), block, take)?;
        for (keys, inside, _) in
            self.others.within(rows.start.saturating_sub(own)..rows.end.saturating_sub(own))
        {
            for keys in keys[inside].chunks(BLOCK_RECORDS) {
                block.resize(keys.len(), false, false);
                block.keys_mut().copy_from_slice(keys);
                block.positive.fill(1);
                take(block)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use super::*;
    use crate::{Column, Labels, Metric, NumberType, Score, scalar};

    #[test]
    fn parts_add_up_to_the_whole() {
        let (stop, random) = (AtomicBool::new(false), &mut fastrand::Rng::with_seed(0));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        let context = &Context::new(Some(&pool), &stop);
        let scores: Vec<f32> = (0..500_003).map(|_| random.i32(-40_000..40_000) as f32).collect();
        for (rate, few) in [(0.03, true), (0.5, false)] {
            let labels: Vec<u8> =
                scores.iter().map(|score| (random.f32() < rate + score / 2e6).into()).collect();
            let values = Column::from_slice(&labels, NumberType::U8);
            let labels = Labels { values, positive: Some(Score::Integer(1)), negative: None };
            let batch =
                Batch::new(labels, Column::from_slice(&scores, NumberType::F32), None, None)
                    .unwrap();
            let whole = scalar(context, batch, Metric::Auc).unwrap();
            assert_eq!(auc::<u32>(context, &batch).unwrap(), few.then_some(whole));
        }
    }
}
