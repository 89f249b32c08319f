//! Running sums are formed a vector at a time.

use super::InstructionSet;

/// Each value becomes the sum up to and including it, which may wrap.
pub(crate) fn running_sums(values: &mut [u32]) {
    let (mut sum, rest) = match InstructionSet::active() {
        // SAFETY: the active set is one that the processor has.
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx512 => unsafe { x86::avx512(values) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2 => unsafe { x86::avx2(values) },
        _ => (0, values),
    };
    for value in rest {
        sum = value.wrapping_add(sum);
        *value = sum;
    }
}

/// Each takes the whole vectors, and returns their sum and the values left.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    #[target_feature(enable = "avx512f")]
    pub fn avx512(values: &mut [u32]) -> (u32, &mut [u32]) {
        let (vectors, rest) = values.as_chunks_mut::<16>();
        let (zero, mut carry) = (_mm512_setzero_si512(), _mm512_setzero_si512());
        for vector in vectors {
            let mut sums = cast(*vector);
            sums = _mm512_add_epi32(sums, _mm512_alignr_epi32::<15>(sums, zero));
            sums = _mm512_add_epi32(sums, _mm512_alignr_epi32::<14>(sums, zero));
            sums = _mm512_add_epi32(sums, _mm512_alignr_epi32::<12>(sums, zero));
            sums = _mm512_add_epi32(sums, _mm512_alignr_epi32::<8>(sums, zero));
            *vector = cast(_mm512_add_epi32(sums, carry));
            carry = _mm512_add_epi32(carry, _mm512_permutexvar_epi32(_mm512_set1_epi32(15), sums));
        }
        (_mm512_cvtsi512_si32(carry) as u32, rest)
    }

    #[target_feature(enable = "avx2")]
    pub fn avx2(values: &mut [u32]) -> (u32, &mut [u32]) {
        let (vectors, rest) = values.as_chunks_mut::<8>();
        let mut carry = _mm256_setzero_si256();
        for vector in vectors {
            let mut sums = cast(*vector);
            sums = _mm256_add_epi32(sums, _mm256_slli_si256::<4>(sums));
            sums = _mm256_add_epi32(sums, _mm256_slli_si256::<8>(sums));
            let ends = _mm256_shuffle_epi32::<0xff>(sums);
            sums = _mm256_add_epi32(sums, _mm256_permute2x128_si256::<0x08>(ends, ends));
            *vector = cast(_mm256_add_epi32(sums, carry));
            carry =
                _mm256_add_epi32(carry, _mm256_permutevar8x32_epi32(sums, _mm256_set1_epi32(7)));
        }
        (_mm256_cvtsi256_si32(carry) as u32, rest)
    }
}
