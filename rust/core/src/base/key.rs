//! A key is a score as an unsigned integer. Keys rise from the most positive score to the least.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::simd::{Word, vectorized};

/// The expression is evaluated with `$word` as the key type of a [`ScoreType`].
macro_rules! with_word {
    ($score_type:expr, $word:ident => $body:expr) => {
        if $score_type.is_wide() {
            type $word = u64;
            $body
        } else {
            type $word = u32;
            $body
        }
    };
}
pub(crate) use with_word;

/// One of these types holds any column's scores without loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScoreType {
    F32,
    F64,
    I32,
    I64,
    U64,
}

impl ScoreType {
    pub fn is_wide(self) -> bool {
        !matches!(self, Self::F32 | Self::I32)
    }

    pub(crate) fn key_bytes(self) -> usize {
        if self.is_wide() { 8 } else { 4 }
    }

    /// The result holds scores of both types, though float64 does so only if every integer fits it.
    pub(crate) fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::I32, Self::I64) | (Self::I64, Self::I32) => Self::I64,
            _ => Self::F64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Score {
    Integer(i128),
    Float(f64),
}

impl Score {
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The order is exact, also between an integer and a float. Nothing compares with NaN.
    pub(crate) fn compare(self, other: Self) -> Option<Ordering> {
        let integer = |score| match score {
            Self::Integer(value) => value,
            Self::Float(value) => value as i128,
        };
        let rounded = self.to_f64().partial_cmp(&other.to_f64())?;
        Some(rounded.then_with(|| integer(self).cmp(&integer(other))))
    }
}

/// A float's bits map to an integer in the same order. Both zeros map to one value.
#[inline(always)]
pub(crate) fn order_float<K: Word>(bits: K) -> K {
    let magnitude = bits & !K::TOP;
    if bits < K::TOP { K::TOP + magnitude } else { K::TOP - magnitude }
}

#[inline(always)]
fn float_bits<K: Word>(ordered: K) -> K {
    if ordered >= K::TOP { ordered - K::TOP } else { (K::TOP - ordered) | K::TOP }
}

/// A scale says how keys stand for scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scale {
    pub score_type: ScoreType,
    pub lower_is_positive: bool,
}

impl Scale {
    /// Exclusive-or with this turns an ordered score into its key, and back.
    #[inline(always)]
    pub(crate) fn flip(self) -> u64 {
        match (self.lower_is_positive, self.score_type.is_wide()) {
            (true, _) => 0,
            (false, true) => u64::MAX,
            (false, false) => u32::MAX.into(),
        }
    }

    /// These are the bits of a key's score, in the score's own type.
    #[inline(always)]
    pub(crate) fn bits(self, key: u64) -> u64 {
        let ordered = key ^ self.flip();
        match self.score_type {
            ScoreType::F32 => float_bits(ordered as u32).into(),
            ScoreType::F64 => float_bits(ordered),
            ScoreType::I32 => ordered ^ u32::TOP.to_u64(),
            ScoreType::I64 => ordered ^ u64::TOP,
            ScoreType::U64 => ordered,
        }
    }

    pub fn score(self, key: u64) -> Score {
        let bits = self.bits(key);
        match self.score_type {
            ScoreType::F32 | ScoreType::F64 => Score::Float(self.float(key)),
            ScoreType::I32 => Score::Integer((bits as i32).into()),
            ScoreType::I64 => Score::Integer((bits as i64).into()),
            ScoreType::U64 => Score::Integer(bits.into()),
        }
    }

    #[inline(always)]
    pub(crate) fn float(self, key: u64) -> f64 {
        let bits = self.bits(key);
        match self.score_type {
            ScoreType::F32 => f32::from_bits(bits as u32).into(),
            ScoreType::F64 => f64::from_bits(bits),
            ScoreType::I32 => (bits as i32).into(),
            ScoreType::I64 => bits as i64 as f64,
            ScoreType::U64 => bits as f64,
        }
    }

    #[inline(always)]
    pub(crate) fn map_keys<T>(self, keys: &[u64], out: &mut [T], convert: impl Fn(Self, u64) -> T) {
        #[inline(always)]
        fn fill<T>(scale: Scale, keys: &[u64], out: &mut [T], convert: impl Fn(Scale, u64) -> T) {
            for (out, &key) in out.iter_mut().zip(keys) {
                *out = convert(scale, key);
            }
        }
        // A constant type takes the match out of the loop.
        vectorized!(match self.score_type {
            ScoreType::F32 => fill(Self { score_type: ScoreType::F32, ..self }, keys, out, convert),
            ScoreType::F64 => fill(Self { score_type: ScoreType::F64, ..self }, keys, out, convert),
            _ => fill(self, keys, out, convert),
        });
    }

    pub(crate) fn floats(self, keys: &[u64], out: &mut [f64]) {
        self.map_keys(
            keys,
            out,
            #[inline(always)]
            |scale, key| scale.float(key),
        );
    }

    /// This threshold flags no row.
    pub(crate) fn beyond_all(self) -> Score {
        Score::Float(if self.lower_is_positive { f64::NEG_INFINITY } else { f64::INFINITY })
    }

    pub(crate) fn flags(self, threshold: Score, key: u64) -> bool {
        let wrong_side = if self.lower_is_positive { Ordering::Greater } else { Ordering::Less };
        self.score(key).compare(threshold).is_some_and(|side| side != wrong_side)
    }

    pub(crate) fn fits_f64(self, key: u64) -> bool {
        match self.score(key) {
            Score::Integer(value) => {
                value.unsigned_abs() <= 1 << 53 || value as f64 as i128 == value
            }
            Score::Float(_) => true,
        }
    }

    /// `target` must be a type that [`ScoreType::join`] gave for this one.
    #[inline]
    pub(crate) fn convert(self, key: u64, target: ScoreType) -> u64 {
        let ordered = match target {
            _ if target == self.score_type => return key,
            ScoreType::I64 => self.bits(key) as i32 as u64 ^ u64::TOP,
            _ => order_float(self.float(key).to_bits()),
        };
        ordered ^ Self { score_type: target, ..self }.flip()
    }
}
