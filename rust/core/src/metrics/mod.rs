//! Each metric is a fold over runs, in a file of its own.

mod auc;
mod best;
mod bins;
mod condensed;
mod groups;
mod losses;
mod partial_auc;
mod precision;
mod summary;
mod thinned;
mod variance;

pub(crate) use auc::Auc;
pub(crate) use best::{Best, Ks};
pub use best::{Constraints, Goal, Mark};
pub(crate) use bins::Bins;
pub use bins::{Bin, BinRule};
pub use groups::{Clustering, GroupAuc};
pub(crate) use groups::{Group, GroupFigures, GroupSums};
pub use losses::Losses;
pub(crate) use partial_auc::PartialAuc;
pub(crate) use precision::AveragePrecision;
pub use summary::Summary;
pub(crate) use summary::SummaryFold;
pub(crate) use thinned::Detail;
pub use thinned::ThinnedCurve;
pub use variance::Evidence;

/// `holds` is true for a prefix of `span`, and the result is where that ends.
#[inline(always)]
fn prefix_end(span: std::ops::Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    if span.is_empty() || holds(span.end - 1) {
        return span.end;
    }
    // Most prefixes are short, and steady steps mispredict less than halving does.
    const STRIDE: usize = 16;
    let mut end = span.start;
    while end + STRIDE < span.end && holds(end + STRIDE) {
        end += STRIDE;
    }
    (end..span.end).find(|&index| !holds(index)).unwrap_or(span.end)
}
