//! The rows of the rare class are set aside as a source of their own.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::base::{Context, Result, reserve, spans};
use crate::input::{BLOCK_RECORDS, Batch, Block, Joined, Source, TakeBlock, Wanted};
use crate::simd::{GROUP, Word, nonzero, vectorized};

pub struct RareRows<K> {
    parts: Joined<Part<K>>,
}

struct Part<K> {
    keys: Vec<K>,
    /// This is empty without weights.
    weights: Vec<f64>,
}

impl<K: Word> RareRows<K> {
    /// Every row is validated. The result is `None` once the class has more than `most`.
    pub fn collect(
        context: &Context,
        batch: &Batch,
        tasks: &[Range<usize>],
        class: u8,
        most: usize,
    ) -> Result<Option<Self>> {
        let count = AtomicUsize::new(0);
        let parts = context.map(tasks.to_vec(), |rows| {
            let mut part = Part { keys: Vec::new(), weights: Vec::new() };
            if count.load(Ordering::Relaxed) <= most {
                let (mut flags, mut found) = ([0u8; BLOCK_RECORDS], [0; BLOCK_RECORDS + GROUP]);
                batch.read(rows, &mut Block::new(Wanted::default()), &mut |block| {
                    flags[block.len()..].fill(0);
                    let classes = flags.iter_mut().zip(&*block.positive);
                    vectorized!(classes.for_each(|(flag, &own)| *flag = (own == class).into()));
                    let (_, len) = nonzero(flags.as_chunks().0, 0, &mut found);
                    part.extend(block, &found[..len])
                })?;
                count.fetch_add(part.keys.len(), Ordering::Relaxed);
            }
            Ok(part)
        });
        // A skipped task may hold an earlier bad row than the one that was found.
        if count.into_inner() > most {
            return Ok(None);
        }
        Ok(Some(Self { parts: Joined::new(parts?, |part| part.keys.len()) }))
    }
}

impl<K: Word> Part<K> {
    fn extend(&mut self, block: &Block, rows: &[u32]) -> Result<()> {
        fn pick<T: Copy>(out: &mut Vec<T>, column: &[T], rows: &[u32]) -> Result<()> {
            if !column.is_empty() {
                reserve::grow(out, rows.len())?;
                out.extend(rows.iter().map(|&row| column[row as usize]));
            }
            Ok(())
        }
        pick(&mut self.keys, block.keys(), rows)?;
        pick(&mut self.weights, &block.weights, rows)
    }
}

/// Its records count as positives, whichever class is the rare one.
impl<K: Word> Source for RareRows<K> {
    fn rows(&self) -> usize {
        self.parts.rows()
    }

    fn read(&self, rows: Range<usize>, block: &mut Block, take: TakeBlock) -> Result<()> {
        for (part, inside, _) in self.parts.within(rows) {
            for span in spans(inside, BLOCK_RECORDS) {
                block.resize(span.len(), !part.weights.is_empty(), false);
                block.keys_mut().copy_from_slice(&part.keys[span.clone()]);
                block.weights.copy_from_slice(part.weights.get(span).unwrap_or_default());
                block.positive.fill(1);
                block.weigh();
                take(block)?;
            }
        }
        Ok(())
    }
}
