//! One look-up in a bitmap nearly always gives a key's rank among sorted keys.
//!
//! The key axis is cut into steps, about ten for each sorted key, and each key sets one bit: its
//! own step's, or the first free one after it. So for a key in a step whose bit is clear, the bits
//! before it count the smaller keys. Any other key is contested, and is compared with a few keys.

use std::ops::Range;

use bytemuck::Zeroable;

use crate::base::{Context, Result, spans};
use crate::engine::Zones;
use crate::input::BLOCK_RECORDS;
use crate::simd::{GROUP, Upcoming, Word, look_up, nonzero, prefetch, vectorized};
use crate::store::Buffer;

const WORD_STEPS: u32 = 32;
/// Zones round this up, to less than twice as many.
const STEPS_PER_KEY: usize = 8;
/// A contested key is compared with this many keys at once.
const WINDOW: usize = 4;

pub struct Ranker<'a, K> {
    keys: &'a [K],
    steps: Zones<K, { WORD_STEPS.ilog2() }>,
    /// A word has the bits of 32 steps, and the number of keys in all earlier words.
    words: Buffer,
}

/// The bitmap tells this much of one block's keys.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub struct Ranks {
    /// This many sorted keys are smaller. For a contested key, there may be more.
    pub before: [u32; BLOCK_RECORDS],
    /// Each flag is 1 or 0. No row of the skipped class is contested.
    pub contested: [u8; BLOCK_RECORDS],
    steps: [u32; BLOCK_RECORDS],
    words: [[u32; 2]; BLOCK_RECORDS],
}

impl<'a, K: Word> Ranker<'a, K> {
    /// There is at least one key.
    pub fn new(context: &Context, keys: &'a [K]) -> Result<Self> {
        let mut steps =
            Zones::around(keys[0], keys[keys.len() - 1], (keys.len() / 16).max(16).ilog2());
        // Each zone starts at a key and at a word.
        let mut starts = vec![(0, 0)];
        for zone in 0..steps.count() {
            let (first_key, first_word) = starts[zone];
            let held = gallop(&keys[first_key..], |key| steps.zone(key) == zone);
            let wanted = (held * STEPS_PER_KEY).next_power_of_two().ilog2().max(WORD_STEPS.ilog2());
            let parts =
                steps.divide(zone, first_word * WORD_STEPS, if held == 0 { 0 } else { wanted });
            starts.push((first_key + held, first_word + parts.div_ceil(WORD_STEPS)));
        }

        let mut words = Buffer::of::<[u32; 2]>(starts[steps.count()].1 as usize)?;
        let mut rest = words.items_mut();
        let tasks =
            spans(0..steps.count(), steps.count().div_ceil(keys.len().div_ceil(1 << 13).min(64)))
                .map(|zones| {
                    let ((first_key, first_word), (end_key, end_word)) =
                        (starts[zones.start], starts[zones.end]);
                    (
                        first_key..end_key,
                        first_word,
                        rest.split_off_mut(..(end_word - first_word) as usize).unwrap_or_default(),
                    )
                });
        context.map(tasks.collect(), |(span, first_word, words)| {
            enter(&steps, keys, span, first_word, words);
            Ok(())
        })?;
        Ok(Self { keys, steps, words })
    }

    /// Effort is the work that such keys take beyond the bitmap, in contests for each key.
    pub fn effort(&self, keys: &[K]) -> f64 {
        const SEARCH: usize = 8;
        let keys: Vec<K> =
            keys.iter().copied().step_by(keys.len().div_ceil(BLOCK_RECORDS)).collect();
        let mut ranks = Ranks::zeroed();
        self.rank(&keys, &[0; BLOCK_RECORDS], 1, Default::default(), &mut ranks);
        let rows = (0..keys.len()).filter(|&row| ranks.contested[row] == 1);
        let (contested, mut before): (Vec<K>, Vec<u32>) =
            rows.map(|row| (keys[row], ranks.before[row])).unzip();
        let searches = self.settle(&contested, &mut before, &mut [0; BLOCK_RECORDS]);
        (contested.len() + SEARCH * searches) as f64 / keys.len() as f64
    }

