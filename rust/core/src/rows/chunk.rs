//! A chunk is part of a batch, decoded into columns of records in one blob, and ordered by slice.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::text;
use crate::base::{
    Context, Error, Result, Scale, ScoreType, Totals, bin_sizes, sort_by_bin, spans, with_word,
};
use crate::input::{Batch, Block, Keys, Source, Wanted};
use crate::simd::{prefetch, unrolled, vectorized};
use crate::store::{Blob, Buffer, Piece, Store};

const CHUNK_ROWS: usize = 1 << 16;
/// A chunk with slices is larger, so that each slice's share of it is still worth a read.
const SLICED_CHUNK_ROWS: usize = 1 << 17;

/// One batch of rows has scores for several models, and keys for groups and slices.
pub struct KeyedBatch<'a> {
    /// All models have the same labels, weights and trials.
    pub models: Vec<Batch<'a>>,
    pub groups: Option<Keys<'a>>,
    /// A row that has no group key is not zero here. What `groups` holds for it is ignored.
    pub ungrouped: Option<&'a [u8]>,
    pub slices: Option<&'a [u32]>,
}

impl<'a> KeyedBatch<'a> {
    pub fn of(batch: Batch<'a>) -> Self {
        Self { models: vec![batch], groups: None, ungrouped: None, slices: None }
    }
}

/// A column starts at this byte of a blob, and each of its values takes `width` bytes.
#[derive(Clone, Copy)]
pub struct ColumnSpan {
    start: usize,
    width: usize,
}

impl ColumnSpan {
    fn write<T: Pod>(self, bytes: &mut [u8], at: usize, values: &[T]) {
        bytes[self.start + at * self.width..][..size_of_val(values)]
            .copy_from_slice(cast_slice(values));
    }

    fn permute<T: Pod>(self, from: &[u8], to: &mut [u8], order: &[u32]) {
        let bytes = self.start..self.start + order.len() * self.width;
        let (from, to) =
            (cast_slice::<u8, T>(&from[bytes.clone()]), cast_slice_mut::<u8, T>(&mut to[bytes]));
        let mut to = to.iter_mut();
        unrolled(order, |record| {
            if let Some(to) = to.next() {
                *to = from[record as usize];
            }
        });
    }
}

#[derive(Clone)]
pub struct Layout {
    pub keys: Vec<(Scale, ColumnSpan)>,
    pub positive: ColumnSpan,
    pub weights: Option<ColumnSpan>,
    pub repeats: Option<ColumnSpan>,
    pub groups: Option<ColumnSpan>,
    pub ungrouped: Option<ColumnSpan>,
    bytes: usize,
}

impl Layout {
    fn new(batch: &KeyedBatch, records: usize) -> Self {
        let mut bytes = 0;
        let mut span = |width: usize| {
            let start = bytes;
            bytes += (records * width).next_multiple_of(8);
            ColumnSpan { start, width }
        };
        Self {
            keys: batch
                .models
                .iter()
                .map(|model| (model.scale, span(model.scale.score_type.key_bytes())))
                .collect(),
            positive: span(1),
            weights: batch.models[0].weights.map(|_| span(8)),
            repeats: batch.models[0].has_repeats().then(|| span(8)),
            groups: matches!(batch.groups, Some(Keys::Numbers(_))).then(|| span(8)),
            ungrouped: batch.ungrouped.map(|_| span(1)),
            bytes,
        }
    }

    fn permute(&self, from: &[u8], to: &mut [u8], order: &[u32]) {
        let others = [Some(self.positive), self.weights, self.repeats, self.groups, self.ungrouped];
        for span in self.keys.iter().map(|key| key.1).chain(others.into_iter().flatten()) {
            match span.width {
                1 => span.permute::<u8>(from, to, order),
                4 => span.permute::<u32>(from, to, order),
                _ => span.permute::<u64>(from, to, order),
            }
        }
    }
}

#[derive(Clone)]
pub struct Chunk {
    pub blob: Blob,
    pub layout: Layout,
    pub records: usize,
    /// This holds the records' group keys, where those are text.
    pub text: Option<Blob>,
    /// Each slice number has the end of its records, and the number of its rows here.
    pub slices: Vec<(u32, u64)>,
}

