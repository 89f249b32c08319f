//! A cache line of words stays in order: taking one more in is a shift, a maximum and a minimum.

use bytemuck::{Pod, Zeroable, cast_slice_mut};

use super::{InstructionSet, Upcoming, Word, unrolled_fetching};

/// Words are kept with their top bit flipped, since AVX2 compares only signed ones. Free slots come
/// last, and stand for the word with every bit set, which no other may be.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line([u64; 8]);

/// Full lines gave up these words.
pub(crate) struct Overflow<'a, K> {
    /// This is as long as all that could be given up.
    pub words: &'a mut [K],
    pub len: usize,
}

impl Line {
    #[inline(always)]
    pub fn empty<K: Word>() -> Self {
        let mut line = Self::zeroed();
        line.slots::<K>().fill(!K::TOP);
        line
    }

    pub const fn capacity<K>() -> usize {
        size_of::<Self>() / size_of::<K>()
    }

    #[inline(always)]
    fn slots<K: Word>(&mut self) -> &mut [K] {
        cast_slice_mut(&mut self.0)
    }

    /// Each word goes into the line at its index. A full line gives up its largest.
    pub fn insert_all<K: Word>(
        lines: &mut [Self],
        indices: &[u32],
        words: &[K],
        upcoming: Upcoming,
        overflow: &mut Overflow<K>,
    ) {
        let work = Insertion { lines, indices, words, upcoming, overflow };
        match InstructionSet::active() {
            // SAFETY: the active set is one that the processor has.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => unsafe { x86::insert_avx512(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => unsafe { x86::insert_avx2(work) },
            _ => work.run(|mut line, mut word| {
                for slot in line.slots::<K>() {
                    if word ^ K::TOP < *slot ^ K::TOP {
                        std::mem::swap(slot, &mut word);
                    }
                }
                line
            }),
        }
    }

    /// The words move to `out`, which has space for a line more. The result is their number.
    pub fn empty_all<K: Word>(lines: &mut [Self], out: &mut [K]) -> usize {
        match InstructionSet::active() {
            // SAFETY: the active set is one that the processor has.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => unsafe { x86::empty_avx512(lines, out) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => unsafe { x86::empty_avx2(lines, out) },
            _ => empty_each(lines, out, |mut line| {
                line.slots::<K>().iter().filter(|&&word| word == !K::TOP).count()
            }),
        }
    }
}

struct Insertion<'a, 'b, K> {
    lines: &'a mut [Line],
    indices: &'a [u32],
    words: &'a [K],
    upcoming: Upcoming,
    overflow: &'a mut Overflow<'b, K>,
}

impl<K: Word> Insertion<'_, '_, K> {
    #[inline(always)]
    fn run(self, insert: impl Fn(Line, K) -> Line) {
        let Self { lines, indices, words, upcoming, overflow } = self;
        let (extra, mut len, indices) =
            (&mut *overflow.words, overflow.len, &indices[..words.len()]);
        unrolled_fetching(
            words.len(),
            upcoming,
            #[inline(always)]
            |row| {
                let (line, word) = (&mut lines[indices[row] as usize], words[row]);
                let last = line.slots::<K>()[Line::capacity::<K>() - 1] ^ K::TOP;
                *line = insert(*line, word ^ K::TOP);
                if last != !K::ZERO {
                    extra[len] = last.max(word);
                    len += 1;
                }
            },
        );
        overflow.len = len;
    }
}

#[inline(always)]
fn empty_each<K: Word>(lines: &mut [Line], out: &mut [K], free: impl Fn(Line) -> usize) -> usize {
    let mut len = 0;
    for line in lines {
        let mut line = std::mem::replace(line, Line::empty::<K>());
        for (out, slot) in out[len..][..Line::capacity::<K>()].iter_mut().zip(line.slots::<K>()) {
            *out = *slot ^ K::TOP;
        }
        len += Line::capacity::<K>() - free(line);
    }
    len
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Insertion, Line, Word, empty_each};

    #[target_feature(enable = "avx512f")]
    pub fn insert_avx512<K: Word>(work: Insertion<K>) {
        work.run(|line, word| {
            let old = cast(line);
            cast(if K::BITS == 32 {
                let word = _mm512_set1_epi32(word.to_u64() as i32);
                _mm512_min_epi32(old, _mm512_max_epi32(word, _mm512_alignr_epi32::<15>(old, word)))
            } else {
                let word = _mm512_set1_epi64(word.to_u64() as i64);
                _mm512_min_epi64(old, _mm512_max_epi64(word, _mm512_alignr_epi64::<7>(old, word)))
            })
        });
    }

    #[target_feature(enable = "avx2")]
    pub fn insert_avx2<K: Word>(work: Insertion<K>) {
        work.run(|line, word| {
            let [low, high]: [__m256i; 2] = cast(line);
            let word = match K::BITS {
                32 => _mm256_set1_epi32(word.to_u64() as i32),
                _ => _mm256_set1_epi64x(word.to_u64() as i64),
            };
            let insert = |old, before| {
                let earlier = _mm256_permute2x128_si256::<0x21>(before, old);
                if K::BITS == 32 {
                    return _mm256_min_epi32(
                        old,
                        _mm256_max_epi32(word, _mm256_alignr_epi8::<12>(old, earlier)),
                    );
                }
                let shifted = _mm256_alignr_epi8::<8>(old, earlier);
                let entering = _mm256_blendv_epi8(word, shifted, _mm256_cmpgt_epi64(shifted, word));
                _mm256_blendv_epi8(old, entering, _mm256_cmpgt_epi64(old, word))
            };
            cast([insert(low, word), insert(high, low)])
        });
    }

    #[target_feature(enable = "avx512f,popcnt")]
    pub fn empty_avx512<K: Word>(lines: &mut [Line], out: &mut [K]) -> usize {
        let unset = cast(Line::empty::<K>());
        empty_each(lines, out, |line| match K::BITS {
            32 => _mm512_cmpeq_epi32_mask(cast(line), unset).count_ones() as usize,
            _ => _mm512_cmpeq_epi64_mask(cast(line), unset).count_ones() as usize,
        })
    }

    #[target_feature(enable = "avx2,popcnt")]
    pub fn empty_avx2<K: Word>(lines: &mut [Line], out: &mut [K]) -> usize {
        let [unset, _]: [__m256i; 2] = cast(Line::empty::<K>());
        let free = |half| match K::BITS {
            32 => _mm256_movemask_ps(cast(_mm256_cmpeq_epi32(half, unset))).count_ones() as usize,
            _ => _mm256_movemask_pd(cast(_mm256_cmpeq_epi64(half, unset))).count_ones() as usize,
        };
        empty_each(lines, out, |line| {
            let [low, high]: [__m256i; 2] = cast(line);
            free(low) + free(high)
        })
    }
}
