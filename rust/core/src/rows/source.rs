//! Stored chunks are read as a source of records.

use std::ops::Range;

use bytemuck::Pod;

use super::{Chunk, SpareIds};
use crate::base::{Result, Scale, ScoreType, spans, with_word};
use crate::input::{BLOCK_RECORDS, Block, Joined, Source, TakeBlock};
use crate::simd::{Upcoming, Word};
use crate::store::{Blob, Piece};

/// This many records are read from disk at a time.
const READ_RECORDS: usize = 32 * BLOCK_RECORDS;

/// A window shows some consecutive records of a chunk.
#[derive(Clone)]
pub struct Window<'a> {
    pub chunk: &'a Chunk,
    pub records: Range<usize>,
    /// These numbers stand for the chunk's text keys.
    pub text_ids: Option<&'a Blob>,
}

impl<'a> Window<'a> {
    pub fn of(chunk: &'a Chunk) -> Self {
        Self { chunk, records: 0..chunk.records, text_ids: None }
    }

    /// The group keys come as numbers, and `records` count from the chunk's start.
    pub fn groups(&self, records: Range<usize>) -> Option<Piece<'a, u64>> {
        match self.text_ids {
            Some(ids) => Some(ids.piece().slice(records)),
            None => self.chunk.layout.groups.map(|column| self.chunk.column(column, records)),
        }
    }

    fn prefetch(&self, model: usize) {
        let (layout, first) = (&self.chunk.layout, self.records.start);
        for column in [layout.keys[model].1, layout.positive] {
            self.chunk.prefetch(column, first..self.records.end.min(first + BLOCK_RECORDS));
        }
    }
}

pub struct ChunkSource<'a> {
    pub windows: &'a Joined<Window<'a>>,
    pub model: usize,
    pub score_type: ScoreType,
    /// With these, ids are group keys, or spare ids for ungrouped records. Without, they are positions.
    pub spare: Option<SpareIds>,
}

impl ChunkSource<'_> {
    /// `K` is the chunk's own key type, and `position` that of the first of `records`.
    fn read_window<K: Word>(
        &self,
        window: &Window,
        records: Range<usize>,
        mut position: u64,
        block: &mut Block,
        take: TakeBlock,
    ) -> Result<()> {
        let (chunk, layout) = (window.chunk, &window.chunk.layout);
        let (scale, key_column) = layout.keys[self.model];
        let spare = self.spare.filter(|_| block.wanted.ids);
        let (mut keys, mut positive, mut weights, mut repeats, mut groups, mut ungrouped) =
            Default::default();
        for span in spans(records, READ_RECORDS) {
            let keys = chunk.column::<K>(key_column, span.clone()).load(&mut keys)?;
            let positive = chunk.column(layout.positive, span.clone()).load(&mut positive)?;
            let floats = |column| chunk.column::<f64>(column, span.clone());
            let marks = |column| chunk.column::<u8>(column, span.clone());
            let weights = load(layout.weights.map(floats), &mut weights)?;
            let repeats = load(layout.repeats.map(floats), &mut repeats)?;
            let groups = load(spare.and(window.groups(span.clone())), &mut groups)?;
            let ungrouped = load(spare.and(layout.ungrouped).map(marks), &mut ungrouped)?;
            for part in spans(0..span.len(), BLOCK_RECORDS) {
                block.resize(part.len(), weights.is_some(), repeats.is_some());
                self.copy_keys(&keys[part.clone()], scale, block);
                block.upcoming[0] = Upcoming::after_slice(&keys[part.clone()]);
                block.upcoming[1] = copy_part(positive, &part, &mut block.positive);
                for (values, out) in [(repeats, &mut block.repeats), (weights, &mut block.weights)]
                {
                    if let Some(values) = values {
                        block.upcoming[2] = copy_part(values, &part, out);
                    }
                }
                match groups {
                    Some(groups) => block.upcoming[2] = copy_part(groups, &part, &mut block.ids),
                    None => block.number_ids(position),
                }
                if let Some((spare, ungrouped)) = spare.zip(ungrouped) {
                    let marked = block.ids.iter_mut().zip(&ungrouped[part.clone()]);
                    for ((id, &mark), position) in marked.zip(position..) {
                        *id = if mark == 0 { *id } else { spare.id(position) };
                    }
                }
                position += part.len() as u64;
                block.weigh();
                take(block)?;
            }
        }
        Ok(())
    }

    fn copy_keys<K: Word>(&self, keys: &[K], scale: Scale, block: &mut Block) {
        if scale.score_type == self.score_type {
            block.keys_mut().copy_from_slice(keys);
        } else {
            // Mixed types always widen to 64 bits.
            let widened = block.keys_mut::<u64>().iter_mut().zip(keys);
            widened.for_each(|(out, key)| *out = scale.convert(key.to_u64(), self.score_type));
        }
    }
}

fn load<'a, T: Pod>(
    piece: Option<Piece<'a, T>>,
    scratch: &'a mut Vec<T>,
) -> Result<Option<&'a [T]>> {
    piece.map(|piece| piece.load(scratch)).transpose()
}

/// The result is where the column goes on.
fn copy_part<T: Copy>(values: &[T], part: &Range<usize>, out: &mut [T]) -> Upcoming {
    out.copy_from_slice(&values[part.clone()]);
    Upcoming::after_slice(&values[part.clone()])
}

impl Source for ChunkSource<'_> {
    fn rows(&self) -> usize {
        self.windows.rows()
    }

    fn read(&self, rows: Range<usize>, block: &mut Block, take: TakeBlock) -> Result<()> {
        let mut windows = self.windows.within(rows).peekable();
        while let Some((window, inside, start)) = windows.next() {
            // A slice's windows are short and far apart.
            windows.peek().inspect(|next| next.0.prefetch(self.model));
            let records = window.records.start + inside.start..window.records.start + inside.end;
            let own_type = window.chunk.layout.keys[self.model].0.score_type;
            with_word!(own_type, K => self.read_window::<K>(window, records, (start + inside.start) as u64, block, take))?;
        }
        Ok(())
    }
}
