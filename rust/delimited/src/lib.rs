//! Regular delimited text to Arrow columns, in the same pass that shows it to be regular.
//!
//! Regular text is UTF-8, has the same number of fields in every record, and has quotes only
//! around whole fields or doubled inside them. Anything else gives `None`: the caller's slower
//! reader knows what can be forgiven, and how to name what cannot.

#![forbid(unsafe_code)]

mod columns;
mod records;

use arrow_array::ArrayRef;

use crate::columns::Builder;
pub use crate::columns::Kind;
pub use crate::records::Format;

/// The `wanted` fields, by position, of the text that `spans` make together.
pub fn read_columns(
    spans: &[&[u8]],
    format: Format,
    wanted: &[(usize, Kind)],
) -> Option<Vec<ArrayRef>> {
    if wanted.iter().any(|&(position, _)| position >= format.width) {
        return None;
    }
    let mut builders: Vec<_> = wanted.iter().map(|&(_, kind)| Builder::new(kind)).collect();
    // The start of a record that the next span goes on with.
    let mut begun = Vec::new();
    for &span in spans {
        let joined;
        let data = if begun.is_empty() {
            span
        } else {
            joined = [&begun, span].concat();
            &joined
        };
        let used = records::scan(data, format, |records| {
            let mut columns = builders.iter_mut().zip(wanted);
            columns.try_for_each(|(builder, &(position, _))| builder.extend(records, position))
        })?;
        begun = data[used..].to_vec();
    }
    begun.is_empty().then(|| builders.into_iter().map(Builder::finish).collect())
}
