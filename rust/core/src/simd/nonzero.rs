//! This finds the positions of the values that are not zero.

use bytemuck::Pod;

use super::InstructionSet;

/// [`nonzero`] takes this many values at a time.
pub(crate) const GROUP: usize = 16;

/// `out` gets the positions, counted from `first`, until the values end or it has no space for
/// another group. The result is the number of groups read, and of positions written.
pub(crate) fn nonzero<K: Pod + PartialEq>(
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
                found += usize::from(value != K::zeroed());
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

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    use super::{GROUP, Pod, select};

    #[target_feature(enable = "avx512f,avx512bw,avx512vl,popcnt")]
    pub fn nonzero_avx512<K: Pod>(
        groups: &[[K; GROUP]],
        first: u32,
        out: &mut [u32],
    ) -> (usize, usize) {
        let lanes: __m512i = cast(std::array::from_fn::<u32, GROUP, _>(|lane| lane as u32));
        select(groups, first, out, |group, first, out| {
            let vector = |i: usize| pod_read_unaligned(&cast_slice::<K, u8>(group)[64 * i..][..64]);
            let mask = if size_of::<K>() == 1 {
                let bytes = pod_read_unaligned(cast_slice(group));
                _mm_test_epi8_mask(bytes, bytes)
            } else if size_of::<K>() == 4 {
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

    /// Each mask of eight bits has the positions of its set bits here, one to a byte.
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
    pub fn nonzero_avx2<K: Pod>(
        groups: &[[K; GROUP]],
        first: u32,
        out: &mut [u32],
    ) -> (usize, usize) {
        select(groups, first, out, |group, first, out| {
            let vector = |i: usize| pod_read_unaligned(&cast_slice::<K, u8>(group)[32 * i..][..32]);
            let zero = _mm256_setzero_si256();
            let mut found = 0;
            for half in 0..2 {
                let zeros = if size_of::<K>() == 1 {
                    let bytes = pod_read_unaligned(cast_slice(group));
                    _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) >> (8 * half)
                } else if size_of::<K>() == 4 {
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
