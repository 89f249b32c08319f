//! Instruction sets, chosen at run time.
//!
//! Loops are written once, in a form that the compiler vectorizes, and [`vectorized`] compiles
//! them for each set. Only what the compiler cannot find is written with intrinsics.

use std::sync::atomic::{AtomicU8, Ordering};

use crate::key::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    Scalar = 1,
    Avx2,
    Avx512,
}

/// 0 until first use. Invariant: never above what the processor has.
static ACTIVE: AtomicU8 = AtomicU8::new(0);

impl InstructionSet {
    #[inline]
    pub fn active() -> Self {
        match ACTIVE.load(Ordering::Relaxed) {
            1 => Self::Scalar,
            2 => Self::Avx2,
            3 => Self::Avx512,
            _ => Self::Avx512.activate(),
        }
    }

    /// Use this set from now on, or the best below it that the processor has.
    pub fn activate(self) -> Self {
        let chosen = self.min(Self::best());
        ACTIVE.store(chosen as u8, Ordering::Relaxed);
        chosen
    }

    fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt") && has!("fma") {
                let wide = has!("avx512f") && has!("avx512bw") && has!("avx512vl");
                return if wide && has!("avx512dq") { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Scalar
    }
}

/// Evaluates the expression, which moves what it uses, compiled for the active instruction set.
/// Whatever it calls in its loops must be `#[inline(always)]`, and they should use locals: a value
/// behind a reference is loaded again after every store, which stops a loop from vectorizing.
macro_rules! vectorized {
    ($body:expr) => {
        $crate::simd::dispatch(
            #[inline(always)]
            move || $body,
        )
    };
}
pub(crate) use vectorized;

#[inline(always)]
pub(crate) fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    match InstructionSet::active() {
        // SAFETY: the active set is one that the processor has.
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx512 => unsafe { x86::with_avx512(body) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2 => unsafe { x86::with_avx2(body) },
        _ => body(),
    }
}

/// Runs `step` on each item, four to a loop, for work that does not vectorize.
#[inline(always)]
pub(crate) fn unrolled<T: Copy>(items: &[T], mut step: impl FnMut(T)) {
    let (fours, rest) = items.as_chunks::<4>();
    for &[a, b, c, d] in fours {
        step(a);
        step(b);
        step(c);
        step(d);
    }
    for &item in rest {
        step(item);
    }
}

/// Values that [`nonzero`] takes at a time.
pub(crate) const GROUP: usize = 16;

/// Writes to `out` the positions of the values that are not zero, counting from
/// `first`, until the values end or `out` has no room for another group. Returns the groups
/// read and the positions written.
pub(crate) fn nonzero<K: Word>(
    groups: &[[K; GROUP]],
    first: u32,
    out: &mut [u32],
) -> (usize, usize) {
    match InstructionSet::active() {
        // SAFETY: the active set is one that the processor has.
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx512 => unsafe { x86::nonzero_avx512(groups, first, out) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2 => unsafe { x86::nonzero_avx2(groups, first, out) },
        _ => select(groups, first, out, |group, first, out| {
            let mut found = 0;
            for (position, &value) in (first..).zip(group) {
                out[found % GROUP] = position;
                found += usize::from(value != K::ZERO);
            }
            found
        }),
    }
}

#[inline(always)]
fn select<K>(
    groups: &[[K; GROUP]],
    mut first: u32,
    out: &mut [u32],
    positions: impl Fn(&[K; GROUP], u32, &mut [u32; GROUP]) -> usize,
) -> (usize, usize) {
    let mut found = 0;
    for (read, group) in groups.iter().enumerate() {
        let Some(slots) = out[found..].first_chunk_mut() else { return (read, found) };
        found += positions(group, first, slots);
        first += GROUP as u32;
    }
    (groups.len(), found)
}

/// Asks for these bytes to be brought into the cache. It reads nothing, so any address will do.
#[inline(always)]
pub(crate) fn prefetch(start: *const u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..bytes).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch never faults, and SSE is part of x86-64.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(offset).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, bytes);
}

