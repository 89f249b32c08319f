//! Which quotes enclose a field. The parser would let any quote open one, as in `5" screen`, and
//! knows no backslash, so the enclosing quotes are first replaced by a mark of their own.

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
        while let Some(open) = find(text, from, [b'"'; 3]) {
            from = open + 1;
            if !self.is_edge(text[..open].iter().rev()) {
                continue;
            }
            match closing_quote(text, from, escape) {
                Some((close, has_break)) if self.is_edge(text[close + 1..].iter()) => {
                    if has_break && self.spans_rows(text, open, close) {
                        return Err(("ambiguous", open));
                    }
                    (marked[open], marked[close], from) = (MARK, MARK, close + 1);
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

    /// Whether only padding is left of the field in this direction.
    fn is_edge<'a>(self, mut bytes: impl Iterator<Item = &'a u8>) -> bool {
        let next = bytes.find(|&&byte| byte == self.separator || !matches!(byte, b' ' | b'\r'));
        next.is_none_or(|&byte| byte == self.separator || byte == b'\n')
    }

    /// Whether several lines of a field would be rows with a score, if its quotes were text.
    fn spans_rows(self, text: &[u8], open: usize, close: usize) -> bool {
        let Some((width, score)) = self.row_shape else { return false };
        let start = memrchr(b'\n', &text[..open]).map_or(0, |at| at + 1);
        let end = memchr(b'\n', &text[close..]).map_or(text.len(), |at| close + at);
        let is_row = |line: &&[u8]| {
            let fields = || line.split(|&byte| byte == self.separator);
            let cell = fields().nth(score).unwrap_or(&[]);
            let is_number = cell.iter().all(|byte| b"0123456789+-.,eE% \r".contains(byte));
            is_number && cell.iter().any(u8::is_ascii_digit) && fields().count() >= width
        };
        text[start..end].split(|&byte| byte == b'\n').filter(is_row).nth(1).is_some()
    }

    /// A marked field without its quotes, escapes and padding.
    #[inline]
    pub fn text(self, field: &[u8]) -> Cow<'_, [u8]> {
        let mut rest = trim(field);
        let is_quoted = rest.len() < field.len() && field.contains(&MARK);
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
    while let [b' ' | b'\r' | MARK, rest @ ..] | [rest @ .., b' ' | b'\r' | MARK] = field {
        field = rest;
    }
    field
}

fn starts_escaped(text: &[u8], escape: u8) -> bool {
    matches!(*text, [first, next, ..] if first == escape && (next == b'"' || next == escape))
}

/// Also tells whether a line ends before it.
fn closing_quote(text: &[u8], mut from: usize, escape: u8) -> Option<(usize, bool)> {
    let mut has_break = false;
    loop {
        let at = find(text, from, [b'"', escape, b'\n'])?;
        let is_escaped = starts_escaped(&text[at..], escape);
        if text[at] == b'"' && !is_escaped {
            return Some((at, has_break));
        }
        has_break |= text[at] == b'\n';
        from = at + 1 + usize::from(is_escaped);
    }
}

/// Most fields end before a vector search would have started.
#[inline]
fn find(text: &[u8], from: usize, [a, b, c]: [u8; 3]) -> Option<usize> {
    let near = text[from..].iter().take(12).position(|&byte| byte == a || byte == b || byte == c);
    near.or_else(|| memchr::memchr3(a, b, c, &text[from..])).map(|at| from + at)
}

fn last_record_start(marked: &[u8]) -> usize {
    let mut is_inside = false;
    let end = marked.iter().rposition(|&byte| {
        is_inside ^= byte == MARK;
        byte == b'\n' && !is_inside
    });
    end.map_or(0, |end| end + 1)
}
