//! A column may hold any of these types of number.

use bytemuck::{Pod, Zeroable};

use crate::base::{Score, ScoreType, order_float};
use crate::simd::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

/// The expression is evaluated with `$number` as the Rust type of a [`NumberType`].
macro_rules! with_number {
    ($number_type:expr, $number:ident => $body:expr) => {
        with_number!(@ $number_type, $number, $body, Bool $crate::input::number::Bool, I8 i8, I16 i16,
            I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F16 $crate::input::number::Half,
            F32 f32, F64 f64)
    };
    (@ $number_type:expr, $number:ident, $body:expr, $($variant:ident $rust:ty),*) => {
        match $number_type {
            $($crate::input::NumberType::$variant => {
                type $number = $rust;
                $body
            })*
        }
    };
}
pub(super) use with_number;

pub(super) trait Number: Pod {
    const SCORE_TYPE: ScoreType;
    type Key: Word;
    /// Equal numbers compare equal in this type.
    type Value: Copy + PartialEq + Default;

    fn value(self) -> Self::Value;
    /// The result equals `score`, if this type has such a value.
    fn value_of(score: Score) -> Option<Self::Value>;
    fn score(self) -> Score;
    fn to_f64(self) -> f64;
    /// These integers are in the same order as the numbers.
    fn ordered(self) -> Self::Key;
    /// Equal numbers give equal identities; integers give their 64-bit pattern.
    fn identity(self) -> u64;

    #[inline(always)]
    fn is_finite(self) -> bool {
        true
    }
}

macro_rules! impl_integer {
    ($($number:ty: $score_type:ident $key:ty, $offset:expr;)*) => {$(
        impl Number for $number {
            const SCORE_TYPE: ScoreType = ScoreType::$score_type;
            type Key = $key;
            type Value = Self;

            #[inline(always)]
            fn value(self) -> Self {
                self
            }
            fn value_of(score: Score) -> Option<Self> {
                match score {
                    Score::Integer(value) => value.try_into().ok(),
                    Score::Float(value) if value.fract() == 0.0 => (value as i128).try_into().ok(),
                    Score::Float(_) => None,
                }
            }
            fn score(self) -> Score {
                Score::Integer(self.into())
            }
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn ordered(self) -> $key {
                self as $key ^ $offset
            }
            #[inline(always)]
            fn identity(self) -> u64 {
                self as u64
            }
        }
    )*};
}
impl_integer! {
    i8: I32 u32, u32::TOP;
    i16: I32 u32, u32::TOP;
    i32: I32 u32, u32::TOP;
    u8: I32 u32, u32::TOP;
    u16: I32 u32, u32::TOP;
    u32: I64 u64, u64::TOP;
    i64: I64 u64, u64::TOP;
    u64: U64 u64, 0;
}

macro_rules! impl_float {
    ($($number:ty: $score_type:ident $key:ty;)*) => {$(
        impl Number for $number {
            const SCORE_TYPE: ScoreType = ScoreType::$score_type;
            type Key = $key;
            type Value = Self;

            #[inline(always)]
            fn value(self) -> Self {
                self
            }
            fn value_of(score: Score) -> Option<Self> {
                let value = score.to_f64() as Self;
                (value.is_finite() && value.score().compare(score)?.is_eq()).then_some(value)
            }
            fn score(self) -> Score {
                Score::Float(self.into())
            }
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn ordered(self) -> $key {
                order_float(self.to_bits())
            }
            #[inline(always)]
            fn identity(self) -> u64 {
                if self.is_nan() { 0 } else { self.ordered().into() }
            }
            #[inline(always)]
            fn is_finite(self) -> bool {
                self.abs() < Self::INFINITY
            }
        }
    )*};
}
impl_float! {
    f32: F32 u32;
    f64: F64 u64;
}

/// These types are read as a wider one.
macro_rules! impl_widened {
    ($($number:ident($bits:ty) as $wide:ty, $widen:expr;)*) => {$(
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(transparent)]
        pub(super) struct $number($bits);

        impl Number for $number {
            const SCORE_TYPE: ScoreType = <$wide>::SCORE_TYPE;
            type Key = u32;
            type Value = $wide;

            #[inline(always)]
            fn value(self) -> $wide {
                $widen(self.0)
            }
            fn value_of(score: Score) -> Option<$wide> {
                <$wide>::value_of(score)
            }
            fn score(self) -> Score {
                self.value().score()
            }
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.value().to_f64()
            }
            #[inline(always)]
            fn ordered(self) -> u32 {
                self.value().ordered()
            }
            #[inline(always)]
            fn identity(self) -> u64 {
                self.value().identity()
            }
            #[inline(always)]
            fn is_finite(self) -> bool {
                Number::is_finite(self.value())
            }
        }
    )*};
}
impl_widened! {
    Bool(u8) as u8, |byte| u8::from(byte != 0);
    Half(u16) as f32, widen_half;
}

/// This has no branches once compiled, so that it vectorizes.
#[inline(always)]
fn widen_half(bits: u16) -> f32 {
    let (sign, magnitude) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff));
    let widened = match magnitude {
        ..0x400 => (magnitude as i32 as f32 * f32::from_bits((127 - 24) << 23)).to_bits(),
        0x400..0x7c00 => (magnitude << 13) + ((127 - 15) << 23),
        _ => magnitude << 13 | 0xff << 23,
    };
    f32::from_bits(sign | widened)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_widens_exactly() {
        for bits in 0..=u16::MAX {
            let (ours, theirs) = (widen_half(bits), half::f16::from_bits(bits).to_f32());
            assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan());
        }
    }
}
