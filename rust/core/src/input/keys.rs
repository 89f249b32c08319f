//! The keys of groups, slices and class names are only ever compared for equality.

use std::borrow::Borrow;
use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::{BLOCK_RECORDS, Column};
use crate::base::{Context, Result, spans};
use crate::simd::{Aligned, Upcoming, look_up, vectorized};

/// This is a column of byte strings.
pub trait Text: Sync {
    fn rows(&self) -> usize;

    /// `take` gets each of these rows in order, and `None` for a null.
    fn visit(&self, rows: Range<usize>, take: &mut dyn FnMut(Option<&[u8]>));
}

#[derive(Clone, Copy)]
pub enum Keys<'a> {
    Numbers(Column<'a>),
    Text(&'a dyn Text),
}

impl Keys<'_> {
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(column) => column.rows(),
            Self::Text(text) => text.rows(),
        }
    }
}

/// A row is marked if its text, in any case and with any padding, is one of the lower-case `words`.
/// The result tells whether any is.
pub fn find_words(
    context: &Context,
    text: &dyn Text,
    words: &[String],
    marks: &mut [bool],
) -> Result<bool> {
    // Most keys are dismissed by their first byte.
    let mut may_start = [false; 256];
    for first in words.iter().filter_map(|word| word.bytes().next()).chain(*b" \t\r") {
        may_start[usize::from(first)] = true;
        may_start[usize::from(first.to_ascii_uppercase())] = true;
    }
    let longest = words.iter().map(String::len).max().unwrap_or(0);
    let is_word = |key: &[u8]| {
        key.first().is_none_or(|&first| may_start[usize::from(first)])
            && key.trim_ascii().len() <= longest
            && words.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(key.trim_ascii()))
    };
    const TASK_ROWS: usize = 1 << 16;
    let found =
        context.map(marks.chunks_mut(TASK_ROWS).enumerate().collect(), |(task, marks)| {
            let (start, mut at, mut any) = (task * TASK_ROWS, 0, false);
            text.visit(start..start + marks.len(), &mut |key| {
                if key.is_some_and(is_word) {
                    (marks[at], any) = (true, true);
                }
                at += 1;
            });
            Ok(any)
        })?;
    Ok(found.contains(&true))
}

/// Keys get their codes in order of first appearance.
#[derive(Default)]
struct Dictionary<K> {
    codes: HashMap<K, u32>,
    null: Option<u32>,
    /// Each code has its key and its first row.
    entries: Vec<(Option<K>, usize)>,
    /// Small integers, the usual keys, find their codes here without hashing. An unseen one has
    /// `u32::MAX`, as the last one always does.
    small: Vec<u32>,
}

impl Dictionary<u64> {
    const SMALL: u64 = 1 << 14;

    fn encode_numbers(
        &mut self,
        numbers: &[u64],
        upcoming: Upcoming,
        start: usize,
        codes: &mut [u32],
    ) {
        let mut slots = Aligned([0; BLOCK_RECORDS]);
        let (beyond, pairs) =
            (self.small.len().saturating_sub(1) as u64, slots.iter_mut().zip(numbers));
        vectorized!(pairs.for_each(|(slot, &number)| *slot = number.min(beyond) as u32));
        self.small.resize(beyond as usize + 1, u32::MAX);
        look_up(&self.small, &slots[..codes.len()], |slot| slot, [upcoming], codes);
        let found = &*codes;
        let unseen = vectorized!(found.iter().fold(0, |most, &code| most.max(code))) == u32::MAX;
        if !unseen {
            return;
        }
        for (row, (code, &number)) in (start..).zip(codes.iter_mut().zip(numbers)) {
            *code = self.code(Some(&number), row);
            if number < Self::SMALL {
                self.small.resize(self.small.len().max(number as usize + 2), u32::MAX);
                self.small[number as usize] = *code;
            }
        }
    }
}

impl<K: Hash + Eq> Dictionary<K> {
    #[inline(always)]
    fn code<Q>(&mut self, key: Option<&Q>, row: usize) -> u32
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        key.map_or(self.null, |key| self.codes.get(key).copied()).unwrap_or_else(|| {
            let code = self.entries.len() as u32;
            match key {
                Some(key) => self.codes.insert(key.to_owned(), code),
                None => self.null.replace(code),
            };
            self.entries.push((key.map(Q::to_owned), row));
            code
        })
    }
}

/// The distinct keys are numbered in order of first appearance, and the result has the first row of
/// each. It is `None` as soon as there are more than `limit`.
pub fn factorize(
    context: &Context,
    keys: Keys,
    limit: usize,
    codes: &mut [u32],
) -> Result<Option<Vec<usize>>> {
    match keys {
        Keys::Numbers(column) => {
            in_stripes(context, limit, codes, |dictionary: &mut Dictionary<u64>, start, codes| {
                let mut identities = [0; BLOCK_RECORDS];
                column.read_identities(start, &mut identities[..codes.len()]);
                dictionary.encode_numbers(&identities, column.upcoming(start), start, codes);
            })
        }
        Keys::Text(text) => in_stripes(
            context,
            limit,
            codes,
            |dictionary: &mut Dictionary<Vec<u8>>, start, codes| {
                let mut row = start;
                text.visit(start..start + codes.len(), &mut |key| {
                    codes[row - start] = dictionary.code(key, row);
                    row += 1;
                });
            },
        ),
    }
}

fn in_stripes<K: Hash + Eq + Clone + Default + Send>(
    context: &Context,
    limit: usize,
    codes: &mut [u32],
    encode: impl Fn(&mut Dictionary<K>, usize, &mut [u32]) + Sync,
) -> Result<Option<Vec<usize>>> {
    let limit = limit.min(u32::MAX as usize - BLOCK_RECORDS);
    let stripe_len = context.stripes(codes.len()).first().map_or(1, Range::len);
    let stripes = codes.chunks_mut(stripe_len).enumerate().collect();
    let encoded = context.map(stripes, |(stripe, codes): (usize, &mut [u32])| {
        let mut dictionary = Dictionary::default();
        for span in spans(0..codes.len(), BLOCK_RECORDS) {
            context.check()?;
            if dictionary.entries.len() <= limit {
                encode(&mut dictionary, stripe * stripe_len + span.start, &mut codes[span]);
            }
        }
        Ok((dictionary.entries, codes))
    })?;

    let mut all = Dictionary::<K>::default();
    let mut stale = Vec::new();
    for (entries, codes) in encoded {
        let renamed: Vec<u32> =
            entries.iter().map(|(key, row)| all.code(key.as_ref(), *row)).collect();
        if all.entries.len() > limit {
            return Ok(None);
        }
        if renamed.iter().zip(0..).any(|(&new, old)| new != old) {
            let renamed = Arc::new(renamed);
            stale.extend(codes.chunks_mut(1 << 18).map(|codes| (Arc::clone(&renamed), codes)));
        }
    }
    context.map(stale, |(renamed, codes)| {
        codes.iter_mut().for_each(|code| *code = renamed[*code as usize]);
        Ok(())
    })?;
    Ok(Some(all.entries.into_iter().map(|(_, row)| row).collect()))
}
