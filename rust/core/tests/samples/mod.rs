//! These seeded rows of every type come in shapes that trouble a distribution sort.

use std::ops::Range;

use half::f16;
use rocsweep_core::{Batch, Column, Labels, NumberType, Score};

use crate::oracle::Row;

pub const TYPES: [NumberType; 16] = {
    use NumberType::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F32, F32, F64, F64, F64]
};

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Uniform,
    Logits,
    Rising,
    Falling,
    Equal,
    TwoValues,
    DominantValue,
    Rounded,
    Saturated,
    FarOutliers,
    /// Clusters within clusters need several rounds of splitting.
    Nested,
    Neighbours,
    AnyBits,
}

pub const PATTERNS: [Pattern; 13] = {
    use Pattern::*;
    [
        Uniform,
        Logits,
        Rising,
        Falling,
        Equal,
        TwoValues,
        DominantValue,
        Rounded,
        Saturated,
        FarOutliers,
        Nested,
        Neighbours,
        AnyBits,
    ]
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amounts {
    None,
    Weights,
    Trials,
    Both,
}

fn score(pattern: Pattern, position: f64, random: &mut fastrand::Rng) -> f64 {
    let (a, b) = (random.f64(), random.f64());
    match pattern {
        Pattern::Uniform => a,
        Pattern::Logits => a + b - 1.0,
        Pattern::Rising => position - 0.25,
        Pattern::Falling => 1.0 - position,
        Pattern::Equal => [0.0, -0.0][usize::from(a < 0.5)],
        Pattern::TwoValues => a.round(),
        Pattern::DominantValue if a < 0.9 => 0.25,
        Pattern::DominantValue => b,
        Pattern::Rounded => (a * 300.0).round() / 300.0,
        Pattern::Saturated => 1.0 / (1.0 + (80.0 * (a - 0.5)).exp()),
        Pattern::FarOutliers if a < 0.01 => (b - 0.5) * 1e30,
        Pattern::FarOutliers => 0.5 + b * 1e-3,
        Pattern::Nested => 0.5 + b * 0.5f64.powi(12 * (a * a).mul_add(-5.0, 5.0) as i32),
        Pattern::Neighbours => f64::from_bits(0.5f64.to_bits() - 2000 + (a * 4000.0) as u64),
        Pattern::AnyBits => f64::from_bits(random.u64(..)),
    }
}

/// The result has the bits of a score of this type, and its place in the order.
fn typed(number_type: NumberType, pattern: Pattern, value: f64) -> (u64, (f64, i128)) {
    macro_rules! integer {
        ($integer:ty) => {{
            let number = match pattern {
                Pattern::AnyBits | Pattern::Neighbours => value.to_bits() as $integer,
                _ => (value * (<$integer>::MAX as f64).powf(0.7)) as $integer,
            };
            (number as u64, (number as f64, number.into()))
        }};
    }
    let float =
        |bits: u64, value: f64| if value.is_finite() { (bits, (value, 0)) } else { (0, (0.0, 0)) };
    match number_type {
        NumberType::Bool => (u64::from(value > 0.4), (f64::from(value > 0.4), 0)),
        NumberType::I8 => integer!(i8),
        NumberType::I16 => integer!(i16),
        NumberType::I32 => integer!(i32),
        NumberType::I64 => integer!(i64),
        NumberType::U8 => integer!(u8),
        NumberType::U16 => integer!(u16),
        NumberType::U32 => integer!(u32),
        NumberType::U64 => integer!(u64),
        NumberType::F16 => {
            float(f16::from_f64(value).to_bits().into(), f16::from_f64(value).into())
        }
        NumberType::F32 => {
            let any_bits = matches!(pattern, Pattern::AnyBits);
            let narrow =
                if any_bits { f32::from_bits(value.to_bits() as u32) } else { value as f32 };
            float(narrow.to_bits().into(), narrow.into())
        }
        NumberType::F64 => float(value.to_bits(), value),
    }
}

pub struct Sample {
    number_type: NumberType,
    /// Each score lies in the low bytes of a word, which makes narrow types a strided column.
    scores: Vec<u64>,
    order: Vec<(f64, i128)>,
    labels: Vec<u8>,
    weights: Option<Vec<f64>>,
    trials: Option<Vec<u8>>,
    pub groups: Vec<u64>,
}

impl Sample {
    pub fn new(
        len: usize,
        number_type: NumberType,
        pattern: Pattern,
        amounts: Amounts,
        seed: u64,
    ) -> Self {
        let random = &mut fastrand::Rng::with_seed(seed);
        let rate = [0.5, 0.03, 0.99][random.usize(..3)];
        let (groups, giant) = (random.u64(1..len as u64 + 1), [0.0, 0.9][random.usize(..2)]);
        let (scores, order) = (0..len)
            .map(|row| typed(number_type, pattern, score(pattern, row as f64 / len as f64, random)))
            .unzip();
        let trials: Option<Vec<_>> = matches!(amounts, Amounts::Trials | Amounts::Both)
            .then(|| (0..len).map(|_| random.u8(..4)).collect());
        let hits = |row: usize| {
            (0..trials.as_ref().map_or(1, |trials| trials[row]))
                .filter(|_| random.f64() < rate)
                .count() as u8
        };
        let labels = (0..len).map(hits).collect();
        let weights = matches!(amounts, Amounts::Weights | Amounts::Both)
            .then(|| (0..len).map(|_| f64::from(random.u8(..20)) / 8.0).collect());
        let groups = (0..len)
            .map(|_| if random.f64() < giant { u64::MAX } else { random.u64(..groups) })
            .collect();
        Self { number_type, scores, order, labels, weights, trials, groups }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub fn batch(&self, rows: Range<usize>) -> Batch<'_> {
        // SAFETY: each word holds a number of this type in its first bytes.
        let scores = unsafe {
            Column::from_raw(
                self.scores[rows.clone()].as_ptr().cast(),
                8,
                rows.len(),
                self.number_type,
            )
        };
        let values = Column::from_slice(&self.labels[rows.clone()], NumberType::U8);
        let labels =
            Labels { values, positive: Some(Score::Integer(1)), negative: Some(Score::Integer(0)) };
        let weights = self
            .weights
            .as_ref()
            .map(|weights| Column::from_slice(&weights[rows.clone()], NumberType::F64));
        let trials =
            self.trials.as_ref().map(|trials| Column::from_slice(&trials[rows], NumberType::U8));
        Batch::new(labels, scores, [weights, trials, None]).unwrap()
    }

    pub fn rows(&self) -> Vec<Row> {
        let row = |index: usize| {
            let (hits, trials) =
                (self.labels[index], self.trials.as_ref().map_or(1, |trials| trials[index]));
            let weight = self.weights.as_ref().map_or(1.0, |weights| weights[index]);
            Row {
                score: self.order[index],
                counts: [trials - hits, hits].map(f64::from),
                weight,
                group: self.groups[index],
            }
        };
        (0..self.len()).map(row).collect()
    }
}