impl Chunk {
    pub fn column<T: Pod>(&self, span: ColumnSpan, records: Range<usize>) -> Piece<'_, T> {
        self.blob.column(span.start + records.start * span.width, records.len())
    }

    pub fn prefetch(&self, span: ColumnSpan, records: Range<usize>) {
        if let Piece::Memory(bytes) = self
            .blob
            .column::<u8>(span.start + records.start * span.width, records.len() * span.width)
        {
            prefetch(bytes.as_ptr(), bytes.len());
        }
    }

    pub fn slice(&self, slice: usize) -> Option<(Range<usize>, u64)> {
        let (end, rows) = *self.slices.get(slice)?;
        let start = if slice == 0 { 0 } else { self.slices[slice - 1].0 };
        Some((start as usize..end as usize, rows))
    }
}

/// The rows are validated and copied. `inspect` sees each chunk while it is in the cache.
pub fn ingest<T: Send>(
    context: &Context,
    store: &Store,
    batch: &KeyedBatch,
    rows: Range<usize>,
    inspect: impl Fn(&Chunk) -> Result<T> + Sync,
) -> Result<(Vec<Chunk>, Vec<Totals>, Vec<T>)> {
    let lengths = batch
        .models
        .iter()
        .map(Batch::rows)
        .chain(batch.groups.map(|keys| keys.rows()))
        .chain(batch.ungrouped.map(<[_]>::len))
        .chain(batch.slices.map(<[_]>::len));
    if lengths.clone().min() != lengths.max() {
        return Err(Error::Lengths);
    }
    // A key is held several times over while it is numbered.
    let key_bytes = match batch.groups {
        Some(Keys::Text(keys)) => 16 * text::usual_bytes(keys),
        _ => 0,
    };
    let affordable = (context.one_thread().memory / key_bytes.max(128))
        .max(((1 << 19) / key_bytes.max(128)).max(1));
    let step = affordable.min(if batch.slices.is_some() { SLICED_CHUNK_ROWS } else { CHUNK_ROWS });
    let built = context.map(spans(rows, step).collect(), |rows| {
        let (chunk, totals) = build(store, batch, rows)?;
        inspect(&chunk).map(|seen| ((chunk, seen), totals))
    })?;
    let of_model = |(model, batch): (usize, &Batch)| {
        let empty = Totals::empty(batch.scale.lower_is_positive);
        built.iter().try_fold(empty, |all, (_, totals)| all.join(totals[model]))
    };
    let totals = batch.models.iter().enumerate().map(of_model).collect::<Result<_>>()?;
    let (chunks, seen) = built.into_iter().map(|(chunk, _)| chunk).unzip();
    Ok((chunks, totals, seen))
}

fn build(store: &Store, batch: &KeyedBatch, rows: Range<usize>) -> Result<(Chunk, Vec<Totals>)> {
    let layout = Layout::new(batch, rows.len() * batch.models[0].records_per_row());
    let mut slices = Vec::new();
    let (blob, decoded) = match batch.slices {
        None => {
            let mut decoded = Err(Error::Changed);
            let blob = store.write(layout.bytes, |bytes| {
                decoded = decode(batch, rows.clone(), &layout, bytes)
            })?;
            (blob, decoded?)
        }
        Some(codes) => {
            let mut staged = Buffer::of::<u8>(layout.bytes)?;
            let mut decoded = decode(batch, rows.clone(), &layout, staged.items_mut())?;
            let order;
            (slices, order) = by_slice(&codes[rows.clone()], decoded.origins.as_deref());
            if batch.models[0].counts.is_some() {
                slices.iter_mut().for_each(|slice| slice.1 = 0);
                batch.models[0].visit_counts(rows.clone(), |row, count| {
                    let total = &mut slices[codes[row] as usize].1;
                    *total = total.saturating_add(count);
                });
            }
            if let Some(Keys::Text(_)) = batch.groups {
                let origin = |&record: &u32| {
                    decoded.origins.as_ref().map_or(record, |origins| origins[record as usize])
                };
                decoded.origins = Some(order.iter().map(origin).collect());
            }
            (
                store.write(layout.bytes, |bytes| layout.permute(staged.items(), bytes, &order))?,
                decoded,
            )
        }
    };
    let text = match batch.groups {
        Some(Keys::Text(keys)) => {
            Some(text::store_pieces(store, keys, rows, decoded.origins.as_deref())?)
        }
        _ => None,
    };
    Ok((Chunk { blob, layout, records: decoded.records, text, slices }, decoded.totals))
}

