//! Vector loops work on these unsigned integers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Not, Shl, Shr, Sub};

use bytemuck::Pod;

/// Keys come in two widths. Narrow keys move and vectorize twice as fast.
pub trait Word:
    Pod
    + Ord
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + From<u8>
    + From<u32>
    + Into<u64>
{
    const BITS: u32;
    const ZERO: Self;
    const ONE: Self;
    const TOP: Self;

    fn from_low_bits(value: u64) -> Self;

    #[inline(always)]
    fn to_u64(self) -> u64 {
        self.into()
    }
}

macro_rules! impl_word {
    ($($word:ty),*) => {$(
        impl Word for $word {
            const BITS: u32 = <$word>::BITS;
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const TOP: Self = 1 << (<$word>::BITS - 1);

            #[inline(always)]
            fn from_low_bits(value: u64) -> Self {
                value as Self
            }
        }
    )*};
}
impl_word!(u32, u64);
