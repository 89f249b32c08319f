//! Text keys are cut into pieces of one size, which are stored and scattered like other records.

use std::ops::Range;

use crate::base::Result;
use crate::input::Text;
use crate::store::{Blob, Store};

/// Up to 15 bytes of a key precede a tag: their number in the key's last piece, else `MORE`.
pub type TextPiece = [u64; 2];

const MORE: u8 = 16;

pub fn is_last(piece: &TextPiece) -> bool {
    (piece[1] >> 56) as u8 != MORE
}

#[inline(always)]
fn piece(bytes: &[u8], tag: u8) -> TextPiece {
    // The loads overlap, because a copy of varying length would stall the next read.
    #[inline(always)]
    fn word(bytes: &[u8]) -> u64 {
        match (bytes.first_chunk(), bytes.last_chunk()) {
            (Some(&low), Some(&high)) => {
                u64::from(u32::from_le_bytes(low))
                    | u64::from(u32::from_le_bytes(high)) << (8 * (bytes.len() - 4))
            }
            _ => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        }
    }
    let (low, high) = bytes.split_at(bytes.len().min(8));
    [word(low), word(high) | u64::from(tag) << 56]
}

/// This is the mean length of a sample of the keys.
pub fn usual_bytes(text: &dyn Text) -> usize {
    let (mut bytes, mut count) = (0, 0);
    for row in (0..text.rows()).step_by(text.rows() / 256 + 1) {
        text.visit(row..row + 1, &mut |key| bytes += key.map_or(0, <[u8]>::len));
        count += 1;
    }
    bytes / count.max(1)
}

/// The keys are stored in the order of any `origins`, which count from the first of `rows`. A null
/// is stored as an empty key, since its row is marked as ungrouped.
pub fn store_pieces(
    store: &Store,
    text: &dyn Text,
    rows: Range<usize>,
    origins: Option<&[u32]>,
) -> Result<Blob> {
    let (mut pieces, mut starts) = (Vec::with_capacity(rows.len()), vec![0]);
    starts.reserve(rows.len());
    text.visit(rows, &mut |key| {
        let mut rest = key.unwrap_or_default();
        while rest.len() > 15 {
            pieces.push(piece(&rest[..15], MORE));
            rest = &rest[15..];
        }
        pieces.push(piece(rest, rest.len() as u8));
        starts.push(pieces.len());
    });
    let Some(origins) = origins else { return store.put(&pieces) };
    let keys = origins.iter().map(|&row| &pieces[starts[row as usize]..starts[row as usize + 1]]);
    store.write(keys.clone().map(size_of_val).sum(), |bytes| {
        let mut out = bytemuck::cast_slice_mut::<u8, TextPiece>(bytes).iter_mut();
        keys.for_each(|key| key.iter().zip(&mut out).for_each(|(piece, out)| *out = *piece));
    })
}
