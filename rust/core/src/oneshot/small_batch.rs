//! A batch of a few rows without weights gets a plain sort. A matrix may have so many such columns
//! that setting up a sweep for each would be nearly all of the work.

use crate::base::{Counts, Result, with_word};
use crate::engine::Runs;
use crate::input::{Batch, Block, Source, Wanted};
use crate::simd::Word;

pub struct SmallBatch {
    block: Block,
    rows: Vec<(u64, u8)>,
    keys: [u64; Self::MOST_ROWS],
    tp: [f64; Self::MOST_ROWS + 1],
    fp: [f64; Self::MOST_ROWS + 1],
}

impl SmallBatch {
    pub const MOST_ROWS: usize = 128;

    pub fn new() -> Self {
        let ([tp, fp], block) = ([[0.0; _]; 2], Block::new(Wanted::default()));
        Self { block, rows: Vec::new(), keys: [0; _], tp, fp }
    }

    pub fn runs(&mut self, batch: &Batch) -> Result<Runs<'_>> {
        let rows = &mut self.rows;
        rows.clear();
        batch.read(0..batch.rows(), &mut self.block, &mut |block| {
            let classes = block.positive.iter().copied();
            with_word!(batch.scale.score_type, K => rows.extend(block.keys::<K>().iter().map(|key| key.to_u64()).zip(classes)));
            Ok(())
        })?;
        rows.sort_unstable_by_key(|row| row.0);
        let (mut len, mut sum) = (0, Counts::default());
        for &(key, class) in &*rows {
            len += usize::from(len == 0 || key != self.keys[len - 1]);
            sum = sum + Counts::of(class == 1, 1.0);
            (self.keys[len - 1], self.tp[len], self.fp[len]) = (key, sum.positives, sum.negatives);
        }
        Ok(Runs {
            keys: &self.keys[..len],
            tp: &self.tp[..=len],
            fp: &self.fp[..=len],
            norms: None,
            above: Counts::default(),
        })
    }
}