/// A column that is about to be read: where, and the bytes from one row to the next.
#[derive(Clone, Copy)]
pub(crate) struct Upcoming {
    pub address: usize,
    pub stride: isize,
}

impl Default for Upcoming {
    fn default() -> Self {
        Self { address: ACTIVE.as_ptr().addr(), stride: 0 }
    }
}

impl Upcoming {
    /// How far ahead of the rows being read to look.
    const ROWS: isize = 1024;

    pub fn after(first: *const u8, stride: isize) -> Self {
        Self { address: first.addr().wrapping_add_signed(Self::ROWS.wrapping_mul(stride)), stride }
    }

    pub fn after_slice<T>(values: &[T]) -> Self {
        Self::after(values.as_ptr().cast(), size_of::<T>() as isize)
    }

    #[inline(always)]
    pub fn prefetch(self, row: usize) {
        let address = self.address.wrapping_add_signed((row as isize).wrapping_mul(self.stride));
        prefetch(std::ptr::without_provenance(address), 1);
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    use super::{GROUP, Word, select};

    #[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512dq,avx2,fma,bmi1,bmi2,popcnt")]
    pub fn with_avx512<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
    pub fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    #[target_feature(enable = "avx512f,popcnt")]
    pub fn nonzero_avx512<K: Word>(
        groups: &[[K; GROUP]],
        first: u32,
        out: &mut [u32],
    ) -> (usize, usize) {
        let lanes: __m512i = cast(std::array::from_fn::<u32, GROUP, _>(|lane| lane as u32));
        select(groups, first, out, |group, first, out| {
            let vector = |i: usize| pod_read_unaligned(&cast_slice::<K, u8>(group)[64 * i..][..64]);
            let mask = if K::BITS == 32 {
                _mm512_test_epi32_mask(vector(0), vector(0))
            } else {
                let half = |i| u16::from(_mm512_test_epi64_mask(vector(i), vector(i)));
                half(0) | half(1) << 8
            };
            let positions = _mm512_add_epi32(lanes, _mm512_set1_epi32(first as i32));
            // Compressing straight to memory is very slow on Zen 4.
            *out = cast(_mm512_mask_compress_epi32(positions, mask, positions));
            mask.count_ones() as usize
        })
    }

    /// For each mask of eight bits, the positions of its set bits, one a byte.
    static SET_BITS: [u64; 256] = {
        let mut table = [0; 256];
        let mut mask = 1usize;
        while mask < 256 {
            table[mask] = table[mask & (mask - 1)] << 8 | mask.trailing_zeros() as u64;
            mask += 1;
        }
        table
    };

    #[target_feature(enable = "avx2,popcnt")]
    pub fn nonzero_avx2<K: Word>(
        groups: &[[K; GROUP]],
        first: u32,
        out: &mut [u32],
    ) -> (usize, usize) {
        select(groups, first, out, |group, first, out| {
            let vector = |i: usize| pod_read_unaligned(&cast_slice::<K, u8>(group)[32 * i..][..32]);
            let zero = _mm256_setzero_si256();
            let mut found = 0;
            for half in 0..2 {
                let zeros = if K::BITS == 32 {
                    _mm256_movemask_ps(cast(_mm256_cmpeq_epi32(vector(half), zero)))
                } else {
                    let quarter = |i| _mm256_movemask_pd(cast(_mm256_cmpeq_epi64(vector(i), zero)));
                    quarter(2 * half) | quarter(2 * half + 1) << 4
                };
                let mask = !zeros as u8;
                let lanes = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(SET_BITS[mask as usize] as i64));
                let start = _mm256_set1_epi32(first as i32 + 8 * half as i32);
                let positions: [u32; 8] = cast(_mm256_add_epi32(lanes, start));
                out[found..found + 8].copy_from_slice(&positions);
                found += mask.count_ones() as usize;
            }
            found
        })
    }
}
