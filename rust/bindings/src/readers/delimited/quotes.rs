//! The parser would let any quote open one, as in `5" screen`, and knows no backslash, so the
//! enclosing quotes are first replaced by a mark of their own.

use std::borrow::Cow;

use memchr::{memchr, memrchr};
use pyo3::prelude::*;

use super::{BadText, lines_above};

/// UTF-8 never uses this byte.
pub const MARK: u8 = 0xff;

/// `Syntax` in `_dialect.py` describes the fields.
#[derive(FromPyObject, Clone, Copy)]
pub struct Syntax {
    pub separator: u8,
    escape: Option<u8>,
    is_loose: bool,
    row_shape: Option<(usize, usize)>,
}

type Fault = (&'static str, usize);

#[pyfunction]
pub fn mark_quotes(
    py: Python,
    text: &[u8],
    syntax: Syntax,
    is_last: bool,
) -> PyResult<Option<Vec<u8>>> {
    let marked = py.detach(|| {
        simdutf8::compat::from_utf8(text).map_err(|error| ("encoding", error.valid_up_to()))?;
        let escape = syntax.escape.filter(|_| memchr(b'"', text).is_some());
        escape.map(|escape| syntax.mark(text, escape, is_last)).transpose()
    });
    marked.map_err(|(kind, at)| BadText::new_err((kind, 0, lines_above(text, at), 0, true)))
}

impl Syntax {
    fn mark(self, text: &[u8], escape: u8, is_last: bool) -> Result<Vec<u8>, Fault> {
        let (mut marked, mut from) = (text.to_vec(), 0);
        // Where every field is quoted, a guess saves half of the searches.
        let guess =
            |from: usize| (text.get(from..from + 2)? == [self.separator, b'"']).then_some(from + 1);
        while let Some(open) = guess(from).or_else(|| find(text, from, *b"\"")) {
            from = open + 1;
            if !self.is_edge(text[..open].iter().rev()) {
                continue;
            }
            match self.closing_quote(text, from, escape) {
                Some((close, is_plain)) if self.is_edge(text[close + 1..].iter()) => {
                    if !is_plain && self.spans_rows(text, open, close) {
                        return Err(("ambiguous", open));
                    }
                    // Quotes that guard nothing become padding, which is much quicker to parse.
                    let mark = if is_plain && close > from { b'\r' } else { MARK };
                    (marked[open], marked[close], from) = (mark, mark, close + 1);
                }
                None if !is_last => {
                    marked.truncate(last_record_start(&marked[..open]));
                    break;
                }
                _ if self.is_loose => {}
                _ => return Err(("quote", open)),
            }
        }
        Ok(marked)
    }

    /// The flag tells whether the field is free of separators, line ends and escapes.
    fn closing_quote(self, text: &[u8], start: usize, escape: u8) -> Option<(usize, bool)> {
        let first = find(text, start, [b'"', escape, b'\n', self.separator])?;
        let mut at = first;
        while text[at] != b'"' || starts_escaped(&text[at..], escape) {
            let next = at + 1 + usize::from(starts_escaped(&text[at..], escape));
            at = find(text, next, [b'"', escape])?;
        }
        Some((at, at == first))
    }

    /// A field's edge has only padding beyond it, in the direction of `bytes`.
    fn is_edge<'a>(self, mut bytes: impl Iterator<Item = &'a u8>) -> bool {
        let next = bytes.find(|&&byte| byte == self.separator || !matches!(byte, b' ' | b'\r'));
        next.is_none_or(|&byte| byte == self.separator || byte == b'\n')
    }

    /// A field spans rows if several of its lines would be rows with a score, were its quotes text.
    fn spans_rows(self, text: &[u8], open: usize, close: usize) -> bool {
        let has_lines = memchr(b'\n', &text[open..close]).is_some();
        let (true, Some((width, score))) = (has_lines, self.row_shape) else { return false };
        let start = memrchr(b'\n', &text[..open]).map_or(0, |at| at + 1);
        let end = memchr(b'\n', &text[close..]).map_or(text.len(), |at| close + at);
        let is_row = |line: &&[u8]| {
            let is_field = |field: &&[u8]| self.separator != b' ' || !field.is_empty();
            let fields = || line.split(|&byte| byte == self.separator).filter(is_field);
            let value = fields().nth(score).unwrap_or(&[]);
            let is_number = value.iter().all(|byte| b"0123456789+-.,eE% \r".contains(byte));
            is_number && value.iter().any(u8::is_ascii_digit) && fields().count() >= width
        };
        text[start..end].split(|&byte| byte == b'\n').filter(is_row).nth(1).is_some()
    }

    /// A marked field loses its quotes, escapes and padding.
    #[inline]
    pub fn text(self, field: &[u8]) -> Cow<'_, [u8]> {
        let mut rest = trim(field);
        let is_quoted = matches!(field, [MARK | b' ', ..]) && field.contains(&MARK);
        let Some(escape) = self.escape.filter(|escape| is_quoted && rest.contains(escape)) else {
            return rest.into();
        };
        let mut text = Vec::new();
        while !rest.is_empty() {
            let skip = usize::from(starts_escaped(rest, escape));
            text.push(rest[skip]);
            rest = &rest[skip + 1..];
        }
        text.into()
    }
}

#[inline]
pub fn trim(mut field: &[u8]) -> &[u8] {
    while let [b' ' | b'\r' | MARK, rest @ ..] = field {
        field = rest;
    }
    while let [rest @ .., b' ' | b'\r' | MARK] = field {
        field = rest;
    }
    field
}

fn starts_escaped(text: &[u8], escape: u8) -> bool {
    matches!(*text, [first, next, ..] if first == escape && (next == b'"' || next == escape))
}

/// This takes eight bytes at a time, since most fields end before a vector search would start.
#[inline(always)]
fn find<const N: usize>(text: &[u8], mut from: usize, wanted: [u8; N]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    while let Some(&word) = text[from..].first_chunk() {
        let differences = wanted.map(|byte| u64::from_le_bytes(word) ^ (ONES * u64::from(byte)));
        let zeros = differences.iter().fold(0, |all, one| all | (one.wrapping_sub(ONES) & !one));
        match zeros & (ONES << 7) {
            0 => from += 8,
            hits => return Some(from + hits.trailing_zeros() as usize / 8),
        }
    }
    (from..text.len()).find(|&at| wanted.contains(&text[at]))
}

fn last_record_start(marked: &[u8]) -> usize {
    let mut is_inside = false;
    let end = marked.iter().rposition(|&byte| {
        is_inside ^= byte == MARK;
        byte == b'\n' && !is_inside
    });
    end.map_or(0, |end| end + 1)
}
