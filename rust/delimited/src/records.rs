//! Where fields end, found 64 bytes at a time.

use std::borrow::Cow;
use std::ops::Range;

use wide::u8x16;

const BLOCK: usize = 64;
/// Few enough that their text is still in the cache when its fields are read.
const FIELDS_AT_ONCE: usize = 2048;

#[derive(Clone, Copy)]
pub struct Format {
    pub separator: u8,
    /// Fields in each record.
    pub width: usize,
    /// Otherwise a quote is an ordinary character.
    pub quoted: bool,
}

/// Some whole records.
pub(crate) struct Records<'a> {
    text: &'a str,
    /// Where each field starts in the data, and last where the next record does.
    starts: &'a [usize],
    format: Format,
}

impl Records<'_> {
    pub fn len(&self) -> usize {
        (self.starts.len() - 1) / self.format.width
    }

    #[inline(always)]
    pub fn bytes(&self, record: usize, position: usize) -> &[u8] {
        &self.text.as_bytes()[self.field(record, position).0]
    }

    #[inline(always)]
    pub fn text(&self, record: usize, position: usize) -> Cow<'_, str> {
        let (place, was_quoted) = self.field(record, position);
        match &self.text[place] {
            text if was_quoted && text.contains('"') => text.replace("\"\"", "\"").into(),
            text => text.into(),
        }
    }

    /// Its place in `text`, without a line's ending or quotes around it, and whether it had those.
    #[inline(always)]
    fn field(&self, record: usize, position: usize) -> (Range<usize>, bool) {
        let (bytes, at) = (self.text.as_bytes(), record * self.format.width + position);
        let start = self.starts[at] - self.starts[0];
        let mut end = self.starts[at + 1] - self.starts[0] - 1;
        while position + 1 == self.format.width && bytes[start..end].ends_with(b"\r") {
            end -= 1;
        }
        if self.format.quoted && bytes[start] == b'"' {
            return (start + 1..end - 1, true);
        }
        (start..end, false)
    }
}

/// Gives `take` all whole records, and returns how many bytes they fill.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
pub(crate) fn scan(
    data: &[u8],
    format: Format,
    mut take: impl FnMut(&Records) -> Option<()>,
) -> Option<usize> {
    let enough = FIELDS_AT_ONCE.max(format.width + 1);
    let mut starts = vec![0; enough + BLOCK];
    let (mut found, mut open_lines, mut in_quotes) = (1, 0, false);
    for (bytes, at) in data.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
        let (mut breaks, mut separators, quotes) = match bytes.try_into() {
            Ok(block) => classify(block, format.separator),
            Err(_) => classify_short(bytes, format.separator),
        };
        if in_quotes || (format.quoted && quotes != 0) {
            let inside = quoted_bytes(data, at, quotes, in_quotes, format.separator)?;
            in_quotes = inside >> 63 == 1;
            (breaks, separators) = (breaks & !inside, separators & !inside);
        }
        open_lines += breaks.count_ones() as usize;
        found += spread(breaks | separators, at + 1, &mut starts[found..found + BLOCK]);
        if found >= enough || at + BLOCK >= data.len() {
            let rows = (found - 1) / format.width;
            // Each row is seen to end in a line break, so equal counts leave none inside a row.
            if std::mem::take(&mut open_lines) != rows {
                return None;
            }
            let used = rows * format.width;
            take(&checked(data, &starts[..=used], format)?)?;
            starts.copy_within(used..found, 0);
            found -= used;
        }
    }
    Some(starts[0])
}

fn checked<'a>(data: &'a [u8], starts: &'a [usize], format: Format) -> Option<Records<'a>> {
    let mut start = starts[0];
    for &next in starts.iter().step_by(format.width).skip(1) {
        // A line of bare separators may be a spreadsheet's blank line.
        let is_mark = |&byte: &u8| byte == format.separator || byte == b'\r';
        if data[next - 1] != b'\n' || data[start..next - 1].iter().all(is_mark) {
            return None;
        }
        start = next;
    }
    let text = simdutf8::basic::from_utf8(&data[starts[0]..start]).ok()?;
    Some(Records { text, starts, format })
}

/// A bit for each line break, separator and quote.
#[inline(always)]
fn classify(block: &[u8; BLOCK], separator: u8) -> (u64, u64, u64) {
    let bits = |byte| {
        block.as_chunks().0.iter().rev().fold(0, |bits, &lane: &[u8; 16]| {
            bits << 16 | u64::from(u8x16::new(lane).simd_eq(u8x16::splat(byte)).to_bitmask())
        })
    };
    (bits(b'\n'), bits(separator), bits(b'"'))
}

#[cold]
fn classify_short(bytes: &[u8], separator: u8) -> (u64, u64, u64) {
    // A separator is ASCII, so the padding matches nothing.
    let mut block = [0xff; BLOCK];
    block[..bytes.len()].copy_from_slice(bytes);
    classify(&block, separator)
}

/// A bit for each byte inside quotes, in the block at `at`. `None` for a quote out of place.
fn quoted_bytes(data: &[u8], at: usize, mut quotes: u64, open: bool, separator: u8) -> Option<u64> {
    let may_adjoin = |&byte: &u8| byte == separator || byte == b'\n' || byte == b'"';
    let mut inside = if open { u64::MAX } else { 0 };
    while quotes != 0 {
        let bit = quotes.trailing_zeros() as usize;
        let is_in_place = match (inside >> bit & 1, &data[at + bit + 1..]) {
            (0, _) => data[..at + bit].last().is_none_or(may_adjoin),
            (_, [] | [b'\r'] | [b'\r', b'\n', ..]) => true,
            (_, [next, ..]) => may_adjoin(next),
        };
        if !is_in_place {
            return None;
        }
        inside ^= u64::MAX << bit;
        quotes &= quotes - 1;
    }
    Some(inside)
}

/// Writes `base` plus the place of each bit, and returns how many there are.
#[inline(always)]
fn spread(mut bits: u64, base: usize, places: &mut [usize]) -> usize {
    let count = bits.count_ones() as usize;
    // Whole groups, since a loop of exactly `count` turns would end in a mispredicted branch.
    for group in places.as_chunks_mut::<4>().0.iter_mut().take(count.div_ceil(4)) {
        for place in group {
            *place = base + bits.trailing_zeros() as usize;
            bits &= bits.wrapping_sub(1);
        }
    }
    count
}