struct Decoded {
    records: usize,
    totals: Vec<Totals>,
    /// Each record has its row within the chunk here, where that is needed and is not its index.
    origins: Option<Vec<u32>>,
}

fn decode(
    batch: &KeyedBatch,
    rows: Range<usize>,
    layout: &Layout,
    bytes: &mut [u8],
) -> Result<Decoded> {
    let needs_origins = (batch.groups.is_some() || batch.slices.is_some())
        && layout.weights.or(layout.repeats).is_some();
    let (mut shared, mut totals) = (batch.models[0].totals(rows.clone()), Vec::new());
    let mut origins = Vec::with_capacity(if needs_origins { rows.len() } else { 0 });
    let mut results = Vec::new();
    for (model, (source, &(scale, span))) in batch.models.iter().zip(&layout.keys).enumerate() {
        let first = model == 0;
        let mut block = Block::new(Wanted {
            masses: first && shared.weighted,
            norms: false,
            ids: first && needs_origins,
        });
        let (mut at, mut fits_f64) = (0, true);
        let read = source.read(rows.clone(), &mut block, &mut |block| {
            with_word!(scale.score_type, K => span.write::<K>(bytes, at, block.keys()));
            if matches!(scale.score_type, ScoreType::I64 | ScoreType::U64) {
                fits_f64 &= block.keys().iter().all(|&key| scale.fits_f64(key));
            }
            if first {
                layout.positive.write(bytes, at, &block.positive);
                layout.weights.inspect(|span| span.write(bytes, at, &block.weights));
                layout.repeats.inspect(|span| span.write(bytes, at, &block.repeats));
                origins.extend(block.ids.iter().map(|&row| (row as usize - rows.start) as u32));
                let observations = block.observations();
                shared.observations = shared.observations + observations;
                shared.weight +=
                    if shared.weighted { block.by_class(&block.masses) } else { observations };
            }
            at += block.len();
            Ok(())
        });
        totals.push(Totals {
            lower_is_positive: scale.lower_is_positive,
            score_type: Some(scale.score_type),
            exceeds_f64: !fits_f64,
            ..shared
        });
        results.push(read.map(|()| at));
    }
    let counts = Error::earliest(results)?;
    if counts.iter().any(|&count| count != counts[0]) {
        return Err(Error::Changed);
    }
    if let (Some(Keys::Numbers(keys)), Some(span)) = (batch.groups, layout.groups) {
        let out = cast_slice_mut::<u8, u64>(&mut bytes[span.start..]);
        if needs_origins {
            let mut identities = vec![0; rows.len()];
            keys.read_identities(rows.start, &mut identities);
            out.iter_mut().zip(&origins).for_each(|(out, &row)| *out = identities[row as usize]);
        } else {
            keys.read_identities(rows.start, &mut out[..rows.len()]);
        }
    }
    if let Some((ungrouped, span)) = batch.ungrouped.zip(layout.ungrouped) {
        let (ungrouped, out) = (&ungrouped[rows], &mut bytes[span.start..]);
        if needs_origins {
            out.iter_mut().zip(&origins).for_each(|(out, &row)| *out = ungrouped[row as usize]);
        } else {
            out[..ungrouped.len()].copy_from_slice(ungrouped);
        }
    }
    Ok(Decoded { records: counts[0], totals, origins: needs_origins.then_some(origins) })
}

/// The result has each slice's end and number of rows, and the records in order of slice.
fn by_slice(codes: &[u32], origins: Option<&[u32]>) -> (Vec<(u32, u64)>, Vec<u32>) {
    let slices =
        vectorized!(codes.iter().fold(0, |slices, &code| slices.max(code.saturating_add(1))));
    let rows = bin_sizes(codes, slices as usize);
    let by_record: Option<Vec<u32>> =
        origins.map(|origins| origins.iter().map(|&row| codes[row as usize]).collect());
    let (codes, mut ends) = match &by_record {
        Some(codes) => (&codes[..], bin_sizes(codes, slices as usize)),
        None => (codes, rows.clone()),
    };
    let mut order = vec![0; codes.len()];
    sort_by_bin(codes, &mut ends, &mut order, |record| record);
    (ends.into_iter().zip(rows.into_iter().map(u64::from)).collect(), order)
}