    pub fn rank(
        &self,
        keys: &[K],
        classes: &[u8],
        skipped: u8,
        upcoming: [Upcoming; 3],
        out: &mut Ranks,
    ) {
        let len = keys.len();
        let (steps, words) = (&mut out.steps[..len], &mut out.words[..len]);
        self.steps.locate(keys, steps);
        look_up(self.words.items(), steps, |step| step / WORD_STEPS, upcoming, words);

        out.contested[len..].fill(0);
        let rows = out
            .before
            .iter_mut()
            .zip(&mut out.contested)
            .zip(words.iter().zip(&*steps).zip(classes));
        vectorized!(for ((before, contested), ((&[bits, earlier], &step), &class)) in rows {
            // The step's own bit goes to the top, and the later ones fall off.
            let bits = bits << (!step % WORD_STEPS);
            *before = earlier + (bits << 1).count_ones();
            *contested = u8::from((bits >= 1 << 31) & (class != skipped));
        });
    }

    /// This starts to fetch what [`Self::settle`] will need for the rank.
    #[inline(always)]
    pub fn expect(&self, rank: u32) {
        prefetch(self.keys.as_ptr().wrapping_add(rank as usize).cast(), 1);
    }

    /// The ranks of contested keys rise to the true ones, and `tied` counts the keys that each
    /// equals. The result is how many of them took a search.
    pub fn settle(&self, keys: &[K], ranks: &mut [u32], tied: &mut [u32]) -> usize {
        let (sorted, mut windows) = (self.keys, [[K::ZERO; WINDOW]; BLOCK_RECORDS]);
        for (window, &rank) in windows.iter_mut().zip(&*ranks) {
            *window = *sorted[rank as usize..].first_chunk().unwrap_or(&[K::ZERO; WINDOW]);
        }
        let (mut open, mut rows) = ([0u8; BLOCK_RECORDS], [0; BLOCK_RECORDS + GROUP]);
        let contests =
            ranks.iter_mut().zip(&mut *tied).zip(&mut open).zip(keys.iter().zip(&windows));
        vectorized!(for (((rank, tied), open), (&key, &window)) in contests {
            let [mut smaller, mut equal] = [0; 2];
            for other in window {
                smaller += u32::from(other < key);
                equal += u32::from(other == key);
            }
            *open = u8::from(window[WINDOW - 1] <= key);
            (*rank, *tied) = (*rank + if *open == 1 { 0 } else { smaller }, equal);
        });
        let (_, found) = nonzero(open.as_chunks().0, 0, &mut rows);
        for row in rows[..found].iter().map(|&row| row as usize) {
            let rest = &sorted[ranks[row] as usize..];
            let smaller = gallop(rest, |other| other < keys[row]);
            ranks[row] += smaller as u32;
            tied[row] = gallop(&rest[smaller..], |other| other == keys[row]) as u32;
        }
        found
    }
}

/// The result is the length of the prefix for which `holds`, which is likely to be short.
fn gallop<K: Copy>(keys: &[K], holds: impl Fn(K) -> bool) -> usize {
    let mut reach = 2 * WINDOW;
    while keys.get(reach).is_some_and(|&key| holds(key)) {
        reach *= 2;
    }
    keys[..reach.min(keys.len())].partition_point(|&key| holds(key))
}

/// The words are those of some whole zones, which hold `keys[span]`.
fn enter<K: Word>(
    steps: &Zones<K, { WORD_STEPS.ilog2() }>,
    keys: &[K],
    span: Range<usize>,
    first_word: u32,
    words: &mut [[u32; 2]],
) {
    let mut located = [0; BLOCK_RECORDS];
    for keys in keys[span.clone()].chunks(BLOCK_RECORDS) {
        steps.locate(keys, &mut located[..keys.len()]);
        for &step in &located[..keys.len()] {
            let [bits, count] = &mut words[(step / WORD_STEPS - first_word) as usize];
            // The carry finds the first free bit. A key that finds none leaves the rest contested.
            *bits |= bits.wrapping_add(1 << (step % WORD_STEPS));
            *count += 1;
        }
    }
    let mut earlier = span.start as u32;
    words.iter_mut().for_each(|[_, count]| earlier += std::mem::replace(count, earlier));
}
