//! Fields to typed columns.

use std::sync::Arc;

use arrow_array::builder::{NullBufferBuilder, StringViewBuilder};
use arrow_array::types::{Float64Type, Int8Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, PrimitiveArray};

use crate::records::Records;

#[derive(Clone, Copy)]
pub enum Kind {
    Int8,
    Float64,
    Text,
}

pub(crate) enum Builder {
    Int8(Numbers<Int8Type>),
    Float64(Numbers<Float64Type>),
    Text(StringViewBuilder),
}

impl Builder {
    pub fn new(kind: Kind) -> Self {
        match kind {
            Kind::Int8 => Self::Int8(Numbers::new()),
            Kind::Float64 => Self::Float64(Numbers::new()),
            Kind::Text => Self::Text(StringViewBuilder::new()),
        }
    }

    /// An empty field is null. `None` where a field is not of the column's kind.
    pub fn extend(&mut self, records: &Records, position: usize) -> Option<()> {
        match self {
            Self::Int8(column) => column.extend(records, position, |text| match text {
                [digit @ b'0'..=b'9'] => Some((digit - b'0') as i8),
                _ => str::from_utf8(text).ok()?.parse().ok(),
            }),
            Self::Float64(column) => {
                column.extend(records, position, |text| fast_float2::parse(text).ok())
            }
            Self::Text(column) => {
                for record in 0..records.len() {
                    let text = records.text(record, position);
                    column.append_option((!text.is_empty()).then_some(text));
                }
                Some(())
            }
        }
    }

    pub fn finish(self) -> ArrayRef {
        match self {
            Self::Int8(column) => column.finish(),
            Self::Float64(column) => column.finish(),
            Self::Text(mut column) => Arc::new(column.finish()),
        }
    }
}

/// Unlike Arrow's own builder, it spends nothing on the validity of a value that is present.
pub(crate) struct Numbers<T: ArrowPrimitiveType> {
    values: Vec<T::Native>,
    /// Up to the last null.
    nulls: NullBufferBuilder,
}

impl<T: ArrowPrimitiveType> Numbers<T> {
    fn new() -> Self {
        Self { values: Vec::new(), nulls: NullBufferBuilder::new(0) }
    }

    fn extend(
        &mut self,
        records: &Records,
        position: usize,
        parse: impl Fn(&[u8]) -> Option<T::Native>,
    ) -> Option<()> {
        let first = self.values.len();
        self.values.resize(first + records.len(), T::Native::default());
        for (record, value) in self.values[first..].iter_mut().enumerate() {
            match records.bytes(record, position).trim_ascii() {
                [] => {
                    self.nulls.append_n_non_nulls(first + record - self.nulls.len());
                    self.nulls.append_null();
                }
                text => *value = parse(text)?,
            }
        }
        Some(())
    }

    fn finish(mut self) -> ArrayRef {
        self.nulls.append_n_non_nulls(self.values.len() - self.nulls.len());
        Arc::new(PrimitiveArray::<T>::new(self.values.into(), self.nulls.finish()))
    }
}
